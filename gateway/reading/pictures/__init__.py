"""Pictures. Readers decode them, and another process recognises their text."""

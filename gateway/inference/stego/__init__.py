"""The stego model: its manifest, what it reads, and the one that is shipped."""

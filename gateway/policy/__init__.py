"""The configuration: its schema, loading it, and deciding by it."""

"""Bytes to parts: a file per format, and one loop that owns the limits."""

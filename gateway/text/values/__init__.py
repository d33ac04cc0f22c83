"""Identifiers and credentials in normalised text: found to be reported, and to be masked."""

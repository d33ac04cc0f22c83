"""Registered documents and tables: their indexes of keyed hashes, and looking text up in them."""

"""A module or folder per kind of evidence."""

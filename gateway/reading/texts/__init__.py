"""Formats that are made of characters."""

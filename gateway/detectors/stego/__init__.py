"""Sentences that a generator wrote in order to carry bits."""

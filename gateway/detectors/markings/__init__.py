"""Secrecy markings. A marking is a stamp, not a word in a sentence."""

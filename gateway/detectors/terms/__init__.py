"""The administrator's own keywords, dictionaries and patterns."""

"""The error that is meant for an administrator's eyes."""


class OutgateError(Exception):
    """Names the place, the cause and the way out. It never holds message text."""

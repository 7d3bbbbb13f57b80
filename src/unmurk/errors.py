"""Errors that a user can act on."""


class UnmurkError(Exception):
    """A problem with an input, an output or a setting. The message is one line that names the cause."""

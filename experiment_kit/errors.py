"""The two ways in which a command fails, and how it speaks to its user meanwhile."""

import logging

log = logging.getLogger("framing_arct")


class InputError(ValueError):
    """Bad input. The message is one line that names the file, the place and the cause."""


class RunError(RuntimeError):
    """A run diverged, crashed or ran out of memory."""

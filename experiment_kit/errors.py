"""The two ways in which a command fails, and how it speaks to its user meanwhile."""

import logging
import sys
from collections.abc import Collection

log = logging.getLogger("framing_arct")


# What the running command has warned of, for its JSON.
warnings_given: list[str] = []


class InputError(ValueError):
    """Bad input. The message is one line that names the file, the place and the cause."""


class RunError(RuntimeError):
    """A run diverged, crashed or ran out of memory."""

    details = ""  # the traceback, or what a crashed process last wrote


def require_posix() -> None:
    """Runs fork, and end with their process group."""
    if sys.platform == "win32":
        raise InputError("this does not run on Windows itself; use WSL (wsl --install)")


def require_one_of(what: str, value: object, known: Collection[str]) -> None:
    if not isinstance(value, str) or value not in known:
        raise InputError(f"the {what} {value!r} is none of {', '.join(known)}")

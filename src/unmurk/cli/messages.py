"""Lines for the user, on standard error, and exit codes."""

import os
import re
import sys
from enum import IntEnum

from unmurk.errors import UnmurkError


class Exit(IntEnum):
    DONE = 0
    FAILED = 1
    USAGE = 2
    PARTIAL = 3
    INTERRUPTED = 130


def tell(line: str) -> None:
    sys.stderr.write(printable(line) + "\n")


def complain(line: str) -> None:
    tell(f"unmurk: {line}")


def printable(text: str) -> str:
    """One line that cannot steer a terminal, whatever a file's name or tags hold."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda match: ascii(match[0])[1:-1], text)


def describe(error: Exception) -> str:
    if os.environ.get("UNMURK_DEBUG"):
        raise error
    if isinstance(error, UnmurkError):
        return str(error)
    return f"unexpected {type(error).__name__}: {error} (UNMURK_DEBUG=1 shows where)"

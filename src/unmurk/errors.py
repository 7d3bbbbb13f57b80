"""Errors that a user can act on."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class UnmurkError(Exception):
    """A problem with an input, an output or a setting. The message is one line that names the cause."""


class DamageWarning(UserWarning):
    """The input is cut short or damaged, and only what could be read was restored."""


@contextmanager
def explaining(action: str, path: Path) -> Iterator[None]:
    """Turn the system's errors into "cannot `action` `path`: why"."""
    try:
        yield
    except OSError as error:
        why = "the disk is full" if error.errno == errno.ENOSPC else (error.strerror or str(error)).lower()
        raise UnmurkError(f"cannot {action} {path}: {why}") from error

"""Files that are whole or absent, even after a power cut."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def appearing(path: Path, scratch: Path | None = None) -> Iterator[Path]:
    """A path to write to, in `scratch` or else beside `path`. It takes `path`'s place once it is all on the disk."""
    draft = (scratch or path.parent) / f"{uuid.uuid4().hex}.draft"
    try:
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)

"""The hidden folder among the results that holds the queue, and the copies of clips and LUTs that it needs."""

import json
import os
import re
import shutil
import uuid
from collections.abc import Collection
from contextlib import suppress
from itertools import chain, count
from pathlib import Path, PurePosixPath
from typing import Any

from filelock import FileLock, Timeout

from unmurk.disk import appearing
from unmurk.errors import UnmurkError, explaining

FORMAT = 1
_LONGEST_NAME = 50  # characters, which may take four bytes each

type Facts = dict[str, Any]


class Store:
    def __init__(self, results: Path) -> None:
        """It takes a folder that no other server holds: one with a queue, if there is any."""
        with explaining("write", results):
            results.mkdir(parents=True, exist_ok=True)
            queued = sorted(file.parent for file in results.glob(".unmurk-queue-*/queue.json"))
            for self.folder in chain(queued, (results / f".unmurk-queue-{number}" for number in count(1))):
                self.folder.mkdir(0o700, exist_ok=True)
                self._lock = FileLock(self.folder / "lock", blocking=False, thread_local=False)
                with suppress(Timeout):
                    self._lock.acquire()
                    break
        self.file = self.folder / "queue.json"

    def place_for(self, name: str) -> Path:
        """In a new folder, whose name is its id."""
        folder = self.folder / uuid.uuid4().hex
        folder.mkdir()
        return folder / name

    def read(self) -> Facts:
        """Raises `ValueError` or `TypeError` for a file that is no queue."""
        with explaining("read", self.file):
            found = dict(json.loads(self.file.read_bytes())) if self.file.exists() else {"format": FORMAT}
        if found.get("format") != FORMAT:
            raise UnmurkError(f"{self.file} is a newer unmurk's queue: use that, or other --results")
        return found

    def write(self, facts: Facts) -> None:
        with explaining("write", self.file), appearing(self.file) as draft:
            draft.write_text(json.dumps({"format": FORMAT} | facts))

    def keep_only(self, files: Collection[Path]) -> None:
        for folder in set(filter(Path.is_dir, self.folder.iterdir())) - {file.parent for file in files}:
            shutil.rmtree(folder, ignore_errors=True)

    def close(self, *, spent: bool) -> None:
        if spent:
            shutil.rmtree(self.folder, ignore_errors=True)
        self._lock.release()
        if spent and os.name == "nt":  # where a lock cannot be deleted while it is held
            shutil.rmtree(self.folder, ignore_errors=True)


def safe_name(name: str) -> str:
    """One part of a user's path, without what some file system refuses or hides."""
    return re.sub(r'[\x00-\x1f<>:"/\\|?*]', "_", name).lstrip(". ")[:_LONGEST_NAME].rstrip(". ") or "clip"


def safe_stem(name: str) -> Path:
    """A dropped file's folders and name, without its suffix. It cannot lead out of the folder that it is put in."""
    path = PurePosixPath(name)
    return Path(*(safe_name(part) for part in path.parent.parts if part.strip("./")), safe_name(path.stem))

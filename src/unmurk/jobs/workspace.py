"""The hidden folder beside an output that holds the work so far. It is plain JSON, safetensors and video."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import safetensors.numpy
from filelock import FileLock, Timeout
from numpy.typing import NDArray

from unmurk.disk import appearing
from unmurk.errors import UnmurkError, explaining

FORMAT = 1
SUFFIX = ".unmurk-work"


def folder_for(output: Path) -> Path:
    # Cut short, since the output's name may already be as long as a name can be.
    digest = hashlib.sha256(os.fsencode(output.name.casefold())).hexdigest()[:8]
    return output.with_name(f".{output.name[:40]}.{digest}{SUFFIX}")


@contextmanager
def claimed(output: Path) -> Iterator[Path]:
    """The output's folder, for this run alone. It is removed afterwards, unless a failed run can be carried on."""
    folder = folder_for(output)
    lock, finished = FileLock(folder / "lock", blocking=False), False
    with explaining("write", output):
        folder.mkdir(exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise UnmurkError(f"another run is writing {output}") from None
    try:
        yield folder
        finished = True
    finally:
        spent = finished or not any(chain(folder.glob("*/*.json"), folder.glob("*/checkpoints/*")))
        if spent:
            shutil.rmtree(folder, ignore_errors=True)
        lock.release()
        if spent and os.name == "nt":  # where a lock cannot be deleted while it is held
            shutil.rmtree(folder, ignore_errors=True)


@dataclass(frozen=True)
class Workspace:
    """A step is done once its note exists, and the note is written last."""

    folder: Path

    @classmethod
    def open(cls, root: Path, facts: dict[str, Any]) -> tuple[Workspace, list[str]]:
        """Also the names of the facts that differ from those of the work found there, which is then thrown away."""
        facts, top = {"format": FORMAT} | facts, cls(root)
        # Named after the facts, so that a worker left over from another job cannot add to this one.
        own = cls(root / hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:16])
        before = top.note("job") or facts
        changed = [name for name in facts | before if facts.get(name) != before.get(name)]
        for stale in [folder for folder in root.iterdir() if folder.is_dir() and folder != own.folder]:
            shutil.rmtree(stale, ignore_errors=True)
        for draft in root.rglob("*.draft"):
            draft.unlink(missing_ok=True)
        own.folder.mkdir(exist_ok=True)
        top.write_note("job", facts)
        return own, next(([name] for name in ("format", "version", "verb") if name in changed), changed)

    def note(self, step: str) -> dict[str, Any] | None:
        try:
            return dict(json.loads((self.folder / f"{step}.json").read_bytes()))
        except FileNotFoundError, ValueError:
            return None

    def write_note(self, step: str, note: dict[str, Any]) -> None:
        with appearing(self.folder / f"{step}.json") as draft:
            draft.write_text(json.dumps(note))

    def save_arrays(self, name: str, arrays: dict[str, NDArray[Any]]) -> None:
        with appearing(self.folder / f"{name}.safetensors") as draft:
            draft.write_bytes(safetensors.numpy.save(arrays))

    def load_arrays(self, name: str) -> dict[str, NDArray[Any]]:
        return safetensors.numpy.load((self.folder / f"{name}.safetensors").read_bytes())

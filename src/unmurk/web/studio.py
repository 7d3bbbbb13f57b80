"""What the page works on: one clip, its preview and its result, made one at a time in a folder of their own."""

import shutil
import uuid
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from unmurk.errors import UnmurkError
from unmurk.jobs.destination import MARK, Task
from unmurk.jobs.glances import glance_at, suggest
from unmurk.jobs.job import Listener
from unmurk.jobs.methods import verb_of
from unmurk.jobs.preview import make_preview
from unmurk.jobs.run import run_task
from unmurk.media.reading import for_methods, open_footage
from unmurk.media.viewing import View
from unmurk.settings import Excerpt, Output, Settings

Kind = Literal["preview", "result"]
Facts = dict[str, Any]


@dataclass
class Work:
    """The page is told `facts`. They are replaced whole, since another thread reads them."""

    folder: Path
    facts: Facts
    file: Path | None = None
    cancelled: bool = False

    def report(self, stage: str, done: int, total: int, unit: str) -> None:
        if self.cancelled:
            raise CancelledError
        self.facts = self.facts | {"stage": stage, "done": done, "total": total}


@dataclass
class Upload:
    name: str  # the user's, which never becomes a path
    path: Path
    facts: Facts = field(default_factory=dict)
    works: dict[Kind, Work] = field(default_factory=dict)

    @property
    def id(self) -> str:
        return self.path.parent.name

    def in_own_words(self, message: object) -> str:
        return str(message).replace(str(self.path), self.name)


class Studio:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.upload: Upload | None = None
        # One thread: a run takes every core, and a folder is removed only after the work in it has stopped.
        self._worker = ThreadPoolExecutor(1)

    def state(self) -> Facts | None:
        if not (upload := self.upload):
            return None
        return upload.facts | {kind: work.facts for kind, work in upload.works.items()}

    def place_for(self, name: str) -> Upload:
        suffix = Path(name).suffix
        (folder := self.folder / uuid.uuid4().hex).mkdir()
        return Upload(name, folder / ("input" + suffix * (suffix[1:].isalnum() and len(suffix) < 9)))

    def inspect(self, upload: Upload) -> None:
        clip = for_methods(open_footage(upload.path))
        (verb, reason), (height, width) = suggest(glance_at(clip)), View.of(clip).size
        shape = {"width": width, "height": height, "frames": len(clip), "seconds": len(clip) / clip.rate}
        upload.facts = {"id": upload.id, "name": upload.name, "verb": verb, "reason": reason, **shape}

    def adopt(self, upload: Upload | None) -> None:
        """Take this in place of the last one, which is deleted."""
        last, self.upload = self.upload, upload
        if last:
            for kind in list(last.works):
                self.discard(last, kind)
            self._worker.submit(shutil.rmtree, last.path.parent, ignore_errors=True)

    def start(self, upload: Upload, kind: Kind, settings: Settings) -> None:
        self.discard(upload, kind)
        folder = upload.path.parent / uuid.uuid4().hex
        chosen = {"verb": verb_of(settings), "preset": settings.preset, "strength": settings.strength}
        work = upload.works[kind] = Work(folder, {"id": folder.name, "status": "working", **chosen})
        self._worker.submit(_do, _preview if kind == "preview" else _result, upload, work, settings)

    def discard(self, upload: Upload, kind: Kind) -> None:
        if work := upload.works.pop(kind, None):
            work.cancelled = True
            self._worker.submit(shutil.rmtree, work.folder, ignore_errors=True)

    def close(self) -> None:
        self.adopt(None)
        self._worker.shutdown()


def _do(make: Callable[[Upload, Work, Settings], Facts], upload: Upload, work: Work, settings: Settings) -> None:
    try:
        work.report("reading", 0, 0, "frames")
        work.folder.mkdir()
        found = make(upload, work, settings) | {"status": "done"}
    except Exception as error:
        problem = error if isinstance(error, UnmurkError) else f"unexpected {type(error).__name__}: {error}"
        found = {"status": "failed", "problem": upload.in_own_words(problem)}
    work.facts = work.facts | found


def _preview(upload: Upload, work: Work, settings: Settings) -> Facts:
    made = make_preview(upload.path, work.folder, settings, Output(), Excerpt(), Listener(work.report))
    work.file = made.output
    return {"seconds": made.estimated_seconds, "bytes": made.estimated_bytes}


def _result(upload: Upload, work: Work, settings: Settings) -> Facts:
    record = run_task(Task.single(upload.path, work.folder), settings, Output(), Listener(work.report))
    assert record.output
    work.file = record.output
    notes = [*filter(None, [record.problem]), *(f"left out {what}" for what in record.left_out), *record.notes]
    return {
        "name": Path(upload.name).stem + MARK + record.output.suffix,
        "bytes": record.output.stat().st_size,
        "notes": [upload.in_own_words(note) for note in notes],
    }

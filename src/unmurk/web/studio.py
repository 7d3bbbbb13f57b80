"""What the page works on: one clip and its preview, which are temporary, and its results, which stay."""

import re
import shutil
import uuid
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, Literal

from unmurk.errors import UnmurkError, explaining
from unmurk.jobs.destination import MARK, Task
from unmurk.jobs.glances import glance_at, suggest
from unmurk.jobs.job import Listener
from unmurk.jobs.methods import verb_of
from unmurk.jobs.preview import make_preview
from unmurk.jobs.run import run_task
from unmurk.jobs.workspace import folder_for
from unmurk.media.formats import choose_suffix
from unmurk.media.reading import for_methods, open_footage
from unmurk.media.viewing import View
from unmurk.settings import Excerpt, Output, Settings

Kind = Literal["preview", "result"]
Facts = dict[str, Any]
_LONGEST_STEM = 50  # characters, which may take four bytes each


class Busy(UnmurkError):
    """What was asked would end a run. Only Cancel does that."""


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
    name: str  # the user's, which is never trusted as a path
    path: Path
    facts: Facts = field(default_factory=dict)
    works: dict[Kind, Work] = field(default_factory=dict)

    @property
    def id(self) -> str:
        return self.path.parent.name

    def in_own_words(self, message: object) -> str:
        return str(message).replace(str(self.path), self.name)


class Studio:
    def __init__(self, folder: Path, results: Path) -> None:
        self.folder, self.results = folder, results
        self._runs: list[Work] = []
        self.upload: Upload | None = None
        # One thread: a run takes every core, and a folder is removed only after the work in it has stopped.
        self._worker = ThreadPoolExecutor(1)

    def state(self) -> Facts | None:
        if not (upload := self.upload):
            return None
        return upload.facts | {kind: work.facts for kind, work in upload.works.items()}

    def finished(self) -> dict[str, Work]:
        """Every result so far, of whichever clip, by its id."""
        return {run.facts["id"]: run for run in self._runs if run.facts["status"] == "done"}

    @property
    def busy(self) -> bool:
        """Whether a run goes on, even a cancelled one, which may yet finish."""
        return any(run.facts["status"] == "working" for run in self._runs)

    def check_idle(self) -> None:
        if any(run.facts["status"] == "working" and not run.cancelled for run in self._runs):
            raise Busy("a file is being restored: wait for it, or cancel it")

    def place_for(self, name: str) -> Upload:
        suffix = Path(name).suffix
        (folder := self.folder / uuid.uuid4().hex).mkdir()
        return Upload(name, folder / ("input" + suffix * (suffix[1:].isalnum() and len(suffix) < 9)))

    def inspect(self, upload: Upload) -> None:
        clip = for_methods(open_footage(upload.path))
        found, (height, width) = suggest(glance_at(clip)), View.of(clip).size
        shape = {"width": width, "height": height, "frames": len(clip), "seconds": len(clip) / clip.rate}
        # Where it needs nothing, the page shows the gentlest verb.
        upload.facts = {
            "id": upload.id,
            "name": upload.name,
            "verb": found.verb or "deflicker",
            "reason": found.reason,
            **shape,
        }

    def adopt(self, upload: Upload | None) -> None:
        """Take this in place of the last one, whose copy and preview are deleted."""
        if upload:
            self.check_idle()
        last, self.upload = self.upload, upload
        if last:
            for kind in list(last.works):
                self.discard(last, kind)
            self._worker.submit(shutil.rmtree, last.path.parent, ignore_errors=True)

    def start(self, upload: Upload, kind: Kind, settings: Settings) -> None:
        if kind == "result":
            self.check_idle()
        self.discard(upload, kind)
        folder = upload.path.parent / uuid.uuid4().hex
        chosen = {"verb": verb_of(settings), "preset": settings.preset, "strength": settings.strength}
        work = upload.works[kind] = Work(folder, {"id": folder.name, "status": "working", **chosen})
        if kind == "result":
            self._runs.append(work)
        self._worker.submit(
            _do, _preview if kind == "preview" else partial(_result, self.results), upload, work, settings
        )

    def discard(self, upload: Upload, kind: Kind) -> None:
        """A run that is too near its end to stop, or has ended, is among the `finished` all the same."""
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


def _result(results: Path, upload: Upload, work: Work, settings: Settings) -> Facts:
    with explaining("write", results):
        results.mkdir(parents=True, exist_ok=True)
        output = _free_name(results, upload.name, choose_suffix(open_footage(upload.path, until=0), Output()))
    try:
        record = run_task(Task(upload.path, output), settings, Output(), Listener(work.report))
    except Exception:
        shutil.rmtree(folder_for(output), ignore_errors=True)  # the clip's copy is temporary, so it cannot resume
        raise
    work.file = output
    notes = [*filter(None, [record.problem]), *(f"left out {what}" for what in record.left_out), *record.notes]
    return {"name": output.name, "bytes": output.stat().st_size, "notes": [upload.in_own_words(note) for note in notes]}


def _free_name(folder: Path, name: str, suffix: str) -> Path:
    """After the user's name, without what some file system refuses or hides. No file or run has it yet."""
    stem = re.sub(r'[\x00-\x1f<>:"/\\|?*]', "_", Path(name).stem).lstrip(". ")[:_LONGEST_STEM] or "clip"
    paths = (folder / f"{stem}{f' ({number})' if number > 1 else ''}{MARK}{suffix}" for number in count(1))
    return next(path for path in paths if not (path.exists(follow_symlinks=False) or folder_for(path).exists()))

"""What a job of the page writes into the results folder: a restored file, a still or a LUT."""

import shutil
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Literal
from uuid import uuid4

from unmurk.errors import explaining
from unmurk.jobs.destination import MARK, Task
from unmurk.jobs.identity import identify, same_job
from unmurk.jobs.job import Listener
from unmurk.jobs.luts import export_lut
from unmurk.jobs.preview import denoises, write_frame
from unmurk.jobs.run import run_task
from unmurk.jobs.stills import make_stills
from unmurk.jobs.workspace import folder_for
from unmurk.media.formats import choose_suffix, read_stamp
from unmurk.media.reading import open_footage
from unmurk.settings import Output, Settings, Still
from unmurk.web.choices import Choices
from unmurk.web.clips import Clip
from unmurk.web.progress import Progress
from unmurk.web.store import Facts, safe_stem
from unmurk.web.wording import notes_of

Kind = Literal["restore", "still", "lut"]
Status = Literal["waiting", "working", "cancelled", "failed", "done"]


@dataclass(eq=False)
class Job:
    kind: Kind
    clip: Clip
    choices: Choices
    at: float | None = None  # a still's moment
    status: Status = "waiting"
    output: Path | None = None  # from when it first starts, so that it finds its work again
    problem: str | None = None
    notes: list[str] = field(default_factory=list)
    bytes: int | None = None  # of a finished file
    progress: Progress = field(default_factory=Progress)
    id: str = field(default_factory=lambda: uuid4().hex)

    @property
    def facts(self) -> Facts:
        own = {name: getattr(self, name) for name in ("id", "kind", "at", "status", "problem", "notes", "bytes")}
        return (
            own
            | self.progress.facts
            | {
                "clip": self.clip.id,
                "name": self.output.name if self.output and self.status == "done" else self.clip.name,
                "choices": self.choices.facts,
            }
        )

    def is_like(self, other: Job) -> bool:
        return (self.clip, self.kind, self.choices, self.at) == (other.clip, other.kind, other.choices, other.at)

    def choose_output(self, results: Path, taken: Collection[Path | None]) -> None:
        """One that no other file or run has."""
        if self.output and (not self.output.exists() or self._has_written(self.output)):
            return
        if self.output:  # a file has taken its name, so its work so far is lost
            shutil.rmtree(folder_for(self.output), ignore_errors=True)
        stem, suffix = results / safe_stem(self.clip.name), ".cube"
        if self.kind == "restore":
            suffix = choose_suffix(open_footage(self.clip.path, until=0), self.choices.options)
        elif self.at is not None:
            stem, suffix = stem.with_name(f"{stem.name} at {self.at // 60:.0f}m{self.at % 60:05.2f}s"), ".png"
        names = (f"{stem.name}{f' ({number})' if number > 1 else ''}{MARK}{suffix}" for number in count(1))
        with explaining("write", stem.parent):
            paths = (path for path in map(stem.with_name, names) if path not in taken)
            self.output = next(p for p in paths if not (p.exists(follow_symlinks=False) or folder_for(p).exists()))

    def in_own_words(self, problem: object) -> str:
        return self.clip.in_own_words(problem, self.choices.lut, self.output)

    def run(self, settings: Settings, progress: Progress) -> None:
        assert self.output
        with explaining("write", self.output.parent):
            self.output.parent.mkdir(parents=True, exist_ok=True)
        notes = self._write(self.output, settings, progress.listener)
        self.notes = [self.in_own_words(note) for note in notes]
        self.bytes = self.output.stat().st_size if self.output.is_file() else None

    def _write(self, output: Path, settings: Settings, listener: Listener) -> list[str]:
        path = self.clip.path
        if self.kind == "lut":
            levels = 255 * 10 ** (-export_lut(path, output, settings, Output(), None, listener).psnr / 20)
            return [f"It comes within {levels:.1f} levels in 255 of the restored picture."]
        if self.at is not None and denoises(settings):
            [record] = make_stills(path, output, settings, Still(at=self.at), listener)
            return notes_of(record)
        if self.at is not None:  # stacking takes ten times as long, and only removes noise
            write_frame(self.clip.footage, self.at, settings, output, listener)
            return []
        task = Task(path, output.parent, output.name.rpartition(MARK)[0])  # by its stem, since it may be a folder
        return notes_of(run_task(task, settings, self.choices.options, listener, skip_finished=True))

    def _has_written(self, output: Path) -> bool:
        """As when the server was stopped in a run's last moment."""
        stamp = identify(self.clip.path, self.choices.to_run, self.choices.options).stamp
        return self.kind == "restore" and same_job(read_stamp(output), stamp)

"""Progress: bars on a terminal, and plain lines anywhere else."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn
from rich.table import Column

from unmurk.cli.messages import printable, tell
from unmurk.jobs.job import Listener
from unmurk.jobs.run import RESTORING

_SECONDS_BETWEEN_LINES = 5


@dataclass
class _Pace:
    """Counted from the first report, so that work done by an earlier run does not raise it."""

    first: float
    began: float = field(default_factory=time.monotonic)

    def describe(self, done: float, total: float, unit: str | None) -> str:
        elapsed = time.monotonic() - self.began
        if done <= self.first or not elapsed:
            return ""
        rate = (done - self.first) / elapsed
        return f", {rate:.1f} {unit}/s" * bool(unit) + f", {timedelta(seconds=round((total - done) / rate))} left"


class Display:
    """With `total`, the summed weight of a batch's files, it shows their overall progress too."""

    def __init__(self, *, quiet: bool, files: int = 0, total: float = 0) -> None:
        self._quiet, self._files, self._total = quiet, files, total
        self._plain = not quiet and not sys.stderr.isatty()
        self._bars = Progress(
            TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, max_width=36)),
            BarColumn(bar_width=None),
            TextColumn("{task.fields[figures]}", markup=False),
            console=Console(stderr=True, soft_wrap=True),
            transient=True,
            redirect_stdout=sys.stdout.isatty(),
            refresh_per_second=4,
            disable=quiet or self._plain,
        )
        self._overall = self._bars.add_task("all files", total=total, figures="", visible=bool(files))
        self._pace, self._finished, self._finished_weight = _Pace(0), 0, 0.0
        self._running: dict[object, float] = {}

    def __enter__(self) -> Self:
        if not self._bars.disable:
            self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bars.disable:
            self._bars.stop()

    @contextmanager
    def following(self, name: str, weight: float = 0) -> Iterator[Listener]:
        bar = self._bars.add_task(printable(name), total=None, figures="reading")
        current, reached, pace, last_line, worked = "", 0, _Pace(0), 0.0, False

        def report(stage: str, done: int, total: int, unit: str) -> None:
            nonlocal current, reached, pace, last_line, worked
            new = stage != current or done < reached  # a score goes through its stages again for the source
            reached, worked = done, True
            if new:
                current, pace = stage, _Pace(done)
            if stage == RESTORING:
                self._running[bar] = weight * done / total
            figures = f"{stage} {done}/{total}{pace.describe(done, total, unit)}"
            self._bars.update(bar, completed=done, total=total, figures=figures)
            overall = self._update_overall()
            due = time.monotonic() - last_line > _SECONDS_BETWEEN_LINES
            if self._plain and (new or due or (stage == RESTORING and done == total)):
                last_line = time.monotonic()
                tell(f"{name}: {figures}" + f" (all: {overall})" * bool(self._files))

        try:
            yield Listener(report, lambda line: None if self._quiet else tell(f"{name}: {line}"))
        finally:
            self._running.pop(bar, None)
            self._finished += 1
            self._finished_weight += weight
            self._pace.first += 0 if worked else weight
            self._bars.remove_task(bar)
            self._update_overall()

    def _update_overall(self) -> str:
        done = self._finished_weight + sum(self._running.copy().values())
        figures = f"{self._finished}/{self._files} files{self._pace.describe(done, self._total, None)}"
        self._bars.update(self._overall, completed=done, figures=figures)
        return figures

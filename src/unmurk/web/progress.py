"""One share and one estimate of the time left, through all of a job's stages."""

from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from functools import partial
from threading import Event
from time import monotonic

from unmurk.jobs.job import Listener
from unmurk.jobs.run import RESTORING
from unmurk.web.store import Facts

_PREPARING = 0.2  # of the bar, of which each stage before the restoring takes half of what is left
_TRUSTED = 10  # seconds of restoring, after which its own pace outweighs the preview's estimate


@dataclass
class Progress:
    expected: float | None = None  # seconds for the whole, from a preview
    stopping: Event = field(default_factory=Event)
    share: float = 0
    note: str = ""  # why nothing moves, as while kernels are compiled
    _began: float = field(default_factory=lambda: monotonic())
    _stage: str = ""
    _start: tuple[float, float, float] = (0, 0, 0)  # the time, the share and the stage's own share, when it began
    _end: float | None = None  # when it will be done, at its own pace

    @property
    def listener(self) -> Listener:
        return Listener(self.report, partial(setattr, self, "note"))

    def report(self, stage: str, done: int, total: int, unit: str) -> None:
        """It stops the work by raising."""
        if self.stopping.is_set():
            raise CancelledError
        now, part = monotonic(), done / max(1, total)
        if done:
            self.note = ""
        if self._stage not in (stage, RESTORING):
            self._stage, self._start = stage, (now, self.share, part)
        began, base, first = self._start
        if stage == RESTORING:
            self.share = max(self.share, base + (1 - base) * part)
            self._end = now + (now - began) * (1 - part) / (part - first) if part > first else None
        elif stage == self._stage:
            self.share = max(self.share, base + (_PREPARING - base) / 2 * part)

    @property
    def seconds_left(self) -> float | None:
        now, (began, _, first) = monotonic(), self._start
        hoped = None if self.expected is None else self._began + self.expected - now
        if self._end is None:
            return hoped if hoped and hoped > 0 else None
        own = max(0, self._end - now)
        if not hoped or hoped < 0 or first:
            return own
        # The first frames come late, and then in a burst.
        return own + (hoped - own) * _TRUSTED / (_TRUSTED + now - began)

    @property
    def facts(self) -> Facts:
        return {
            "share": self.share,
            "restoring": self._stage == RESTORING,
            "left": self.seconds_left,
            "note": self.note,
        }

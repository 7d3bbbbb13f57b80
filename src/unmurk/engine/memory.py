"""The one memory budget, and what follows from it."""

from dataclasses import dataclass

from unmurk.settings import Settings
from unmurk.stage import Stage

LIVE_LOOK_AHEAD = 8  # frames
_BYTES = {"fast": 280e6}  # of frames in flight on a few cores, by preset
_USUAL_BYTES = 460e6
_FEW_CORES = 4  # a machine with more has more memory too
_MOST_LOOK_AHEAD = 140  # frames; no stage gains from more
_LEAST_LOOK_AHEAD = 80  # where fewer frames fit, it is better to read them twice


@dataclass(frozen=True)
class Budget:
    frames: int  # how many fit, as they are stored
    threads: int

    @classmethod
    def of(cls, frame_bytes: int, settings: Settings, threads: int) -> Budget:
        return cls(max(1, int(_BYTES.get(settings.preset, _USUAL_BYTES) // frame_bytes)), threads)

    @property
    def reads_twice(self) -> bool:
        """Whether pixels are let go while their frames are planned, and read again afterwards."""
        return self.frames < _LEAST_LOOK_AHEAD

    @property
    def look_ahead(self) -> int:
        """What stages may use. It leaves room for their slack, and is the same on any number of threads."""
        return _MOST_LOOK_AHEAD if self.reads_twice else min(_MOST_LOOK_AHEAD, self.frames * 3 // 4)

    def slack(self, stage: Stage) -> int:
        """The frames that a stage holds beyond its delay: enough to give an eighth of the threads a window each, or
        all of them a frame where it writes pixels, which is where the time goes."""
        room = self.frames * max(1, self.threads // _FEW_CORES) // 16
        if stage.hop > 1:
            return min(max(1, stage.hop * max(2, self.threads) // 8), 3 * room)
        return min(self.threads if stage.writes_pixels else 1 + self.threads // 8, max(1, room))

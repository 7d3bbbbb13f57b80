"""What is written, whichever the method."""

import math
import re
from dataclasses import dataclass
from typing import Literal

from unmurk.errors import UnmurkError
from unmurk.settings.common import check_choice, check_ranges, option

Codec = Literal["h264", "hevc", "av1", "prores", "ffv1"]
PictureFormat = Literal["png", "tiff"]
Depth = Literal[8, 10, 12, 16]


@dataclass(frozen=True, kw_only=True)
class Output:
    """Which part of the input to write, and how."""

    start: float | str = option(0.0, "Start this far in: seconds, M:SS or H:MM:SS.", text=str)
    end: float | str | None = option(None, "Stop here, counted as --start is.", text=str)
    codec: Codec | None = option(None, "If absent: h264 for 8 bits, hevc for more, prores for ProRes.")
    crf: int | None = option(None, "Lower is better and larger. If absent: h264 18, hevc 20, av1 28.", within=(0, 51))
    depth: Depth | None = option(None, "Bits per sample; the input's if absent.")
    frames: PictureFormat | None = option(None, "Write a folder of frames in this format, not a video.")
    fps: float = option(30.0, "Frames a second of an input that is a folder of frames.", within=(0.001, 1000))
    strip_metadata: bool = option(False, "Drop location and device tags and telemetry.")
    overwrite: bool = option(False, "Replace an output that exists.")

    def __post_init__(self) -> None:
        for name, choices in (("codec", Codec), ("frames", PictureFormat), ("depth", Depth)):
            if (value := getattr(self, name)) is not None:
                check_choice(name, value, choices)
        check_ranges(self)
        if self.span[1] <= self.span[0]:
            raise UnmurkError(f"end ({self.end}) must come after start ({self.start})")
        if self.frames and self.codec:
            raise UnmurkError("choose either frames or a codec, not both")
        if self.crf is not None and (self.frames or self.codec in ("prores", "ffv1")):
            raise UnmurkError(f"{self.frames or self.codec} has no crf")

    @property
    def span(self) -> tuple[float, float]:
        """Start and end, in seconds from the first frame."""
        return _seconds("start", self.start), math.inf if self.end is None else _seconds("end", self.end)


@dataclass(frozen=True, kw_only=True)
class Excerpt:
    """Which part of the input a preview shows."""

    at: float | str | None = option(None, "Show from here, counted as --start is; a telling place if absent.", text=str)
    seconds: float | None = option(None, "How much to show. If absent: 3, or less of large frames.", within=(0.1, 60))

    def __post_init__(self) -> None:
        check_ranges(self)
        _seconds("at", self.at or 0)

    @property
    def start(self) -> float:
        return _seconds("at", self.at or 0)


def _seconds(name: str, time: float | str) -> float:
    text = time if isinstance(time, str) else f"{time:f}"
    if not re.fullmatch(r"(\d+:){0,2}(\d+\.?\d*|\.\d+)", text):
        raise UnmurkError(f"{name} must be seconds, M:SS or H:MM:SS, not {time!r}")
    return math.fsum(float(part) * 60**place for place, part in enumerate(reversed(text.split(":"))))

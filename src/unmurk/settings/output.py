"""What is written, whichever the method."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from unmurk.errors import UnmurkError
from unmurk.settings.common import check_choice, check_ranges, option
from unmurk.settings.times import in_seconds

Codec = Literal["h264", "hevc", "av1", "prores", "ffv1"]
PictureFormat = Literal["png", "tiff"]
StillLook = Literal["auto", "dark", "water", "plain"]
StillFormat = Literal["png", "tiff", "jpg"]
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
        return in_seconds("start", self.start), math.inf if self.end is None else in_seconds("end", self.end)


@dataclass(frozen=True, kw_only=True)
class Excerpt:
    """Which part of the input a preview shows."""

    at: float | str | None = option(None, "Show from here, counted as --start is; a telling place if absent.", text=str)
    seconds: float | None = option(None, "How much to show. If absent: 3, or less of large frames.", within=(0.1, 60))

    def __post_init__(self) -> None:
        check_ranges(self)
        in_seconds("at", self.at or 0)

    @property
    def start(self) -> float:
        return in_seconds("at", self.at or 0)


@dataclass(frozen=True, kw_only=True)
class Still:
    """Which stills to make of a clip."""

    at: float | str | None = option(None, "The moment: seconds, M:SS or H:MM:SS.", text=str)
    every: float | None = option(None, "Write the best still of each stretch of this many seconds.", within=(0.01, 1e6))
    region: str | Sequence[int] | None = option(None, "Follow the thing in X,Y,W,H, in pixels at --at.", text=str)
    zoom: int = option(1, "Reconstruct on a grid this many times as fine.", within=(1, 8))
    look: StillLook = option("auto", "Brighten it, correct it for water, or only clean it.")
    format: StillFormat = option("png", "Of pictures whose name is not given.")
    overwrite: bool = option(False, "Replace a picture that exists.")

    def __post_init__(self) -> None:
        check_ranges(self)
        check_choice("look", self.look, StillLook)
        check_choice("format", self.format, StillFormat)
        if (self.at is None) == (self.every is None):
            raise UnmurkError("choose either a moment with at, or stretches with every")
        if self.every and self.region is not None:
            raise UnmurkError("a region is where a thing is at one moment, so it cannot go with every")
        if not isinstance(self.zoom, int):
            raise UnmurkError(f"zoom must be a whole number, not {self.zoom}")
        _ = self.time, self.box

    @property
    def time(self) -> float:
        return in_seconds("at", self.at or 0)

    @property
    def box(self) -> tuple[int, ...] | None:
        """x, y, width and height."""
        if self.region is None:
            return None
        text = self.region if isinstance(self.region, str) else ",".join(map(str, self.region))
        if not re.fullmatch(r"\s*[0-9]{1,6}(\s*,\s*[0-9]{1,6}){3}\s*", text) or min(map(int, text.split(",")[2:])) < 8:
            raise UnmurkError(f"region must be X,Y,W,H in whole pixels, and at least 8 a side, not {self.region!r}")
        return tuple(map(int, text.split(",")))

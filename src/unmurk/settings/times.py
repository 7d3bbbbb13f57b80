"""Moments and places in a clip, as users write them."""

import math
import re
from dataclasses import dataclass
from fractions import Fraction

from unmurk.errors import UnmurkError

_NUMBER = r"(?:\d+\.?\d*|\.\d+)"
ROUNDING = 0.0005  # Matroska rounds times to milliseconds


def in_seconds(name: str, time: float | str) -> float:
    text = time if isinstance(time, str) else f"{time:f}"
    if not re.fullmatch(rf"(\d+:){{0,2}}{_NUMBER}", text):
        raise UnmurkError(f"{name} must be seconds, M:SS or H:MM:SS, not {time!r}")
    return math.fsum(float(part) * 60**place for place, part in enumerate(reversed(text.split(":"))))


@dataclass(frozen=True)
class WhitePoint:
    x: float  # shares of the picture, from its top left
    y: float
    time: float = 0  # seconds from the first frame

    @classmethod
    def parse(cls, text: object) -> WhitePoint:
        found = isinstance(text, str) and re.fullmatch(rf"\s*({_NUMBER})\s*,\s*({_NUMBER})\s*(?:@\s*(\S+)\s*)?", text)
        if not found or max(float(found[1]), float(found[2])) > 1:
            raise UnmurkError(
                f"white must be X,Y@TIME, with X and Y as shares of the picture from 0 to 1, not {text!r}"
            )
        return cls(float(found[1]), float(found[2]), in_seconds("white's time", found[3] or 0))

    def __str__(self) -> str:
        return "{},{}@{}".format(*(f"{part:f}".rstrip("0").rstrip(".") for part in (self.x, self.y, self.time)))

    def is_before(self, time: Fraction | float) -> bool:
        return self.time + ROUNDING < time

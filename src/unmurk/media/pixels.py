"""How a file stores its pictures."""

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal

from unmurk.errors import UnmurkError
from unmurk.frames import ColourMatrix
from unmurk.media.orientation import Orientation

SHORTEST_SIDE, LONGEST_SIDE, MOST_PIXELS = 16, 16384, 8192 * 8192

# Code points of ITU-T H.273, which FFmpeg shares.
BT709, UNSPECIFIED, BT601, BT2020, PQ, HLG = 1, 2, 6, 9, 16, 18
LIMITED, FULL = 1, 2
CHROMA_LEFT, CHROMA_CENTRE = 1, 2
_LUMA_SHARES = {
    BT709: (0.2126, 0.0722),
    4: (0.30, 0.11),
    5: (0.299, 0.114),
    BT601: (0.299, 0.114),
    7: (0.212, 0.087),
    BT2020: (0.2627, 0.0593),
    10: (0.2627, 0.0593),
}

Layout = Literal["420", "422", "444", "rgb", "grey"]


@dataclass(frozen=True)
class Pixels:
    height: int
    width: int
    depth: int = 8
    layout: Layout = "rgb"
    matrix: int = BT709
    primaries: int = BT709
    transfer: int = BT709
    range: int = FULL
    chroma_location: int = 0  # where subsampled chroma lies, in FFmpeg's code; 0 is unknown
    aspect: Fraction | None = None  # of one pixel
    orientation: Orientation | None = None
    mastering_display: tuple[Fraction, ...] = ()  # x and y of red, green, blue and white; least and most nits
    light_level: tuple[int, ...] = ()  # MaxCLL, MaxFALL

    @property
    def size(self) -> tuple[int, int]:
        return self.height, self.width

    def upright(self) -> Pixels:
        """Once the pictures are turned as `orientation` says."""
        if not (turn := self.orientation):
            return self
        (height, width), aspect = turn.turn_size(self.size), self.aspect
        aspect = 1 / aspect if aspect and turn.transpose else aspect
        return replace(self, height=height, width=width, aspect=aspect, orientation=None)

    @property
    def chroma_size(self) -> tuple[int, int]:
        rows, columns = {"420": (2, 2), "grey": (2, 2), "422": (1, 2)}.get(self.layout, (1, 1))
        return -(-self.height // rows), -(-self.width // columns)

    @property
    def format(self) -> str:
        """FFmpeg's name for it."""
        if self.layout == "rgb":
            return "rgb24" if self.depth == 8 else "rgb48le"
        name = "gray" if self.layout == "grey" else f"yuv{self.layout}p"
        return name if self.depth == 8 else f"{name}{self.depth}le"

    @property
    def colour_matrix(self) -> ColourMatrix:
        # Players guess an untagged file's matrix from its size.
        guess = BT709 if self.width >= 1280 or self.height > 576 else BT601
        red, blue = _LUMA_SHARES.get(self.matrix, _LUMA_SHARES[guess])
        step, top = 1 << self.depth - 8, (1 << self.depth) - 1
        if self.range == FULL:
            return ColourMatrix(red, blue, 0, top, 128 * step, top)
        return ColourMatrix(red, blue, 16 * step, 219 * step, 128 * step, 224 * step)


def check_size(name: object, height: int, width: int) -> None:
    if min(height, width) < SHORTEST_SIDE:
        raise UnmurkError(f"{name}: {width}x{height} is too small; the limit is {SHORTEST_SIDE} pixels a side")
    if max(height, width) > LONGEST_SIDE or height * width > MOST_PIXELS:
        raise too_large(name, f"{width}x{height}")


def too_large(name: object, what: str = "the picture") -> UnmurkError:
    return UnmurkError(f"{name}: {what} is too large; the limit is 8192x8192 pixels in all and {LONGEST_SIDE} a side")

"""A still, or a folder of frames, as a clip."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np
from natsort import natsorted, ns

from unmurk.errors import UnmurkError, explaining
from unmurk.frames import Frame
from unmurk.media.footage import Footage
from unmurk.media.photo.colour import colour_space, is_hdr
from unmurk.media.photo.reading import decode, read_header
from unmurk.media.photo.writing import FORMATS
from unmurk.media.pixels import BT709, BT2020, Pixels
from unmurk.media.rgb import frame_from_rgb
from unmurk.runtime import ahead

WRITABLE_SUFFIXES = tuple(FORMATS)
PHONE_SUFFIXES = (".heic", ".heif", ".hif", ".avif")
PICTURE_SUFFIXES = (*WRITABLE_SUFFIXES, *PHONE_SUFFIXES, ".bmp")
_LONGEST_FRAME_STEP = 0.5  # seconds; a camera that takes pictures more slowly than this is not filming


@dataclass(frozen=True, kw_only=True, eq=False)
class Pictures(Footage):
    """Its frames are upright, and in sRGB unless they are HDR."""

    files: tuple[Path, ...]
    transparent: bool

    def _read(self, start: int, stop: int) -> Iterator[tuple[int, Frame]]:
        frames = enumerate(ahead(map(self._frame, self.files[start:stop])), start)
        return ((number, frame) for number, frame in frames if frame)

    def _frame(self, file: Path) -> Frame | None:
        if not (header := read_header(file)) or (picture := decode(file, header)) is None:
            return None
        colour = picture[..., :3]
        if colour.shape[:2] != self.pixels.size:
            colour = np.atleast_3d(cv2.resize(colour, self.pixels.size[::-1], interpolation=cv2.INTER_AREA))
        if colour.shape[2] == 3 and (space := colour_space(header.tags)):
            colour = space.to_srgb(colour)
        elif colour.shape[2] == 1 and self.pixels.layout != "grey":
            colour = colour.repeat(3, axis=2)
        return frame_from_rgb(colour)


def open_pictures(path: Path, files: list[Path], rate: float) -> Pictures:
    first, deep, grey, transparent = None, False, True, False
    for file in files:
        if header := read_header(file):
            deep, grey, transparent = deep or header.deep, grey and header.grey, transparent or header.transparent
            if not first and decode(file, header) is not None:
                first = header
    if not first:
        raise UnmurkError(f"{path}: the picture cannot be read; it is cut short or damaged, or of an unusual kind")
    matrix, primaries, transfer = (BT2020, *first.tags.cicp) if first.tags.cicp and is_hdr(first.tags) else [BT709] * 3
    # 29.97 stands for 30000/1001.
    ntsc = Fraction(round(rate) * 1000, 1001)
    exact = ntsc if abs(rate - ntsc) < min(0.005, abs(rate - round(rate))) else Fraction(rate).limit_denominator(1000)
    return Pictures(
        path=path,
        pixels=Pixels(*first.size, 16 if deep else 8, "grey" if grey else "rgb", matrix, primaries, transfer),
        time_base=1 / exact,
        ticks=np.arange(len(files) + 1),
        nominal_rate=exact,
        span=range(len(files)),
        files=tuple(files),
        transparent=transparent,
    )


def frames_in(folder: Path) -> list[Path]:
    """The series that most of its pictures belong to, whose names differ only in their numbers, in natural order."""
    with explaining("read", folder):
        files = [file for file in folder.iterdir() if file.suffix.lower() in PICTURE_SUFFIXES and file.name[0] != "."]
    series = {file: re.sub(r"\d+", "0", file.name.lower()) for file in natsorted(files, alg=ns.IGNORECASE)}
    largest = [name for name, count in Counter(series.values()).most_common(1) if 2 * count > len(files)]
    return [file for file, name in series.items() if name in largest]


def taken_apart(files: list[Path] | tuple[Path, ...]) -> bool:
    """Whether a series is photographs that a camera took one by one, as a trail camera or a time-lapse does."""
    first, last = ((header := read_header(file)) and header.tags.taken for file in (files[0], files[-1]))
    # Their times are in whole seconds, so two frames may seem a second further apart than they were.
    return bool(first and last and abs(last - first).total_seconds() > max(1, _LONGEST_FRAME_STEP * (len(files) - 1)))

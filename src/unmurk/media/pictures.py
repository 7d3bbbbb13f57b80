"""A still, or a folder of frames, as a clip. Pillow reads them, but for 16-bit samples, which take OpenCV."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from natsort import natsorted, ns
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile
from torch import Tensor

from unmurk.errors import UnmurkError, explaining
from unmurk.filters import resize
from unmurk.frames import Frame
from unmurk.media.footage import Footage
from unmurk.media.orientation import Orientation
from unmurk.media.pixels import Pixels, check_size, too_large
from unmurk.media.rgb import frame_from_rgb, white
from unmurk.runtime import ahead

WRITABLE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".webp")
PICTURE_SUFFIXES = (*WRITABLE_SUFFIXES, ".bmp")
_RAW_SUFFIXES = (".dng", ".nef", ".cr2", ".cr3", ".arw", ".orf", ".rw2", ".pef", ".raf", ".gpr")


@dataclass(frozen=True)
class Header:
    size: tuple[int, int]  # upright
    orientation: Orientation | None  # what is left to do after decoding
    deep: bool  # more than 8 bits
    exif: Image.Exif
    profile: bytes


@dataclass(frozen=True, kw_only=True, eq=False)
class Pictures(Footage):
    """Its frames are upright."""

    files: tuple[Path, ...]
    transparent: bool

    def _read(self, start: int, stop: int) -> Iterator[tuple[int, Frame]]:
        frames = enumerate(ahead(map(self._frame, self.files[start:stop])), start)
        return ((number, frame) for number, frame in frames if frame)

    def _frame(self, file: Path) -> Frame | None:
        if (picture := decode_picture(file)) is None:
            return None
        colour = picture[..., : 3 if picture.shape[2] > 2 else 1]
        if colour.shape[:2] != self.pixels.size:
            colour = resize(colour.permute(2, 0, 1).float() / white(colour.dtype), self.pixels.size).permute(1, 2, 0)
        return frame_from_rgb(colour if self.pixels.layout == "grey" else colour.expand(-1, -1, 3))


def open_pictures(path: Path, files: list[Path], rate: float) -> Pictures:
    first = next((picture for picture in map(decode_picture, files) if picture is not None), None)
    if first is None:
        raise UnmurkError(f"{path}: the picture cannot be read; it is cut short or damaged")
    height, width, channels = first.shape
    # 29.97 stands for 30000/1001.
    ntsc = Fraction(round(rate) * 1000, 1001)
    exact = ntsc if abs(rate - ntsc) < min(0.005, abs(rate - round(rate))) else Fraction(rate).limit_denominator(1000)
    return Pictures(
        path=path,
        pixels=Pixels(height, width, 8 if first.dtype == torch.uint8 else 16, "rgb" if channels > 2 else "grey"),
        time_base=1 / exact,
        ticks=np.arange(len(files) + 1),
        nominal_rate=exact,
        span=range(len(files)),
        files=tuple(files),
        transparent=channels == 4,
    )


def frames_in(folder: Path) -> list[Path]:
    """The series that most of its pictures belong to, whose names differ only in their numbers, in natural order."""
    with explaining("read", folder):
        files = [file for file in folder.iterdir() if file.suffix.lower() in PICTURE_SUFFIXES and file.name[0] != "."]
    series = {file: re.sub(r"\d+", "0", file.name.lower()) for file in natsorted(files, alg=ns.IGNORECASE)}
    largest = [name for name, count in Counter(series.values()).most_common(1) if 2 * count > len(files)]
    return [file for file, name in series.items() if name in largest]


def read_header(path: Path) -> Header | None:
    """None for what is not a single picture."""
    if path.suffix.lower() in _RAW_SUFFIXES:
        raise UnmurkError(f"{path}: camera raw files are not supported; export it as a 16-bit TIFF")
    if path.suffix.lower() in (".mjpg", ".mjpeg"):
        return None
    try:
        with _opened(path) as image:
            check_size(path, image.height, image.width)
            if getattr(image, "is_animated", False) and image.format != "MPO":  # which is a JPEG with previews
                if image.format == "PNG":
                    return None
                raise UnmurkError(f"{path}: a file of several pictures is not supported; use a folder of frames")
            exif = Image.Exif()
            if image.format != "TIFF":  # which both libraries turn upright themselves
                exif.load(image.info.get("exif", b""))
            turn = Orientation.from_exif(exif.get(ExifTags.Base.Orientation))
            size = (turn or Orientation()).turn_size((image.height, image.width))
            deep = image.mode in ("I", "F") or any(";16" in str(tile.args) for tile in image.tile)
            profile = image.mode != "CMYK" and image.info.get("icc_profile")
            return Header(size, turn, deep and image.format != "BMP", exif, profile or b"")
    except Image.DecompressionBombError as error:
        raise too_large(path) from error
    except (OSError, SyntaxError):
        return None


def decode_picture(path: Path) -> Tensor | None:
    """Upright (H, W, C): grey, RGB or RGBA. None if it is damaged."""
    if not (header := read_header(path)) or (stored := (_decode_deep if header.deep else _decode)(path)) is None:
        return None
    if stored.dtype not in (np.uint8, np.uint16, np.float32):
        raise UnmurkError(f"{path}: samples of type {stored.dtype} are not supported")
    picture = torch.from_numpy(np.atleast_3d(stored))
    if not header.orientation:
        return picture
    return header.orientation.turn_planes(picture.permute(2, 0, 1).float()).to(picture.dtype).permute(1, 2, 0)


def swap_red_and_blue(picture: NDArray[Any]) -> NDArray[Any]:
    """OpenCV's order of channels is BGR."""
    channels = picture.shape[2]
    return picture.take([2, 1, 0, 3][:channels], axis=2) if channels > 2 else picture


def _opened(path: Path) -> ImageFile.ImageFile:
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):  # our limit is lower
        return Image.open(path, formats=("JPEG", "PNG", "TIFF", "WEBP", "BMP"))


def _decode(path: Path) -> NDArray[Any] | None:
    try:
        with _opened(path) as image:
            mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
            return np.array(image.convert(mode))
    except (OSError, SyntaxError):
        return None


def _decode_deep(path: Path) -> NDArray[Any] | None:
    stored = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    return None if stored is None else swap_red_and_blue(np.atleast_3d(stored))

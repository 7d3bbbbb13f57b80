"""A still, or a folder of frames, as a clip. Pillow reads the tags, and OpenCV the pixels, since it has 16 bits."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np
import torch
from natsort import natsorted, ns
from PIL import ExifTags, Image
from torch import Tensor

from unmurk.errors import UnmurkError, explaining
from unmurk.filters import resize
from unmurk.frames import Frame
from unmurk.media.footage import Footage
from unmurk.media.orientation import Orientation
from unmurk.media.pixels import Pixels, check_size, too_large
from unmurk.media.rgb import frame_from_rgb, white
from unmurk.runtime import ahead

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".webp", ".bmp")
_RAW_SUFFIXES = (".dng", ".nef", ".cr2", ".cr3", ".arw", ".orf", ".rw2", ".pef", ".raf", ".gpr")


@dataclass(frozen=True)
class Header:
    size: tuple[int, int]  # upright
    orientation: Orientation | None  # what is left to do after decoding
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
    """The largest series of pictures whose names differ only in their numbers, in natural order."""
    with explaining("read", folder):
        files = [file for file in folder.iterdir() if file.suffix.lower() in PICTURE_SUFFIXES and file.name[0] != "."]
    series = {file: re.sub(r"\d+", "0", file.name.lower()) for file in natsorted(files, alg=ns.IGNORECASE)}
    largest = [name for name, _ in Counter(series.values()).most_common(1)]
    return [file for file, name in series.items() if name in largest]


def read_header(path: Path) -> Header | None:
    """None for what is not a single picture."""
    if path.suffix.lower() in _RAW_SUFFIXES:
        raise UnmurkError(f"{path}: camera raw files are not supported; export it as a 16-bit TIFF")
    if path.suffix.lower() in (".mjpg", ".mjpeg"):
        return None
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as image:
            check_size(path, image.height, image.width)
            if getattr(image, "is_animated", False) and image.format != "MPO":
                if image.format == "PNG":
                    return None
                raise UnmurkError(
                    f"{path}: a {image.format} of several pictures is not supported; use a folder of frames"
                )
            # The base method, because the one for PNG decodes the picture.
            exif = Image.Exif()
            exif.load(Image.Image.getexif(image).tobytes() if image.format != "TIFF" else b"")
            turn = Orientation.from_exif(exif.get(ExifTags.Base.Orientation))  # both libraries turn a TIFF themselves
            size = (turn or Orientation()).turn_size((image.height, image.width))
            return Header(size, turn, exif, image.info.get("icc_profile") or b"" if image.mode != "CMYK" else b"")
    except Image.DecompressionBombError as error:
        raise too_large(path) from error
    except OSError:
        return None


_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP")


def decode_picture(path: Path) -> Tensor | None:
    """Upright (H, W, C): grey, RGB or RGBA. None if it is damaged."""
    if not (header := read_header(path)):
        return None
    with explaining("read", path):
        stored = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    if stored is None:
        return None
    if stored.dtype not in (np.uint8, np.uint16, np.float32):
        raise UnmurkError(f"{path}: samples of type {stored.dtype} are not supported")
    stored = swap_red_and_blue(np.atleast_3d(stored))
    if not header.orientation:
        return torch.from_numpy(stored)
    planes = torch.from_numpy(stored).permute(2, 0, 1)
    return header.orientation.turn_planes(planes.float()).to(planes.dtype).permute(1, 2, 0)


def swap_red_and_blue(picture: cv2.typing.MatLike) -> cv2.typing.MatLike:
    """OpenCV's order of channels is BGR."""
    codes = {3: cv2.COLOR_BGR2RGB, 4: cv2.COLOR_BGRA2RGBA}
    return cv2.cvtColor(picture, codes[picture.shape[2]]) if picture.shape[2] in codes else picture

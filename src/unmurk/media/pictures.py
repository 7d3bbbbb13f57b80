"""A still, or a folder of frames, as a clip. Pillow reads them, but for 16-bit samples, which take FFmpeg."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, cast

import av
import numpy as np
import torch
from natsort import natsorted, ns
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile, TiffImagePlugin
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
    deep_codec: str | None  # the decoder, if it has more than 8 bits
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
        raise UnmurkError(f"{path}: the picture cannot be read; it is cut short or damaged, or of an unusual kind")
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
            if image.format == "PNG" and getattr(image, "is_animated", False):
                return None
            header = _describe(image)
            # A JPEG's further pictures are previews, and so are a TIFF's smaller ones.
            if image.format != "MPO" and getattr(image, "is_animated", False):
                size = image.size
                image.seek(1)
                if image.size == size:
                    raise UnmurkError(f"{path}: a file of several pictures is not supported; use a folder of frames")
            return header
    except Image.DecompressionBombError as error:
        raise too_large(path) from error
    except OSError, SyntaxError:
        return None


def _describe(image: ImageFile.ImageFile) -> Header:
    exif, profile = Image.Exif(), (image.mode != "CMYK" and image.info.get("icc_profile")) or b""
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        deep = max(image.tag_v2.get(ExifTags.Base.BitsPerSample, [1])) > 8
        # Pillow gives a TIFF's size upright, and turns the pixels too if it decodes them.
        turn = Orientation.from_exif(image.tag_v2.get(ExifTags.Base.Orientation)) if deep else None
        return Header((image.height, image.width), turn, "tiff" if deep else None, exif, profile)
    exif.load(image.info.get("exif", b""))
    turn = Orientation.from_exif(exif.get(ExifTags.Base.Orientation))
    deep = image.format == "PNG" and ";16" in str(image.tile[0].args)
    size = (turn or Orientation()).turn_size((image.height, image.width))
    return Header(size, turn, "png" if deep else None, exif, profile)


def decode_picture(path: Path) -> Tensor | None:
    """Upright (H, W, C): grey, RGB or RGBA, in 8 or 16 bits. None if it is damaged."""
    if not (header := read_header(path)):
        return None
    if (stored := _decode_deep(path, header.deep_codec) if header.deep_codec else _decode(path)) is None:
        return None
    picture = torch.from_numpy(np.atleast_3d(stored))
    if not header.orientation:
        return picture
    return header.orientation.turn_planes(picture.permute(2, 0, 1).float()).to(picture.dtype).permute(1, 2, 0)


def _opened(path: Path) -> ImageFile.ImageFile:
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):  # our limit is lower
        return Image.open(path, formats=("JPEG", "PNG", "TIFF", "WEBP", "BMP"))


def _decode(path: Path) -> NDArray[Any] | None:
    try:
        with _opened(path) as image:
            mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
            return np.array(image.convert(mode))
    except OSError, SyntaxError:
        return None


def _decode_deep(path: Path, codec: str) -> NDArray[Any] | None:
    try:
        (picture,) = cast(av.VideoCodecContext, av.CodecContext.create(codec, "r")).decode(av.Packet(path.read_bytes()))
    except av.FFmpegError, ValueError:
        return None
    form = {1: "gray16le", 3: "rgb48le"}.get(len(picture.format.components), "rgba64le")
    return np.array(picture.to_ndarray(format=form))

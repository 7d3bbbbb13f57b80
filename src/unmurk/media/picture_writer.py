"""Write a still, or a folder of frames."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unmurk.disk import appearing
from unmurk.errors import UnmurkError
from unmurk.frames import Frame
from unmurk.media.footage import Footage
from unmurk.media.photo.colour import SRGB_RANGE, colour_space, profile_of
from unmurk.media.photo.reading import Header, decode, read_header
from unmurk.media.photo.tags import Tags
from unmurk.media.photo.writing import FORMATS, LONGEST_WEBP_SIDE, encode, fit_tags
from unmurk.media.pictures import Pictures
from unmurk.media.rgb import fill_rgb
from unmurk.media.tracks import plan_tracks
from unmurk.settings import Output

STAMP_FILE = ".unmurk"  # in a folder of frames
DEEP_SUFFIXES = (".png", ".tif", ".tiff")


@dataclass(frozen=True)
class PictureWriter:
    """Pictures are upright. Those made from pictures keep their names, tags, colour space and transparency."""

    footage: Footage
    suffix: str
    still: bool
    options: Output
    threads: int
    stamp: str

    def __post_init__(self) -> None:
        if self._format == "WebP" and max(self.footage.size) > LONGEST_WEBP_SIDE:
            raise UnmurkError(f"{self.suffix} holds at most {LONGEST_WEBP_SIDE} pixels a side: use .png or .jpg")

    @property
    def left_out(self) -> list[str]:
        if isinstance(self.footage, Pictures):
            tags, lost = self._tags(read_header(self.footage.files[self.footage.span.start]))
            lost += ["transparency"] if self.footage.transparent and self._format == "JPEG" else []
            return [*(f"{what}: {self.suffix} cannot hold it" for what in lost), *tags.uncarried]
        return [f"{track.name}: {track.reason}" for track in plan_tracks(self.footage.path, None, strip=False)]

    @property
    def notes(self) -> list[str]:
        untagged = self.footage.hdr and not isinstance(self.footage, Pictures)
        return ["the pictures hold the HDR signal, without its tags"] if untagged else []

    def stamped(self, stamp: str) -> PictureWriter:
        return replace(self, stamp=stamp)

    def write_segment(self, frames: Iterable[tuple[int, Frame]], folder: Path, name: str) -> None:
        (folder / "frames").mkdir(exist_ok=True)
        with ThreadPoolExecutor(self.threads) as pool:
            list(pool.map(lambda item: self._write(item[0], item[1], folder), frames, buffersize=self.threads))

    def segment_files(self, folder: Path, name: str, numbers: range) -> list[Path]:
        return [folder / "frames" / self._name(number) for number in numbers]

    def room_to_finish(self, folder: Path) -> int:
        return 0

    def finish(self, folder: Path, segments: list[str], numbers: list[int]) -> Path:
        if self.still:
            return folder / "frames" / self._name(numbers[0])
        with appearing(folder / "frames" / STAMP_FILE, folder) as draft:
            draft.write_text(self.stamp, "utf-8")
        return folder / "frames"

    @property
    def _format(self) -> str:
        return FORMATS[self.suffix.lower()]

    def _name(self, number: int) -> str:
        stem = self.footage.files[number].stem if isinstance(self.footage, Pictures) else f"{number:06}"
        return stem + self.suffix

    def _tags(self, header: Header | None) -> tuple[Tags, list[str]]:
        given = header.tags if header else Tags()
        if self.options.strip_metadata and colour_space(given):  # EXIF alone may describe the colours
            given = replace(given, profile=profile_of(given))
        return fit_tags(given.for_output(self.stamp, strip=self.options.strip_metadata), self._format)

    def _write(self, number: int, frame: Frame, folder: Path) -> None:
        pixels = self.footage.pixels
        frame = pixels.orientation.turn(frame) if pixels.orientation else frame
        file = self.footage.files[number] if isinstance(self.footage, Pictures) else None
        header = read_header(file) if file else None
        deep = (self.options.depth or pixels.depth) > 8 and self.suffix.lower() in DEEP_SUFFIXES
        dtype, grey = np.uint16 if deep else np.uint8, header.grey if header else pixels.layout == "grey"
        if header and not grey and (space := colour_space(header.tags)):
            picture = space.from_srgb(_unclipped(frame), dtype)
        else:
            picture = _filled(frame, 1 if grey else 3, dtype)
        given = decode(file, header) if file and header and header.transparent and self._format != "JPEG" else None
        if given is not None and given.shape == (*frame.size, 4):
            alpha = np.rint(given[..., 3] * np.float32(np.iinfo(dtype).max / np.iinfo(given.dtype).max))
            picture = np.dstack([picture, alpha.astype(dtype)])
        with appearing(folder / "frames" / self._name(number), folder) as draft:
            encode(draft, picture, self._tags(header)[0], self._format)


def _filled(frame: Frame, channels: int, dtype: type[np.generic]) -> NDArray[Any]:
    picture = np.empty((*frame.size, channels), dtype)
    fill_rgb(picture, frame)
    return picture


def _unclipped(frame: Frame) -> NDArray[np.float32]:
    """R'G'B' over all of `SRGB_RANGE`: the frame is read with black and white moved to that range's ends."""
    (low, high), matrix = SRGB_RANGE, frame.matrix
    wide = replace(
        matrix,
        black=matrix.black + low * matrix.luma_span,
        luma_span=(high - low) * matrix.luma_span,
        chroma_span=(high - low) * matrix.chroma_span,
    )
    return np.asarray(_filled(replace(frame, matrix=wide), 3, np.float32) * (high - low) + low, np.float32)

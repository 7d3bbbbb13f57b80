"""Write a still, or a folder of frames."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import tifffile
import torch
from numpy.typing import NDArray
from PIL import ExifTags, Image

from unmurk.disk import appearing
from unmurk.frames import Frame
from unmurk.media.container import main_video, open_input
from unmurk.media.footage import Footage
from unmurk.media.pictures import Header, Pictures, decode_picture, read_header
from unmurk.media.rgb import fill_rgb, white
from unmurk.media.tracks import plan_tracks
from unmurk.settings import Output

STAMP_FILE = ".unmurk"  # in a folder of frames
DEEP_SUFFIXES = (".png", ".tif", ".tiff")
_QUALITY = {".jpg": [cv2.IMWRITE_JPEG_QUALITY, 95], ".webp": [cv2.IMWRITE_WEBP_QUALITY, 95]}
_DATE_TAGS = (ExifTags.Base.DateTimeOriginal, ExifTags.Base.OffsetTimeOriginal)


@dataclass(frozen=True)
class PictureWriter:
    """Pictures are upright. Those made from pictures keep their names, tags, colour profile and transparency."""

    footage: Footage
    suffix: str
    still: bool
    options: Output
    threads: int
    stamp: str

    @property
    def left_out(self) -> list[str]:
        if isinstance(self.footage, Pictures):
            header = read_header(self.footage.files[self.footage.span.start])
            lines = [f"transparency: {self.suffix} cannot hold it"] * (
                self.footage.transparent and self._kind == ".jpg"
            )
            return lines + ["the EXIF tags: TIFF is written without them"] * bool(
                header and header.exif and self._is_tiff
            )
        with open_input(self.footage.path) as source:
            tracks = plan_tracks(source, main_video(source, self.footage.path), None, strip=False)
        return [f"{track.name}: {track.reason}" for track in tracks]

    @property
    def notes(self) -> list[str]:
        return ["the pictures hold the HDR signal, without its tags"] * bool(self.footage.hdr)

    def write_segment(self, frames: Iterable[tuple[int, Frame]], folder: Path, name: str) -> None:
        (folder / "frames").mkdir(exist_ok=True)
        frames = iter(frames)
        with ThreadPoolExecutor(self.threads) as pool:
            while batch := list(islice(frames, self.threads)):
                list(pool.map(lambda item: self._write(item[0], item[1], folder), batch))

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
    def _kind(self) -> str:
        return self.suffix.lower().replace("jpeg", "jpg")

    @property
    def _is_tiff(self) -> bool:
        return self._kind in (".tif", ".tiff")

    def _name(self, number: int) -> str:
        stem = self.footage.files[number].stem if isinstance(self.footage, Pictures) else f"{number:06}"
        return stem + self.suffix

    def _write(self, number: int, frame: Frame, folder: Path) -> None:
        pixels, header = self.footage.pixels, None
        frame = pixels.orientation.turn(frame) if pixels.orientation else frame
        deep = (self.options.depth or pixels.depth) > 8 and self._kind in DEEP_SUFFIXES
        shape, dtype = (*frame.size, 1 if pixels.layout == "grey" else 3), torch.uint16 if deep else torch.uint8
        picture = fill_rgb(torch.empty(shape, dtype=dtype), frame).numpy()
        if isinstance(self.footage, Pictures):
            header = read_header(file := self.footage.files[number])
            given = decode_picture(file) if self.footage.transparent and self._kind != ".jpg" else None
            if given is not None and given.shape == (*frame.size, 4):
                alpha = (given[..., 3:].float() * (white(dtype) / white(given.dtype))).round().to(dtype)
                picture = np.concatenate([picture, alpha.numpy()], axis=2)
        with appearing(folder / "frames" / self._name(number), folder) as draft:
            self._encode(picture, header, draft)

    def _encode(self, picture: NDArray[Any], header: Header | None, path: Path) -> None:
        profile = header.profile if header else b""
        if self._is_tiff:
            tifffile.imwrite(
                path,
                picture.squeeze(),
                photometric="minisblack" if picture.shape[2] == 1 else "rgb",
                compression="zlib",
                compressionargs={"level": 1},
                predictor=True,
                iccprofile=profile or None,
                software=self.stamp,
                metadata=None,
            )
            return
        blocks = {cv2.IMAGE_METADATA_EXIF: self._exif(header), cv2.IMAGE_METADATA_ICCP: profile}
        kinds = [kind for kind, block in blocks.items() if block]
        data = [np.frombuffer(blocks[kind], np.uint8) for kind in kinds]
        bgr = picture.take([2, 1, 0, 3][: picture.shape[2]], axis=2) if picture.shape[2] > 1 else picture
        quality = _QUALITY.get(self._kind, [])
        done, coded = cv2.imencodeWithMetadata(self._kind, bgr, kinds, data, quality)
        if not done:
            raise OSError(f"{self._kind} cannot hold this picture")
        path.write_bytes(coded.tobytes())

    def _exif(self, header: Header | None) -> bytes:
        exif = header.exif if header else Image.Exif()
        if self.options.strip_metadata:
            dates = {tag: value for tag, value in exif.get_ifd(ExifTags.IFD.Exif).items() if tag in _DATE_TAGS}
            exif = Image.Exif()
            exif.get_ifd(ExifTags.IFD.Exif).update(dates)
        exif.pop(ExifTags.Base.Orientation, None)
        exif[ExifTags.Base.Software] = self.stamp
        return exif.tobytes().removeprefix(b"Exif\0\0")

"""The top-level boxes of MP4, MOV and HEIC, which show damage that their readers pass over in silence."""

import io
import mmap
import re
from collections.abc import Buffer
from dataclasses import dataclass
from pathlib import Path

_HEADER = 8  # bytes: the size and the kind
_FRAGMENT = re.compile(rb"(?s)....moof\0\0\0\x10mfhd")
_FIRST_KINDS = (b"ftyp", b"styp", b"moov", b"mdat", b"wide", b"free", b"skip")


@dataclass(frozen=True)
class Boxes:
    fragmented: bool = False
    media_bytes: int = 0  # in all its mdat boxes
    holes: tuple[range, ...] = ()  # bytes that are no boxes, each up to the next fragment
    cut_short: bool = False


def read_boxes(path: Path) -> Boxes:
    """Nothing is found in a file of another kind."""
    with path.open("rb") as file:
        if file.read(_HEADER)[4:] not in _FIRST_KINDS:
            return Boxes()
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            return _walk(data)


def _walk(data: mmap.mmap) -> Boxes:
    start, fragmented, media_bytes, holes = 0, False, 0, list[range]()
    while start + _HEADER <= len(data):
        size, kind, header = int.from_bytes(data[start : start + 4]), data[start + 4 : start + 8], _HEADER
        if size == 1:  # 64 bits follow
            size, header = int.from_bytes(data[start + 8 : start + 16]), 2 * _HEADER
        size = size or len(data) - start
        named = re.fullmatch(rb"[\w ]{4}", kind) and size >= header
        if named and start + size <= len(data):
            fragmented |= kind == b"moof"
            media_bytes += size - header if kind == b"mdat" else 0
            start += size
        elif (b"mvex" in data[: min(start, 1 << 20)]) and (later := _FRAGMENT.search(data, start + _HEADER)):
            holes.append(range(start, start := later.start()))
        else:
            # Makers append their own data to whole files, but not to one that is written in fragments.
            return Boxes(fragmented, media_bytes, tuple(holes), fragmented or kind == b"mdat")
    return Boxes(fragmented, media_bytes, tuple(holes))


class Bridged(io.FileIO):
    """A file in which each hole reads as a box of free space, so that FFmpeg goes on to the fragments after it."""

    def __init__(self, path: Path, holes: tuple[range, ...]) -> None:
        super().__init__(path)
        self._headers = {hole.start: min(len(hole), 2**32 - 1).to_bytes(4) + b"free" for hole in holes}

    def read(self, size: int | None = -1, /) -> bytes:
        start, data = self.tell(), bytearray(super().read(size))
        for place, header in self._headers.items():
            first, last = max(place, start), min(place + _HEADER, start + len(data))
            if first < last:
                data[first - start : last - start] = header[first - place : last - place]
        return bytes(data)

    def readinto(self, buffer: Buffer, /) -> int:
        view = memoryview(buffer).cast("B")
        data = self.read(len(view))
        view[: len(data)] = data
        return len(data)

    def __del__(self) -> None:
        self.close()  # PyAV leaves that to its caller, who has only the container

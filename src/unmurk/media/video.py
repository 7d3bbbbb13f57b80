"""A video file as a clip."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import av
import av.filter

from unmurk.frames import Frame
from unmurk.media.container import demux, open_input
from unmurk.media.cursors import Cursor, Cursors, Numbered
from unmurk.media.decoding import decode_numbered
from unmurk.media.description import Stored, conformed, deinterlaced, describe
from unmurk.media.footage import Footage
from unmurk.media.index import Index, scan
from unmurk.media.planes import read_planes
from unmurk.media.recordings import main_video

_UNCARRIED = {
    "SPHERICAL": "360° projection tags",
    "STEREO3D": "stereo 3D tags",
    "DOVI_METADATA": "Dolby Vision metadata",
    "DYNAMIC_HDR_PLUS": "HDR10+ metadata",
    "A53_CC": "closed captions inside the video track",
}


_FAR_FROM_KEY = 300  # frames; encoders put key frames closer by default, and then starting anew is cheap


@dataclass(frozen=True, kw_only=True, eq=False)
class Video(Footage):
    index: Index
    stored: Stored
    codec: str
    interlaced: bool
    uncarried: tuple[str, ...]  # what its frames hold that no output can
    threads: int
    cursors: Cursors = field(default_factory=Cursors)  # shared with its parts

    def key_frames(self) -> list[int]:
        """The clip's frames at which decoding can start."""
        keys = self.index.frame_of_packet[self.index.entries[:, 0]].tolist()
        return [key - self.span.start for key in keys if key in self.span]

    def _read(self, start: int, stop: int) -> Iterator[tuple[int, Frame]]:
        margin = int(self.interlaced)
        found = self._pictures(max(0, start - margin), min(stop + margin, len(self.ticks) - 1))
        pictures = ((number, self._conformed(number, picture)) for number, picture in found)
        for number, picture in deinterlaced(pictures) if self.interlaced else pictures:
            if start <= number < stop:
                yield number, read_planes(self.stored.cropped(picture), self.pixels)

    def _pictures(self, start: int, stop: int) -> Iterator[Numbered]:
        key = self.index.frame_at(self.index.entries_before(stop - 1)[0])
        worth_keeping = stop - key > _FAR_FROM_KEY
        cursor = self.cursors.take(self.index.frame_at(self.index.entries_before(start)[0]), start)
        cursor = cursor or self._cursor(start, None if worth_keeping else stop, self.threads)
        try:
            for number, picture in cursor.read(start, stop):
                start = number + 1
                yield number, picture
        except GeneratorExit:  # a reader need not ask beyond its last frame
            if worth_keeping:
                self.cursors.keep(cursor)
            raise
        if start < stop and not cursor.peek(start) and self.threads != 1:
            # With threads, an error among the last packets takes the pictures that were waiting with it.
            yield from self._cursor(start, stop, threads=1).read(start, stop)
        elif worth_keeping:
            self.cursors.keep(cursor)

    def _cursor(self, start: int, stop: int | None, threads: int) -> Cursor:
        # Some key frames only begin a gradual refresh, so the nearest may not be enough.
        for entry in self.index.entries_before(start):
            cursor = Cursor(self.index, self.path, entry, threads, stop)
            if (first := cursor.peek(start)) and first[0] == start and not first[1].is_corrupt:
                break
        return cursor

    def _conformed(self, number: int, picture: av.VideoFrame) -> av.VideoFrame:
        if picture.is_corrupt:
            self.flawed.add(number)
        return conformed(picture, self.pixels, self.stored)


def open_video(path: Path, *, until: float = math.inf, threads: int = 0) -> Video:
    """Frames after `until` seconds may be left out. No `threads` means one for each core."""
    with open_input(path) as container:
        stream = main_video(container, path)
        pictures = decode_numbered(enumerate(demux(container, stream)), threads=1, hurried=True)
        pixels, stored, picture = describe(path, stream, lambda: next(pictures, None))
        codec = stream.cctx.codec.canonical_name
    interlaced = bool(picture.interlaced_frame)
    index = scan(path, picture.pts or 0, paired_fields=interlaced and codec == "h264", until=until, threads=threads)
    kinds = {kind.name for kind in picture.side_data}
    uncarried = [name for kind, name in _UNCARRIED.items() if kind in kinds]
    if codec != "gif" and any(part.is_alpha for part in picture.format.components):
        uncarried.append("transparency")
    return Video(
        path=path,
        pixels=pixels,
        time_base=index.time_base,
        ticks=index.ticks,
        nominal_rate=index.nominal_rate,
        span=range(len(index.ticks) - 1),
        cut_short=index.cut_short,
        holes=index.holes,
        index=index,
        stored=stored,
        codec=codec,
        interlaced=interlaced,
        uncarried=tuple(uncarried),
        threads=threads,
    )

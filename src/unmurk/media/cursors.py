"""Decoders that stand at some frame of a video, and are kept where the last key frame is far behind.

Reads overlap, so the next one starts before the last one ended; it takes up the decoder of the one before that.
"""

from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from threading import RLock
from typing import Self

import av
import numpy as np

from unmurk.media.decoding import decode_numbered
from unmurk.media.index import Index

type Numbered = tuple[int, av.VideoFrame]

_REORDERING = 16  # frames
_MOST_KEPT = 6  # two readers that each take turns with up to three; each decoder holds some tens of pictures


class Cursor:
    def __init__(self, index: Index, path: Path, entry: int, threads: int, stop: int | None = None) -> None:
        """It cannot go past `stop`, but then decodes no packet that it does not need."""
        self._shown = shown = index.frame_of_packet
        self._next = wanted = [0]  # shared with the decoder, which must not hold the cursor alive
        self._held: dict[int, av.VideoFrame] = {}
        packets = index.packets_from(entry, path)
        if stop is not None:
            last = int(np.flatnonzero((shown >= 0) & (shown < stop))[-1])
            last += last + 1 < len(shown) and shown[last + 1] < 0  # its second field
            packets = takewhile(lambda item: item[0] <= last, packets)
        self._pictures = decode_numbered(packets, threads, unwanted=lambda packet: 0 <= shown[packet] < wanted[0])

    @property
    def position(self) -> int:
        """The earliest frame that it can still give."""
        return self._next[0]

    def peek(self, start: int) -> Numbered | None:
        """The first readable frame from `start` on."""
        self._next[0] = start
        self._held = {number: picture for number, picture in self._held.items() if number >= start}
        # After damage, a decoder gives its pictures out of order.
        while start not in self._held and len(self._held) <= _REORDERING and (picture := next(self._pictures, None)):
            if picture.pts in range(len(self._shown)) and (number := int(self._shown[picture.pts])) >= start:
                self._held[number] = picture
        return min(self._held.items(), key=lambda item: item[0], default=None)

    def read(self, start: int, stop: int) -> Iterator[Numbered]:
        while start < stop and (found := self.peek(start)) and found[0] < stop:
            self._next[0] = start = found[0] + 1
            del self._held[found[0]]
            yield found


class Cursors:
    """Those that no reader is using. Any thread may take and keep them."""

    def __init__(self) -> None:
        self._kept: list[Cursor] = []
        self._lock = RLock()  # the collector may close a reader, and so keep its cursor, at any moment

    def __reduce__(self) -> tuple[type[Self], tuple[()]]:
        return type(self), ()  # another process starts with none

    def take(self, earliest: int, start: int) -> Cursor | None:
        """The one nearest to `start`, among those between the two frames."""
        with self._lock:
            usable = [cursor for cursor in self._kept if earliest <= cursor.position <= start]
            if nearest := max(usable, key=lambda cursor: cursor.position, default=None):
                self._kept.remove(nearest)
            return nearest

    def keep(self, cursor: Cursor) -> None:
        with self._lock:
            self._kept = [*self._kept, cursor][-_MOST_KEPT:]

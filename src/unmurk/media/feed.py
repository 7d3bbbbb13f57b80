"""A stream of video that can be read only once, from standard input."""

from collections import deque
from collections.abc import Generator, Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av

from unmurk.errors import UnmurkError
from unmurk.frames import Frame
from unmurk.media.container import CLOCKED_FORMATS, DECODER_LIMITS, Packet, delay, demux, fraction
from unmurk.media.description import conformed, deinterlaced, describe
from unmurk.media.hdr import HdrCurve
from unmurk.media.pixels import HLG, PQ
from unmurk.media.planes import read_planes

NAME = Path("standard input")
_FORMATS = "nut,matroska,mpegts,yuv4mpegpipe"
_PROBING = 1_000_000  # microseconds, which the first frame waits for
_LONGEST_GAP = 10  # seconds; a longer one is a jump of the clock
_PEAKS = {PQ: 0.752, HLG: 1.0}  # the signal of 1000 nits, since a stream's own peak is yet to come


class Feed:
    """Its frames' times start at 0. Packets of the other tracks gather in `others`, on the same clock."""

    def __init__(self, file: object) -> None:
        limits = {"format_whitelist": _FORMATS, "protocol_whitelist": "none", "analyzeduration": str(_PROBING)}
        try:
            self.container = av.open(file, "r", options=DECODER_LIMITS, container_options=limits)  # type: ignore[call-overload]
        except av.FFmpegError as error:
            raise UnmurkError(f"{NAME} is empty, or is not NUT, Matroska, MPEG-TS or Y4M") from error
        if not (videos := [stream for stream in self.container.streams.video if stream.cctx]):
            raise UnmurkError(f"{NAME}: no video stream that can be read")
        self.stream = max(videos, key=lambda stream: stream.cctx.width * stream.cctx.height)
        self.stream.cctx.thread_type, self.stream.cctx.thread_count = "AUTO", 2  # each thread holds a frame back
        self.rate = fraction(self.stream.guessed_rate) or Fraction(30)
        self.time_base = fraction(self.stream.time_base) or 1 / self.rate
        self.others: deque[Packet] = deque()
        self.flawed = 0  # frames that had errors, or could not be decoded
        self._early: list[Packet] = []
        self._origin: int | None = None  # the ticks at which its time is 0
        pictures = self._pictures()
        self.pixels, self._stored, first = describe(NAME, self.stream, lambda: next(pictures, None))
        self.hdr = HdrCurve(transfer, _PEAKS[transfer]) if (transfer := self.pixels.transfer) in _PEAKS else None
        self._all, self.interlaced = chain([first], pictures), bool(first.interlaced_frame)

    def frames(self) -> Iterator[Frame]:
        timed = ((tick, conformed(picture, self.pixels, self._stored)) for tick, picture in self._timed())
        for tick, picture in deinterlaced(timed) if self.interlaced else timed:
            frame = read_planes(self._stored.cropped(picture), self.pixels)
            yield replace(
                self.hdr.to_working(frame) if self.hdr else frame, time=tick * self.time_base, duration=1 / self.rate
            )

    def _pictures(self) -> Generator[av.VideoFrame]:
        for packet in chain(demux(self.container), [None]):
            if packet is not None and packet.stream_index != self.stream.index:
                self._early.append(packet)
                continue
            try:
                pictures = self.stream.cctx.decode(packet)
            except av.FFmpegError:
                # A capture may start between key frames, which is no damage.
                self.flawed += self._origin is not None
                continue
            self.flawed += sum(picture.is_corrupt for picture in pictures)
            yield from pictures

    def _timed(self) -> Iterator[tuple[int, av.VideoFrame]]:
        """Each picture with its time in ticks, which always rises."""
        step, last = max(1, round(1 / self.rate / self.time_base)), None
        clocked = self.container.format.name in CLOCKED_FORMATS
        for picture in self._all:
            due = 0 if last is None else last + step
            if picture.pts is not None:
                gap = None if self._origin is None else (picture.pts - self._origin - due) * self.time_base
                if gap is None or gap < -1 or (clocked and gap > _LONGEST_GAP):
                    self._origin = picture.pts - due
                due = max(picture.pts - (self._origin or 0), 0 if last is None else last + 1)
            self._pass_on()
            yield (last := due), picture
        self._pass_on()

    def _pass_on(self) -> None:
        early, self._early = self._early, []
        for packet in early:
            delay(packet, -(self._origin or 0) * self.time_base)
            self.others.append(packet)

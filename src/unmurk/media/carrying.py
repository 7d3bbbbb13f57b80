"""Carry the tracks beside the video from the input to the output."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any, cast

import av
from av.container import InputContainer, OutputContainer
from av.stream import Stream
from av.subtitles.codeccontext import SubtitleCodecContext
from av.subtitles.stream import SubtitleStream

from unmurk.media.container import Packet, delay, demux, demux_continuous, fraction, stream_of
from unmurk.media.tags import carried, readable
from unmurk.media.tracks import Container, Track, codec_name, is_cover

if TYPE_CHECKING:
    from av.container.core import Chapter

_PREROLL = Fraction(1, 10)  # seconds of sound that a decoder needs to settle; an edit list hides them
_PRIMING = Fraction(1, 50)
_INTERLEAVING = 10  # seconds by which tracks may be apart in a file
_AAC_RATES = (8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000, 88200, 96000)


@dataclass(frozen=True)
class Window:
    """The part of the input's time that is kept. None is its very start or end."""

    start: Fraction | None
    end: Fraction | None
    origin: Fraction  # the input's time at which the output's is zero

    def chapters(self, source: InputContainer) -> Iterator[Chapter]:
        for chapter in source.chapters():
            unit = fraction(chapter["time_base"]) or Fraction(1)
            start, end = chapter["start"] * unit, chapter["end"] * unit
            start, end = max(start, self.start or Fraction(0)), min(end, self.end or end)
            if start < end or (self.start is None and self.end is None):
                first, last = (round((time - self.origin) / unit) for time in (start, end))
                yield chapter | {"start": first, "end": last, "metadata": carried(chapter["metadata"], strip=False)}


class Carrier:
    """It adds its streams to `output` when it is made."""

    def __init__(
        self, source: InputContainer, output: OutputContainer, target: Container, tracks: list[Track], *, strip: bool
    ) -> None:
        self._source, self._target = source, target
        self._streams: dict[int, Stream] = {}
        self._converted = {track.index for track in tracks if track.fate == "convert"}
        self._last_dts: dict[int, Fraction] = {}
        for track in tracks:
            given = source.streams[track.index]
            if track.fate in ("copy", "convert"):
                stream = self._add_encoder(output, given) if track.fate == "convert" else _add_copy(output, given)
                stream.disposition = given.disposition
                stream.metadata.clear()
                stream.metadata.update(carried(given.metadata, strip=strip and given.type != "attachment"))
                self._streams[track.index] = stream

    def packets(self, window: Window) -> Iterator[Packet]:
        for packet in demux_continuous(self._source) if self._streams else ():
            if is_cover(stream_of(packet)):
                packet.pts = packet.dts = 0
            elif packet.pts is None:
                continue
            elif window.end is not None and packet.pts * packet.time_base > window.end + _INTERLEAVING:
                break
            if packet.stream_index in self._streams and (is_cover(stream_of(packet)) or self._fit(packet, window)):
                yield from self._in_order(self._carry(packet))
        for index in self._converted:
            if isinstance(stream := self._streams[index], av.AudioStream):
                yield from self._in_order(stream.encode(None))

    def _fit(self, packet: Packet, window: Window) -> bool:
        """Move a packet to the output's time. False if it lies outside the window."""
        unit, subtitle = packet.time_base, stream_of(packet).type == "subtitle"
        start = (packet.pts or 0) * unit
        end = start + (packet.duration or 0) * unit
        hides_preroll = stream_of(packet).type == "audio" and not self._target.is_matroska
        # Matroska has no way to hide what lies before zero, beyond an encoder's priming.
        first = window.start if window.start is not None or hides_preroll else -_PRIMING
        if first is not None and start < first and end <= first - _PREROLL * hides_preroll:
            return False
        if (window.end is not None and start >= window.end) or (packet.is_discard and start > 0):
            return False
        if subtitle or stream_of(packet).type == "data":
            start, end = max(start, window.origin), min(end, window.end or end)
            packet.pts = packet.dts = round(start / unit)
            packet.duration = max(0, round((end - start) / unit))
        delay(packet, -window.origin)
        return True

    def _carry(self, packet: Packet) -> list[Packet]:
        stream = self._streams[packet.stream_index]
        if packet.stream_index not in self._converted:
            packet.stream = stream
            return [packet]
        try:
            if isinstance(stream, av.AudioStream):
                return [coded for sound in stream_of(packet).decode(packet) for coded in stream.encode(sound)]
            return _convert_subtitle(packet, stream)
        except av.InvalidDataError:
            return []

    def _in_order(self, packets: list[Packet]) -> Iterator[Packet]:
        """Without those whose time runs backwards, as it may where recordings were joined: muxers refuse them."""
        for packet in packets:
            time, last = time_of(packet), self._last_dts.get(packet.stream_index)
            if last is None or time > last or (time == last and self._target.is_matroska):
                self._last_dts[packet.stream_index] = time
                yield packet

    def _add_encoder(self, output: OutputContainer, given: Stream) -> Stream:
        if isinstance(given, SubtitleStream):
            stream: Any = output.add_stream(self._target.text)
            decoder: Any = given.cctx
            decoder.open()
            stream.cctx.subtitle_header = decoder.subtitle_header
            stream.time_base = stream.cctx.time_base = Fraction(1, 1000)
            return cast(Stream, stream)
        assert isinstance(given, av.AudioStream)
        codec, channels, own = self._target.sound, given.cctx.layout.nb_channels, given.cctx.sample_rate
        rate = own if codec == "flac" or (codec == "aac" and own in _AAC_RATES) else 48000
        layout = "quad" if channels == 4 else f"{min(channels, 8)}c"  # all three encoders take these
        sound = output.add_stream(codec, rate, layout=layout, time_base=Fraction(1, rate))
        assert isinstance(sound, av.AudioStream)
        if codec == "flac":
            sound.cctx.format = av.AudioFormat("s32" if given.cctx.format and given.cctx.format.bits > 16 else "s16")
        else:
            sound.cctx.bit_rate = min(96_000, 4 * rate) * min(channels, 8)
        return sound


def attach_covers(source: InputContainer, output: OutputContainer, tracks: list[Track]) -> None:
    """Matroska keeps cover art as attached files."""
    covers = [source.streams[track.index] for track in tracks if track.fate == "attach"]
    for cover, packet in zip(covers, demux(source, *covers), strict=False):
        kind = codec_name(cover).replace("mjpeg", "jpeg")
        name = readable(cover.metadata.get("filename", f"cover.{kind.replace('jpeg', 'jpg')}"))
        output.add_attachment(name, f"image/{kind}", bytes(packet))


def time_of(packet: Packet) -> Fraction:
    return (packet.dts if packet.dts is not None else packet.pts or 0) * packet.time_base


def _add_copy(output: OutputContainer, given: Stream) -> Stream:
    return output.add_stream_from_template(given, opaque=True)


def _convert_subtitle(packet: Packet, stream: Stream) -> list[Packet]:
    cue = cast(SubtitleCodecContext, stream_of(packet).cctx).decode2(packet)
    if not cue or not len(cue):
        return []
    coded: Packet = cast(SubtitleCodecContext, stream.cctx).encode_subtitle(cue)
    coded.time_base, coded.duration, coded.stream = packet.time_base, packet.duration, stream
    coded.pts = coded.dts = packet.pts
    return [coded]

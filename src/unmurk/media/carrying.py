"""Carry the tracks beside the video from the input to the output."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any, cast

import av
from av.container import InputContainer, OutputContainer
from av.stream import Stream
from av.subtitles.stream import SubtitleStream

from unmurk.media.container import Packet, delay, demux, demux_continuous
from unmurk.media.tags import carried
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

    def chapters(self, source: InputContainer) -> Iterator["Chapter"]:
        for chapter in source.chapters():
            unit = chapter["time_base"] or Fraction(1)
            start, end = chapter["start"] * unit, chapter["end"] * unit
            start, end = max(start, self.start or Fraction(0)), min(end, self.end or end)
            if start < end or (self.start is None and self.end is None):
                yield chapter | {"start": round((start - self.origin) / unit), "end": round((end - self.origin) / unit)}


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
            if is_cover(packet.stream):
                packet.pts = packet.dts = 0
            elif packet.pts is None:
                continue
            elif window.end is not None and packet.pts * packet.time_base > window.end + _INTERLEAVING:
                break
            if packet.stream_index in self._streams and (is_cover(packet.stream) or self._fit(packet, window)):
                yield from self._in_order(self._carry(packet))
        for index in self._converted:
            if isinstance(stream := self._streams[index], av.AudioStream):
                yield from self._in_order(stream.encode(None))

    def _fit(self, packet: Packet, window: Window) -> bool:
        """Move a packet to the output's time. False if it lies outside the window."""
        unit, subtitle = packet.time_base, packet.stream.type == "subtitle"
        start = (packet.pts or 0) * unit
        end = start + (packet.duration or 0) * unit
        hides_preroll = packet.stream.type == "audio" and not self._target.is_matroska
        # Matroska has no way to hide what lies before zero, beyond an encoder's priming.
        first = window.start if window.start is not None or hides_preroll else -_PRIMING
        if first is not None and start < first and end <= first - _PREROLL * hides_preroll:
            return False
        if (window.end is not None and start >= window.end) or (packet.is_discard and start > 0):
            return False
        if subtitle or packet.stream.type == "data":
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
                return [coded for sound in packet.stream.decode(packet) for coded in stream.encode(sound)]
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
            decoder: Any = given.codec_context
            decoder.open()
            stream.codec_context.subtitle_header = decoder.subtitle_header
            stream.time_base = stream.codec_context.time_base = Fraction(1, 1000)
            return cast(Stream, stream)
        assert isinstance(given, av.AudioStream)
        codec, channels = self._target.sound, given.layout.nb_channels
        rate = given.sample_rate if codec == "flac" or (codec == "aac" and given.sample_rate in _AAC_RATES) else 48000
        layout = "quad" if channels == 4 else f"{min(channels, 8)}c"  # all three encoders take these
        sound = output.add_stream(codec, rate, layout=layout, time_base=Fraction(1, rate))
        assert isinstance(sound, av.AudioStream)
        if codec == "flac":
            sound.codec_context.format = av.AudioFormat("s32" if given.format.bits > 16 else "s16")
        else:
            sound.codec_context.bit_rate = min(96_000, 4 * rate) * min(channels, 8)
        return sound


def attach_covers(source: InputContainer, output: OutputContainer, tracks: list[Track]) -> None:
    """Matroska keeps cover art as attached files."""
    covers = [source.streams[track.index] for track in tracks if track.fate == "attach"]
    for cover, packet in zip(covers, demux(source, *covers), strict=False):
        kind = codec_name(cover).replace("mjpeg", "jpeg")
        name = cover.metadata.get("filename", f"cover.{kind.replace('jpeg', 'jpg')}")
        output.add_attachment(name, f"image/{kind}", bytes(packet))


def time_of(packet: Packet) -> Fraction:
    return (packet.dts if packet.dts is not None else packet.pts or 0) * packet.time_base


def _add_copy(output: OutputContainer, given: Stream) -> Stream:
    return output.add_stream_from_template(given, opaque=True)


def _convert_subtitle(packet: Packet, stream: Stream) -> list[Packet]:
    cue = packet.stream.codec_context.decode2(packet)
    if not cue or not len(cue):
        return []
    coded: Packet = stream.codec_context.encode_subtitle(cue)  # type: ignore[attr-defined]
    coded.time_base, coded.duration, coded.stream = packet.time_base, packet.duration, stream
    coded.pts = coded.dts = packet.pts
    return [coded]

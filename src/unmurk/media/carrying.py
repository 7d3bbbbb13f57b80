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

from unmurk.media.clock import Clock
from unmurk.media.container import Packet, delay, demux, fraction, stream_of
from unmurk.media.tags import carried, readable
from unmurk.media.tracks import Container, Track, codec_name, is_cover

if TYPE_CHECKING:
    from av.container.core import Chapter

_PREROLL = Fraction(1, 10)  # seconds of sound that a decoder needs to settle; an edit list hides them
_PRIMING = Fraction(1, 50)
_INTERLEAVING = 10  # seconds by which tracks may be apart in a file
_LAYOUTS = ("mono", "stereo", "3.0", "quad", "5.0", "5.1", "6.1", "7.1")  # all three encoders take these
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
        self._converted = {i for track in tracks if track.fate == "convert" for i in (track.index, *track.followers)}
        self._sounds: dict[int, _SoundEncoder] = {}  # by the output's stream
        self._last_dts: dict[int, Fraction] = {}
        for track in tracks:
            given = source.streams[track.index]
            if track.fate in ("copy", "convert"):
                stream = self._add_encoder(output, given) if track.fate == "convert" else _add_copy(output, given)
                stream.disposition = given.disposition
                stream.metadata.clear()
                stream.metadata.update(carried(given.metadata, strip=strip and given.type != "attachment"))
                self._streams |= dict.fromkeys([track.index, *track.followers], stream)
                if track.fate == "convert" and isinstance(stream, av.AudioStream):
                    self._sounds[stream.index] = _SoundEncoder(stream)

    def packets(self, window: Window, clock: Clock) -> Iterator[Packet]:
        for packet in clock.keep_in_step(demux(self._source)) if self._streams else ():
            if window.end is not None and (packet.pts or 0) * packet.time_base > window.end + _INTERLEAVING:
                break
            yield from self.carried(packet, window)
        yield from self.flushed()

    def carried(self, packet: Packet, window: Window) -> Iterator[Packet]:
        """What one packet of the input becomes in the output."""
        if cover := is_cover(stream_of(packet)):
            packet.pts = packet.dts = 0
        if packet.pts is not None and packet.stream_index in self._streams and (cover or self._fit(packet, window)):
            yield from self._in_order(self._carry(packet))

    def flushed(self) -> Iterator[Packet]:
        for sound in self._sounds.values():
            yield from self._in_order(sound.finish())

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
            if not (encoder := self._sounds.get(stream.index)):
                return _convert_subtitle(packet, stream)
            sounds = stream_of(packet).decode(packet)
        except av.FFmpegError:  # decoders have many names for a damaged packet
            return []
        return [coded for sound in sounds for coded in encoder.encode(sound)]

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
        layout = _LAYOUTS[min(channels, len(_LAYOUTS)) - 1]
        sound = output.add_stream(codec, rate, layout=layout, time_base=Fraction(1, rate))
        assert isinstance(sound, av.AudioStream)
        if codec == "flac":
            sound.cctx.format = av.AudioFormat("s32" if given.cctx.format and given.cctx.format.bits > 16 else "s16")
        else:
            sound.cctx.bit_rate = min(96_000, 4 * rate) * min(channels, 8)
        return sound


class _SoundEncoder:
    """It takes sound in any form, which may change where recordings were joined."""

    def __init__(self, stream: av.AudioStream) -> None:
        self._stream, self._resampler, self._form = stream, av.AudioResampler(), ("", "", 0)

    def encode(self, sound: av.AudioFrame) -> list[Packet]:
        wanted, coded = self._stream.cctx, list[Packet]()
        if sound.layout.nb_channels == wanted.layout.nb_channels and sound.layout.name != wanted.layout.name:
            # Renamed, since mixing would drop a channel that is taken for low-frequency effects.
            renamed = av.AudioFrame.from_ndarray(sound.to_ndarray(), sound.format.name, wanted.layout.name)
            renamed.sample_rate, renamed.pts, renamed.time_base = sound.sample_rate, sound.pts, sound.time_base
            sound = renamed
        if (form := (sound.format.name, sound.layout.name, sound.sample_rate)) != self._form:
            coded = self._resampled(None)
            self._resampler, self._form = av.AudioResampler(wanted.format, wanted.layout, wanted.sample_rate), form
        return coded + self._resampled(sound)

    def finish(self) -> list[Packet]:
        return self._resampled(None) + self._stream.encode(None)

    def _resampled(self, sound: av.AudioFrame | None) -> list[Packet]:
        coded, unit = list[Packet](), Fraction(1, self._stream.cctx.sample_rate)
        for part in self._resampler.resample(sound):
            if part.pts is not None:  # the encoder reads every time in its first frame's unit
                part.pts, part.time_base = round(part.pts * part.time_base / unit), unit
            coded += self._stream.encode(part)
        return coded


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

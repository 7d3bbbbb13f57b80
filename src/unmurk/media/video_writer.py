"""Write a video: segments that are encoded apart, then joined with the input's times, tracks and tags."""

import heapq
import io
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer, OutputContainer

from unmurk.disk import appearing
from unmurk.errors import UnmurkError
from unmurk.frames import Frame
from unmurk.media.carrying import Carrier, Window, attach_covers, time_of
from unmurk.media.container import CLOCKED_FORMATS, Packet, demux, open_input, open_output
from unmurk.media.encoding import Encoding
from unmurk.media.footage import Footage
from unmurk.media.orientation import Orientation
from unmurk.media.recordings import main_video, open_whole
from unmurk.media.tags import advance_timecode, carried, find_timecode, stamped
from unmurk.media.tracks import Container, Track, is_cover, plan_tracks
from unmurk.media.video import Video
from unmurk.settings import Output
from unmurk.settings.output import Codec

# A segment's timestamps are its frames' numbers, in Matroska's unit. Joining puts the true times back.
_SEGMENT_UNIT = Fraction(1, 1000)
_REORDERING = 2  # frames by which x264 and x265 may decode ahead of display
_LATEST_START = 60  # seconds; a later start is a broadcast clock, which would play as that much black
# Tags that MP4 and MOV have their own boxes for.
_BOXED_TAGS = {"title", "artist", "album", "genre", "copyright", "date", "comment", "creation_time", "location"}


@dataclass(frozen=True)
class VideoWriter:
    footage: Footage
    container: Container
    encoding: Encoding
    turn: Orientation | None
    tracks: list[Track]
    strip: bool
    stamp: str

    @classmethod
    def plan(
        cls, footage: Footage, container: Container, codec: Codec, options: Output, threads: int, stamp: str
    ) -> VideoWriter:
        pixels, tracks = footage.pixels, []
        # Most players ignore rotation in Matroska, so there the pixels are turned.
        if turn := pixels.orientation if container.is_matroska else None:
            pixels = pixels.upright()
        if isinstance(footage, Video):
            tracks = plan_tracks(footage.path, container, strip=options.strip_metadata)
        encoding = Encoding.choose(codec, pixels, footage.nominal_rate, options, threads)
        writer = cls(footage, container, encoding, turn, tracks, options.strip_metadata, stamp)
        writer._rehearse()
        return writer

    @property
    def left_out(self) -> list[str]:
        return [f"{track.name}: {track.reason}" for track in self.tracks if track.fate == "omit"]

    @property
    def notes(self) -> list[str]:
        notes = [
            f"converted {t.name}: {self.container.muxer} cannot hold it as it is"
            for t in self.tracks
            if t.fate == "convert"
        ]
        if self.encoding.pixels.layout == "444" and self.encoding.codec in ("h264", "hevc"):
            notes.append("kept the odd size by writing 4:4:4, which some phones cannot play")
        return notes

    def stamped(self, stamp: str) -> VideoWriter:
        return replace(self, stamp=stamp)

    def write_segment(self, frames: Iterable[tuple[int, Frame]], folder: Path, name: str) -> None:
        with appearing(folder / f"{name}.mkv") as draft, open_output(draft, "matroska") as segment:
            turned = ((number, self.turn.turn(frame) if self.turn else frame) for number, frame in frames)
            for count, packet in enumerate(self.encoding.encode(turned, segment)):
                # Not the encoder's own time of decoding: for one or two frames, x265 leaves it undefined.
                packet.dts, packet.time_base = count - _REORDERING, _SEGMENT_UNIT
                segment.mux(packet)

    def segment_files(self, folder: Path, name: str, numbers: range) -> list[Path]:
        return [folder / f"{name}.mkv"]

    def room_to_finish(self, folder: Path) -> int:
        return sum(segment.stat().st_size for segment in folder.glob("*.mkv"))

    def finish(self, folder: Path, segments: list[str], numbers: list[int]) -> Path:
        files, path = [folder / f"{name}.mkv" for name in segments], self.footage.path
        with appearing(folder / "joined") as draft, ExitStack() as stack:
            source = stack.enter_context(open_whole(path)) if isinstance(self.footage, Video) else None
            window, tags = self._window(source), carried(source.metadata if source else {}, strip=self.strip)
            output = stack.enter_context(open_output(draft, self.container.muxer, self._muxer_options(source, tags)))
            output.metadata.update(stamped(tags, self.stamp))
            video = self._add_video(output, stack.enter_context(open_input(files[0])))
            others = self._add_others(source, output, video, window) if source else ()
            output.start_encoding()
            for packet in heapq.merge(self._video_packets(files, numbers, video, window), others, key=time_of):
                output.mux(packet)
        return folder / "joined"

    def _rehearse(self) -> None:
        """Open each encoder now: what it refuses must not come to light after the work."""
        for track in [None, *(track for track in self.tracks if track.fate == "convert")]:
            try:
                with av.open(io.BytesIO(), "w", format=self.container.muxer if track else "matroska") as trial:
                    if not track:
                        self.encoding.start(trial)
                        continue
                    with open_whole(self.footage.path) as source:
                        Carrier(source, trial, self.container, [track], strip=self.strip)
                        trial.start_encoding()
            except (av.FFmpegError, ValueError) as error:
                size = f"{self.encoding.pixels.width}x{self.encoding.pixels.height}"
                what = f"{track.name} in {self.container.muxer}" if track else f"{size} as {self.encoding.codec}"
                raise UnmurkError(f"{self.footage.path}: cannot write {what}; choose another format") from error

    def _window(self, source: InputContainer | None) -> Window:
        footage, span = self.footage, self.footage.span
        first, clocked = footage.time(span.start), bool(source and source.format.name in CLOCKED_FORMATS)
        rebased = span.start > 0 or first < 0 or (clocked and first > _LATEST_START)
        end = footage.time(span.stop) if span.stop < len(footage.ticks) - 1 else None
        return Window(first if rebased else None, end, first if rebased else Fraction(0))

    def _muxer_options(self, source: InputContainer | None, tags: dict[str, str]) -> dict[str, str]:
        if self.container.is_matroska:
            return {"avoid_negative_ts": "disabled"}  # or the sound's priming moves every frame
        # Makers' own tags need the kind of list that has no place for a cover.
        cover = source and any(t.fate == "copy" and is_cover(source.streams[t.index]) for t in self.tracks)
        keyed = not cover and not {key.lower().removesuffix("-eng") for key in tags} <= _BOXED_TAGS
        ticks = self.footage.time_base.denominator
        scale = str(ticks * -(-10000 // ticks))  # fine enough for the other tracks' edits too
        flags = "+faststart" + "+use_metadata_tags" * keyed
        return {"movflags": flags, "video_track_timescale": scale, "movie_timescale": scale}

    def _add_video(self, output: OutputContainer, segment: InputContainer) -> av.VideoStream:
        stream = output.add_stream_from_template(segment.streams.video[0], opaque=True)
        stream.time_base, stream.cctx.framerate = self.footage.time_base, self.encoding.rate
        self.encoding.describe(stream.cctx)
        if self.encoding.codec == "hevc" and not self.container.is_matroska:
            stream.cctx.codec_tag = "hvc1"  # Apple's players refuse the default
        if orientation := self.encoding.pixels.orientation:
            stream.set_display_matrix(orientation.matrix)
        return stream

    def _add_others(
        self, source: InputContainer, output: OutputContainer, video: av.VideoStream, window: Window
    ) -> Iterator[Packet]:
        given = main_video(source, self.footage.path)
        video.disposition = given.disposition
        video.metadata.update(carried(given.metadata, strip=self.strip))
        if code := find_timecode([given.metadata, source.metadata, *(data.metadata for data in source.streams.data)]):
            video.metadata["timecode"] = advance_timecode(code, self.footage.span.start, self.encoding.rate)
        output.set_chapters(list(window.chapters(source)))
        carrier = Carrier(source, output, self.container, self.tracks, strip=self.strip)
        with open_input(self.footage.path) as again:
            attach_covers(again, output, self.tracks)
        assert isinstance(self.footage, Video)
        return carrier.packets(window, self.footage.index.clock)

    def _video_packets(
        self, files: list[Path], numbers: list[int], stream: av.VideoStream, window: Window
    ) -> Iterator[Packet]:
        unit = self.footage.time_base
        ticks = self.footage.ticks - round(window.origin / unit)
        starts = ticks[numbers]
        if self.encoding.codec in ("h264", "hevc"):
            # Each packet is decoded when an earlier frame is shown. The first ones lead by as much as the last ones
            # do, so that the steps between times of decoding add up to the true duration.
            last = np.diff(starts[-1 - _REORDERING :])
            step = max(1, int(last.mean())) if len(last) else 1
            starts = np.r_[starts[0] - step * np.arange(_REORDERING, 0, -1), starts][: len(starts)]
        for decoding_time, packet in zip(starts.tolist(), _packets(files), strict=True):
            number = packet.pts or 0
            packet.pts, packet.dts, packet.time_base = int(ticks[number]), decoding_time, unit
            packet.duration, packet.stream = int(ticks[number + 1] - ticks[number]), stream
            yield packet


def _packets(files: list[Path]) -> Iterator[Packet]:
    for file in files:
        with open_input(file) as segment:
            yield from demux(segment)

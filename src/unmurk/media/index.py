"""Which packet holds which frame, and when it is shown. Headers miscount and timestamps lie, so the packets decide."""

import math
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from unmurk.media.container import Packet, demux, demux_continuous, main_video, open_input

Integers = NDArray[np.int64]
_NONE = -(2**63)
_OVERSHOOT = 18  # packets past the last wanted time, since codecs reorder up to 16 frames
_BYTE_SEEKING = ("mpegts", "mpeg", "mpegvideo", "m4v", "h264", "hevc")


@dataclass(frozen=True)
class Index:
    """Packets are numbered in the file's order, and frames in the order of display."""

    frame_of_packet: Integers  # -1 for a packet that shows nothing
    entries: Integers  # a row for each key frame: its packet's number, position, size and time
    time_base: Fraction
    ticks: Integers  # when each frame starts, and when the last one ends
    nominal_rate: Fraction
    cut_short: bool

    def entries_before(self, frame: int) -> list[int]:
        """A few entries from which to decode towards `frame`, nearest first. -1 is the file's start."""
        shown = self.frame_of_packet[self.entries[:, 0]]
        usable = np.flatnonzero((shown >= 0) & (shown <= frame) & (self.entries[:, 0] > 0))
        nearest_first = [*usable[::-1].tolist(), -1]
        return sorted({nearest_first[min(back, len(usable))] for back in (0, 1, 3)}, reverse=True)

    def packets_from(self, entry: int, path: Path) -> Iterator[tuple[int, Packet]]:
        """Numbered video packets, from an entry to the end."""
        number, position, size, _ = (0, 0, 0, 0) if entry < 0 else self.entries[entry].tolist()
        if entry > 0:
            with open_input(path) as container:
                stream = main_video(container, path)
                # Seeking is loose in many formats, so aim an entry early and look for the very packet.
                packets = _seek(container, stream, *self.entries[entry - 1, [1, 3]].tolist())
                for packet in packets:
                    if (packet.pos, packet.size) == (position, size):
                        yield from enumerate(chain([packet], packets), number)
                        return
                    if (packet.pos or 0) > position:
                        break
        with open_input(path) as container:
            yield from islice(enumerate(demux(container, main_video(container, path))), number, None)


def scan(path: Path, first_shown: int, *, paired_fields: bool, until: float = math.inf) -> Index:
    """Read the packets of the first `until` seconds, in which packet `first_shown` is the first frame."""
    with open_input(path) as container:
        stream = main_video(container, path)
        unit, period = stream.time_base or Fraction(1, 90000), 1 / _nominal_rate(container, stream)
        rows, reached, overshoot, broken = array("q"), dict[int, tuple[int, Fraction]](), 0, False
        for packet in demux_continuous(container):
            if (
                packet.pts is not None
                and packet.pts + (packet.duration or 0) > reached.get(packet.stream_index, [0])[0]
            ):
                reached[packet.stream_index] = packet.pts + (packet.duration or 0), packet.time_base
            if packet.stream_index != stream.index:
                continue
            values = packet.pts, packet.dts, packet.duration or 0, packet.pos, packet.size
            rows.extend(
                [*(_NONE if value is None else value for value in values), packet.is_keyframe, packet.is_discard]
            )
            broken, count = packet.is_corrupt, len(rows) // 7 - first_shown
            if count > 0 and until < math.inf:
                origin = rows[7 * first_shown]
                elapsed = count * period if packet.pts is None or origin == _NONE else (packet.pts - origin) * unit
                if (overshoot := overshoot + (elapsed > until)) > _OVERSHOOT:
                    break
        pts, dts, durations, positions, sizes, keys, hidden = np.array(rows).reshape(-1, 7).T
        end = max((ticks * base for ticks, base in reached.values()), default=Fraction(0))
        cut_short = overshoot == 0 and (broken or _promises_more(container, stream, end))
        # AVI and raw streams store no times of display: FFmpeg guesses them.
        timed = container.format.name != "avi" and not _is_raw(container) and _NONE not in pts
        reorders = stream.codec_context.has_b_frames
        counted = _is_raw(container) or (not timed and _NONE in dts)

    if paired_fields or (reorders and not timed):
        order = _decoded_order(path, len(pts))
    else:
        order = np.argsort(pts, kind="stable") if timed else np.arange(len(pts))
        order = order[hidden[order] == 0]
        order = order[np.argmax(order == first_shown) :]
    if counted:
        unit, ticks = period, np.arange(len(order) + 1)
    else:
        ticks = _ticks(np.sort((pts if timed else dts)[order]), int(durations[order[-1]]), period / unit)
    frame_of_packet = np.full(len(pts), -1)
    frame_of_packet[order] = np.arange(len(order))
    entries = np.stack([np.arange(len(pts)), positions, sizes, np.where(dts == _NONE, pts, dts)], axis=1)
    return Index(frame_of_packet, entries[(keys == 1) & (positions >= 0)], unit, ticks, 1 / period, cut_short)


def decode_numbered(
    packets: Iterator[tuple[int, Packet]], threads: int, unwanted: NDArray[np.bool] | None = None
) -> Iterator[av.VideoFrame]:
    """Pictures whose `pts` is their packet's number. Those that cannot be decoded are missing.

    A packet whose entry in `unwanted` is true is only decoded if others refer to it.
    """
    decoder = None
    for number, packet in packets:
        if decoder is None:
            decoder = packet.stream.codec_context
            decoder.thread_type, decoder.thread_count = "AUTO", threads
        if unwanted is not None and number < len(unwanted):
            decoder.skip_frame = "NONREF" if unwanted[number] else "DEFAULT"
        packet.pts, packet.dts = number, None
        yield from _decode(decoder, packet)
    if decoder:
        yield from _decode(decoder, None)


def _decode(decoder: av.VideoCodecContext, packet: "Packet | None") -> list[av.VideoFrame]:
    try:
        return decoder.decode(packet)
    except av.FFmpegError:
        return []


def _decoded_order(path: Path, count: int) -> Integers:
    with open_input(path) as container:
        stream = main_video(container, path)
        stream.codec_context.options = {"skip_loop_filter": "all", "skip_idct": "all"}
        pictures = decode_numbered(enumerate(islice(demux(container, stream), count)), threads=0)
        return np.array(list(dict.fromkeys(picture.pts for picture in pictures if picture.pts is not None)))


def _ticks(starts: Integers, last_duration: int, period: Fraction) -> Integers:
    steps = np.arange(len(starts))
    starts = np.maximum.accumulate(starts - steps) + steps  # muxers refuse two frames at one time
    return np.append(starts, starts[-1] + (last_duration or max(1, round(period))))


def _nominal_rate(container: InputContainer, stream: av.VideoStream) -> Fraction:
    declared = stream.codec_context.framerate if _is_raw(container) else None
    return declared or stream.guessed_rate or Fraction(25)


def _is_raw(container: InputContainer) -> bool:
    return bool(av.format.Flags(container.format.flags) & av.format.Flags.no_timestamps)


def _promises_more(container: InputContainer, stream: av.VideoStream, end: Fraction) -> bool:
    name = container.format.name
    if name.startswith("mov"):
        entries = (entry for each in container.streams for entry in each.index_entries)
        return max((entry.pos + entry.size for entry in entries), default=0) > (container.size or math.inf)
    if name == "mpegts":
        return all((container.size or 0) % size for size in (188, 192, 204))  # it ends within a packet
    if name == "avi":
        return stream.frames * (stream.time_base or 0) > end + Fraction(1, 10)
    return name.startswith("matroska") and (container.duration or 0) / av.time_base > end + Fraction(1, 10)


def _seek(container: InputContainer, stream: av.VideoStream, position: int, time: int) -> Iterator[Packet]:
    try:
        if container.format.name in _BYTE_SEEKING:
            container.seek(position, unsupported_byte_offset=True)
        else:
            container.seek(time, stream=stream)
    except av.FFmpegError:
        return iter(())
    return demux(container, stream)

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

from unmurk.media.container import Packet, demux, demux_continuous, fraction, main_video, open_input
from unmurk.media.decoding import decode_numbered

Integers = NDArray[np.int64]
_NONE = -(2**63)
_OVERSHOOT = 18  # packets past the last wanted time, since codecs reorder up to 16 frames
_SLACK = 0.25  # seconds by which a header's duration may be out
_COLUMNS = ("pts", "dts", "duration", "pos", "size", "is_keyframe", "is_discard")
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


def scan(path: Path, first_shown: int, *, paired_fields: bool, until: float, threads: int) -> Index:
    """Read the packets of the first `until` seconds, in which packet `first_shown` is the first frame.

    With `paired_fields`, a frame may be spread over two packets.
    """
    with open_input(path) as container:
        stream, raw = main_video(container, path), _is_raw(container)
        # AVI and raw streams store no times of display: FFmpeg guesses them.
        guessed, reorders = raw or container.format.name == "avi", stream.cctx.has_b_frames
        rate = (fraction(stream.cctx.framerate) if raw else None) or fraction(stream.guessed_rate) or Fraction(25)
        unit = fraction(stream.time_base) or 1 / rate
        table, cut_short = _list_packets(container, stream, first_shown, until, rate)
    pts, dts, durations, positions, sizes, keys, hidden = table.T
    timed = not guessed and _NONE not in pts
    if paired_fields or (reorders and not timed):
        order = _decoded_order(path, len(pts), threads)
    else:
        order = np.argsort(pts, kind="stable") if timed else np.arange(len(pts))
        order = order[hidden[order] == 0]
        order = order[np.argmax(order == first_shown) :]
    starts = np.sort((dts if guessed or _NONE in pts[order] else pts)[order])
    if raw or _NONE in starts:
        unit, ticks = 1 / rate, np.arange(len(order) + 1)
    else:
        ticks = _ticks(starts, int(durations[order[-1]]) or max(1, round(1 / rate / unit)))
    # FFmpeg's guess for variable rates is whatever grid holds every frame, however fine.
    mean = len(order) / (int(ticks[-1] - ticks[0]) * unit)
    rate = rate if rate < 1.5 * mean else Fraction(max(1, round(mean)))
    frame_of_packet = np.full(len(pts), -1)
    frame_of_packet[order] = np.arange(len(order))
    entries = np.stack([np.arange(len(pts)), positions, sizes, np.where(dts == _NONE, pts, dts)], axis=1)
    return Index(frame_of_packet, entries[(keys == 1) & (positions >= 0)], unit, ticks, rate, cut_short)


def _list_packets(
    container: InputContainer, stream: av.VideoStream, first_shown: int, until: float, rate: Fraction
) -> tuple[Integers, bool]:
    """A row of `_COLUMNS` for each video packet, and whether the file ends too soon."""
    rows, end, overshoot, broken, origin = array("q"), 0.0, 0, False, None
    for packet in demux_continuous(container):
        time = None if packet.pts is None else packet.pts * float(packet.time_base)
        end = max(end, (time or 0) + (packet.duration or 0) * float(packet.time_base))
        if packet.stream_index != stream.index:
            continue
        count, broken = len(rows) // len(_COLUMNS) - first_shown, packet.is_corrupt
        rows.extend(_NONE if (value := getattr(packet, column)) is None else value for column in _COLUMNS)
        origin = time if count == 0 else origin
        overshoot += (count / rate if time is None or origin is None else time - origin) > until
        if overshoot > _OVERSHOOT:
            break
    cut_short = overshoot <= _OVERSHOOT and (broken or _promises_more(container, stream, end))
    return np.array(rows).reshape(-1, len(_COLUMNS)), cut_short


def _decoded_order(path: Path, count: int, threads: int) -> Integers:
    with open_input(path) as container:
        stream = main_video(container, path)
        stream.cctx.options = {"skip_loop_filter": "all", "skip_idct": "all"}
        pictures = decode_numbered(enumerate(islice(demux(container, stream), count)), threads)
        return np.array(list(dict.fromkeys(picture.pts for picture in pictures if picture.pts is not None)))


def _ticks(starts: Integers, last_duration: int) -> Integers:
    steps = np.arange(len(starts))
    starts = np.maximum.accumulate(starts - steps) + steps  # muxers refuse two frames at one time
    return np.append(starts, starts[-1] + max(1, last_duration))


def _is_raw(container: InputContainer) -> bool:
    return bool(av.format.Flags(container.format.flags) & av.format.Flags.no_timestamps)


def _promises_more(container: InputContainer, stream: av.VideoStream, end: float) -> bool:
    name = container.format.name
    if name.startswith("mov"):
        entries = (entry for each in container.streams for entry in each.index_entries)
        return max((entry.pos + entry.size for entry in entries), default=0) > (container.size or math.inf)
    if name == "mpegts":
        return all((container.size or 0) % size for size in (188, 192, 204))  # it ends within a packet
    if name == "avi":
        return stream.frames * (stream.time_base or 0) > end + _SLACK
    return name.startswith("matroska") and (container.duration or 0) / av.time_base > end + _SLACK


def _seek(container: InputContainer, stream: av.VideoStream, position: int, time: int) -> Iterator[Packet]:
    try:
        if container.format.name in _BYTE_SEEKING:
            container.seek(position, unsupported_byte_offset=True)
        else:
            container.seek(time, stream=stream)
    except av.FFmpegError:
        return iter(())
    return demux(container, stream)

"""Which packet holds which frame, and when it is shown. Headers miscount and timestamps lie, so the packets decide."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import chain, islice, pairwise
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from unmurk.errors import UnmurkError
from unmurk.media.clock import Clock, find_clock
from unmurk.media.container import CLOCKED_FORMATS, Packet, demux, fraction, open_input
from unmurk.media.damage import find_damage
from unmurk.media.decoding import decode_numbered
from unmurk.media.listing import UNKNOWN, Integers, Listing, list_packets
from unmurk.media.recordings import followers, key_of, main_video, open_whole

_BYTE_SEEKING = ("mpegts", "mpeg", "mpegvideo", "m4v", "h264", "hevc")
_REORDERING = 32  # places by which a packet can truly be out of the order of display


@dataclass(frozen=True)
class Recording:
    """Packets that follow each other in one stream. A file has one, unless others with new streams were joined on."""

    packets: range
    position: int  # of its first byte
    stream: int  # by `key_of`

    def read(self, path: Path, number: int, entries: Integers) -> Iterator[tuple[int, Packet]]:
        """From the packet `number`, which is its first or else the second of two `entries`."""
        if len(entries) == 2 and entries[0, 0] in self.packets:
            with self._open(path) as container:
                # Seeking is loose in many formats, so aim an entry early and look for the very packet.
                packets = _seek(container, self._stream(container, path), *entries[0, [1, 3]].tolist())
                for packet in packets:
                    if [packet.pos, packet.size] == entries[1, 1:3].tolist():
                        yield from zip(range(number, self.packets.stop), chain([packet], packets), strict=False)
                        return
                    if (packet.pos or 0) > entries[1, 1]:
                        break
        with self._open(path) as container:
            numbered = zip(self.packets, demux(container, self._stream(container, path)), strict=False)
            yield from islice(numbered, number - self.packets.start, None)

    def _open(self, path: Path) -> InputContainer:
        return open_input(path, {"skip_initial_bytes": str(self.position)})

    def _stream(self, container: InputContainer, path: Path) -> av.VideoStream:
        for stream in container.streams.video:
            if key_of(stream) == self.stream and stream.cctx:
                return stream
        raise UnmurkError(f"{path}: the video from byte {self.position} on cannot be read")


@dataclass(frozen=True)
class Index:
    """Packets are numbered in the file's order, and frames in the order of display."""

    frame_of_packet: Integers  # -1 for a packet that shows nothing
    entries: Integers  # a row for each key frame: its packet's number, position, size and time
    recordings: tuple[Recording, ...]
    clock: Clock
    time_base: Fraction
    ticks: Integers  # when each frame starts, and when the last one ends
    nominal_rate: Fraction
    cut_short: bool
    holes: dict[int, int]  # as `Damage.holes` gives them

    def entries_before(self, frame: int) -> list[int]:
        """A few entries from which to decode towards `frame`, nearest first. -1 is the file's start."""
        shown = self.frame_of_packet[self.entries[:, 0]]
        usable = np.flatnonzero((shown >= 0) & (shown <= frame) & (self.entries[:, 0] > 0))
        nearest_first = [*usable[::-1].tolist(), -1]
        return sorted({nearest_first[min(back, len(usable))] for back in (0, 1, 3)}, reverse=True)

    def frame_at(self, entry: int) -> int:
        return 0 if entry < 0 else int(self.frame_of_packet[self.entries[entry, 0]])

    def packets_from(self, entry: int, path: Path) -> Iterator[tuple[int, Packet]]:
        """Numbered video packets, from an entry to the end."""
        number = 0 if entry < 0 else int(self.entries[entry, 0])
        for recording in self.recordings:
            if number in recording.packets:
                yield from recording.read(path, number, self.entries[max(0, entry - 1) : entry + 1])
                number, entry = recording.packets.stop, -1


def scan(path: Path, first_shown: int, *, paired_fields: bool, until: float, threads: int) -> Index:
    """Read the packets of the first `until` seconds, in which packet `first_shown` is the first frame.

    With `paired_fields`, a frame may be spread over two packets.
    """
    with open_whole(path) as container:
        stream, raw, name = main_video(container, path), _is_raw(container), container.format.name
        # AVI and raw streams store no times of display: FFmpeg guesses them.
        guessed, reorders = raw or name == "avi", stream.cctx.has_b_frames
        rate = (fraction(stream.cctx.framerate) if raw else None) or fraction(stream.guessed_rate) or Fraction(25)
        unit, later = fraction(stream.time_base) or 1 / rate, followers(container, stream, path)
        listing = list_packets(container, [stream, *later], first_shown, math.inf if later else until, rate)
        damage = find_damage(path, container, stream, listing)
    clock = find_clock(listing, unit, damage.torn) if name in CLOCKED_FORMATS else Clock()
    pts, dts, recordings = clock.applied(listing.pts, unit), clock.applied(listing.dts, unit), _recordings(listing)
    timed = not guessed and UNKNOWN not in pts
    order = np.argsort(pts, kind="stable") if timed else np.arange(len(pts))
    mistimed = abs(order - np.arange(len(pts))).max() > _REORDERING
    mistimed |= not all(listing.keys[stretch.packet] for stretch in clock.stretches[1:])
    if paired_fields or mistimed or (reorders and not timed):
        order, failed = _decoded_order(path, recordings, threads)
        failed = [packet for packet in failed if packet > first_shown]
        damage.torn[failed] = True
        damage = replace(damage, unlisted=max(damage.unlisted, 0) + len(failed))
    else:
        order = order[~listing.hidden[order]]
        order = order[np.argmax(order == first_shown) :]
    starts = np.sort((dts if guessed or UNKNOWN in pts[order] else pts)[order])
    if raw or UNKNOWN in starts:
        unit, ticks = 1 / rate, np.arange(len(order) + 1)
    else:
        ticks = _ticks(starts, int(listing.durations[order[-1]]) or max(1, round(1 / rate / unit)))
    holes = damage.holes(order, ticks)
    # A capture may start between key frames; but where one could not be read, frames are lost.
    if unread := np.count_nonzero(np.maximum.accumulate((listing.keys & ~listing.hidden)[:first_shown])):
        holes[0] = int(unread)
    # FFmpeg's guess for variable rates is whatever grid holds every frame, however fine.
    mean = (len(order) + sum(holes.values())) / (int(ticks[-1] - ticks[0]) * unit)
    rate = rate if rate < 1.5 * mean else Fraction(max(1, round(mean)))
    frame_of_packet = np.full(len(pts), -1)
    frame_of_packet[order] = np.arange(len(order))
    seek_times = np.where(listing.dts == UNKNOWN, listing.pts, listing.dts)
    entries = np.stack([np.arange(len(pts)), listing.positions, listing.sizes, seek_times], axis=1)
    entries = entries[listing.keys & (listing.positions >= 0)]
    return Index(frame_of_packet, entries, recordings, clock, unit, ticks, rate, damage.cut_short, holes)


def _recordings(listing: Listing) -> tuple[Recording, ...]:
    bounds = [0, *(np.flatnonzero(np.diff(listing.streams)) + 1).tolist(), len(listing)]
    return tuple(
        Recording(range(first, stop), int(listing.places[first]) if first else 0, int(listing.streams[first]))
        for first, stop in pairwise(bounds)
    )


def _decoded_order(path: Path, recordings: tuple[Recording, ...], threads: int) -> tuple[Integers, list[int]]:
    """The packets that give a picture, in the order of display; and those that the decoder refused."""
    packets = chain.from_iterable(each.read(path, each.packets.start, np.empty(0, int)) for each in recordings)
    failed = list[int]()
    pictures = decode_numbered(packets, threads, hurried=True, failed=failed)
    order = list(dict.fromkeys(picture.pts for picture in pictures if picture.pts is not None))
    if threads != 1 and failed and failed[-1] > min(order, default=0):
        return _decoded_order(path, recordings, threads=1)  # threads blame the wrong packet, and lose others with it
    return np.array(order), failed


def _ticks(starts: Integers, last_duration: int) -> Integers:
    steps = np.arange(len(starts))
    starts = np.maximum.accumulate(starts - steps) + steps  # muxers refuse two frames at one time
    return np.append(starts, starts[-1] + max(1, last_duration))


def _is_raw(container: InputContainer) -> bool:
    return bool(av.format.Flags(container.format.flags) & av.format.Flags.no_timestamps)


def _seek(container: InputContainer, stream: av.VideoStream, position: int, time: int) -> Iterator[Packet]:
    try:
        if container.format.name in _BYTE_SEEKING:
            container.seek(position, unsupported_byte_offset=True)
        else:
            container.seek(time, stream=stream)
    except av.FFmpegError:
        return iter(())
    return demux(container, stream)

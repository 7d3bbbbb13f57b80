"""Where a file lacks data. A gap in time is no proof, since an intact file may have one: its structure must show it."""

import mmap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from unmurk.media.boxes import read_boxes
from unmurk.media.listing import Flags, Integers, Listing

_SLACK = 0.25  # seconds by which a header's duration may be out
_NEAR = 8  # packets by which reordering may set a gap in time apart from its cause
_OVERHEAD = 100  # bytes that FLV and NUT may put between packets
_PARSER_LAG = 3  # packets by which FFmpeg marks a break in a transport stream too early
_TS_BYTES, _TS_SYNC, _TS_STRIDES = 188, 0x47, (188, 192, 204)
_FLV_HEADER = 11  # bytes
_TS_BATCH = 1 << 14  # packets that are checked at once
_PACK, _PROGRAM_END = b"\0\0\1\xba", b"\0\0\1\xb9"
_SECTOR_PADDING = 64  # bytes that video CDs and recorders put between packs
_SEGMENT, _CLUSTER = bytes.fromhex("18538067"), bytes.fromhex("1f43b675")
_IN_CLUSTER = {bytes.fromhex(name) for name in ("e7", "a7", "ab", "a3", "a0", "af", "5854", "ec", "bf")}
_IN_SEGMENT = {
    bytes.fromhex(name)
    for name in ("1a45dfa3", "114d9b74", "1549a966", "1654ae6b", "1c53bb6b", "1941a469", "1043a770", "1254c367")
}


@dataclass(frozen=True)
class Damage:
    torn: Flags  # for each packet, whether data is missing before it
    suspect: Flags  # likewise, but only if time jumps there too
    cut_short: bool
    unlisted: int = 0  # packets that the file's own index has, and that were not found

    def holes(self, order: Integers, ticks: Integers) -> dict[int, int]:
        """By the frame that follows each hole, how many frames it took; 0 where that is not known."""
        steps, found, explained = np.diff(ticks[:-1]), dict[int, int](), np.zeros_like(self.torn)
        period = np.median(steps) if len(steps) else 1
        for gap in np.flatnonzero(steps > 1.5 * period).tolist() if (self.torn | self.suspect).any() else ():
            near = slice(max(0, order[gap : gap + 2].min() - _NEAR), order[gap : gap + 2].max() + _NEAR)
            if (self.torn[near] | self.suspect[near]).any():
                found[gap + 1], explained[near] = round(steps[gap] / period) - 1, True
        for packet in np.flatnonzero(self.torn & ~explained).tolist():
            found.setdefault(min(int(np.count_nonzero(order < packet)), len(order) - 1), 0)
        if self.unlisted > sum(found.values()):
            found[len(order) - 1] = self.unlisted - sum(found.values())
        return found


def find_damage(path: Path, container: InputContainer, stream: av.VideoStream, listing: Listing) -> Damage:
    name, places = container.format.name.partition(",")[0], listing.places
    torn, suspect = np.zeros(len(listing), bool), np.zeros(len(listing), bool)
    breaks, unlisted, cut_short = list[int](), 0, bool(listing.corrupt[-1])
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        stop = len(data) if listing.whole else int(places[-1])
        if name == "mpegts":
            stride = max(_TS_STRIDES, key=lambda stride: _sync_count(data, int(places[0]), stride))
            breaks = list(_transport_breaks(data, places, stride, stop))
            torn, suspect = _continuity_breaks(data, listing, stride)
        elif name == "matroska":
            breaks = list(_matroska_breaks(data, stop))
            cut_short |= (container.duration or 0) / av.time_base > listing.end + _SLACK
        elif name == "mov":
            boxes = read_boxes(path)
            breaks = [hole.start for hole in boxes.holes if hole.start < stop]
            entries = (entry for each in container.streams for entry in each.index_entries)
            cut_short |= max((entry.pos + entry.size for entry in entries), default=0) > len(data)
            cut_short |= boxes.fragmented and boxes.cut_short
            if boxes.fragmented and listing.whole and not (breaks or cut_short):
                # A fragment whose own header is damaged leaves its samples unread.
                steps = np.diff(listing.dts, prepend=listing.dts[0])
                torn[steps.argmax()] = boxes.media_bytes > listing.bytes + _OVERHEAD * len(container.streams)
        elif name == "avi":
            unlisted = len(stream.index_entries) - len(listing) if listing.whole else 0
            cut_short |= unlisted <= 0 and stream.frames * float(stream.time_base) > listing.end + _SLACK
            cut_short |= len(data) < 8 + int.from_bytes(data[4:8], "little") < 2**32  # the size that RIFF states
        elif name == "mpeg":
            breaks = list(_program_breaks(data, stop))
        elif name in ("flv", "nut"):
            suspect[1:] = listing.skipped[1:] > _OVERHEAD
            cut_short |= name == "flv" and not _ends_with_flv_tag(data)
    following = np.searchsorted(places, breaks)
    torn[following[following < len(listing)]] = True
    cut_short |= bool((following == len(listing)).any())
    return Damage(torn, suspect, cut_short and listing.whole, unlisted)


def _ends_with_flv_tag(data: mmap.mmap) -> bool:
    """Each tag states its size in its header, and again after its end."""
    size = int.from_bytes(data[-4:])
    return _FLV_HEADER <= size < len(data) and int.from_bytes(data[-3 - size : -size]) == size - _FLV_HEADER


def _sync_count(data: mmap.mmap, place: int, stride: int) -> int:
    first = place + stride - _TS_BYTES  # FFmpeg counts a packet's extra bytes before it
    return data[first : first + 64 * stride : stride].count(_TS_SYNC)


def _transport_breaks(data: mmap.mmap, places: Integers, stride: int, stop: int) -> Iterator[int]:
    """Where a packet does not start with the sync byte, or the file ends within one."""
    extra = stride - _TS_BYTES
    at = (int(places[0]) + extra) % stride
    while at < stop:
        syncs = data[at : min(stop, at + _TS_BATCH * stride) : stride]
        good = len(syncs) - len(syncs.lstrip(bytes([_TS_SYNC])))
        at += good * stride
        if good < len(syncs):
            yield at - extra
            if (following := int(np.searchsorted(places, at - extra, "right"))) == len(places):
                return
            at = int(places[following]) + extra
    if at - extra > len(data):
        yield len(data)


def _continuity_breaks(data: mmap.mmap, listing: Listing, stride: int) -> tuple[Flags, Flags]:
    """A transport stream counts its packets, and FFmpeg marks a skip. But each recording starts its own count."""
    torn, suspect = np.zeros(len(listing), bool), np.zeros(len(listing), bool)
    for packet in np.flatnonzero(listing.corrupt[:-1]).tolist():
        if not (keys := np.flatnonzero(listing.keys[packet + 1 :][:_PARSER_LAG])).size:
            torn[packet + 1] = True
        else:
            header = int(listing.places[key := packet + 1 + keys[0]]) + stride - _TS_BYTES
            suspect[key] = bool(int.from_bytes(data[header + 3 : header + 4]) & 0xF)  # the count
    return torn, suspect


def _matroska_breaks(data: mmap.mmap, stop: int) -> Iterator[int]:
    """Where the chain of elements breaks. Each is a name and a size, whose lengths their first bytes give."""
    at, promised = 0, 0
    while at < min(stop, promised or stop):
        size_at = at + 9 - data[at].bit_length()
        name, length = data[at:size_at], 9 - int.from_bytes(data[size_at : size_at + 1]).bit_length()
        body, unknown = size_at + length, (1 << 7 * length) - 1
        size = int.from_bytes(data[size_at:body]) & unknown
        if length <= 8 and name in (_SEGMENT, _CLUSTER):
            promised = body + size if name == _SEGMENT and size != unknown else promised
            at = body
        elif length <= 8 and (name in _IN_CLUSTER or name in _IN_SEGMENT) and body + size <= len(data):
            at = body + size
        else:
            yield at
            if (at := data.find(_CLUSTER, at + 1)) < 0:
                return
    if stop == len(data) < promised:
        yield stop


def _program_breaks(data: mmap.mmap, stop: int) -> Iterator[int]:
    """Where the chain of a program stream's packs and packets breaks."""
    at = data.find(_PACK)
    while 0 <= at < stop:
        head = data[at : at + 14].ljust(14, b"\0")
        if head.startswith(_PACK):
            at += 14 + (head[13] & 7) if head[4] >> 6 == 1 else 12  # MPEG-2's has stuffing
        elif head.startswith(_PROGRAM_END):
            at = data.find(_PACK, at)
        elif head.startswith(_PACK[:3]) and head[3] > _PACK[3]:
            at += 6 + int.from_bytes(head[4:6])
        else:
            following = data.find(_PACK, at)
            if (following if following >= 0 else len(data)) - at > _SECTOR_PADDING:
                yield at
            at = following
    if at > len(data):
        yield len(data)

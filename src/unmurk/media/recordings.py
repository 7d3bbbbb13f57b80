"""Which streams a file has. In MPEG's own containers they may appear anywhere, and take over from each other."""

from array import array
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition, Stream

from unmurk.errors import UnmurkError
from unmurk.media.container import CLOCKED_FORMATS, PICTURE_BRANDS, demux, open_input

# To the end, and without keeping the packets.
_WHOLE = {"probesize": str(2**50), "analyzeduration": str(2**50), "fflags": "+nobuffer"}
_LEAST_TURN = 10  # packets, on average; streams that play together alternate every packet or two


@dataclass(frozen=True)
class _Survey:
    has_late_streams: bool = False
    heads: dict[int, int] = field(default_factory=dict)


def open_whole(path: Path) -> InputContainer:
    """The file with all of its streams, wherever they start."""
    return _probed_to_end(path) if _survey(path).has_late_streams else open_input(path)


def heads(path: Path) -> dict[int, int]:
    """For each stream that carries on from another, as where recordings were joined: the first of them. By `key_of`."""
    return _survey(path).heads


def key_of(stream: Stream) -> int:
    """What names a stream however much of the file was probed."""
    return stream.id if stream.container.format.name in CLOCKED_FORMATS else stream.index


def followers(container: InputContainer, stream: Stream, path: Path) -> list[Stream]:
    """The streams that carry on from this one."""
    return [other for other in container.streams if heads(path).get(key_of(other)) == key_of(stream)]


def main_video(container: InputContainer, path: Path) -> av.VideoStream:
    """The largest video stream that is not cover art."""
    if container.metadata.get("major_brand", "").encode(errors="replace") in PICTURE_BRANDS:
        raise UnmurkError(f"{path}: the picture is cut short or damaged")  # FFmpeg would give one tile of it
    videos = [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]
    if not videos:
        raise UnmurkError(f"{path}: no video stream{', only audio' if container.streams.audio else ''}")
    if not (readable := [stream for stream in videos if stream.cctx and key_of(stream) not in heads(path)]):
        raise UnmurkError(f"{path}: its video codec is not supported")
    return max(readable, key=lambda stream: stream.cctx.width * stream.cctx.height)


def _survey(path: Path) -> _Survey:
    status = path.stat()
    return _surveyed(path.absolute(), (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(maxsize=64)
def _surveyed(path: Path, version: object) -> _Survey:
    """It reads the whole file, so it is done once for each `version` of it."""
    with open_input(path) as container:
        if container.format.name not in CLOCKED_FORMATS:
            return _Survey()
        at_first = _outline(container)
    with _probed_to_end(path) as container:
        kinds = Counter(stream.type for stream in container.streams)
        has_late_streams = _outline(container) != at_first
        return _Survey(has_late_streams, _find_heads(container) if max(kinds["video"], kinds["audio"]) > 1 else {})


def _probed_to_end(path: Path) -> InputContainer:
    with open_input(path) as container:
        options = {"scan_all_pmts": "1"} if container.format.name == "mpegts" else {}
    container = open_input(path, _WHOLE | options)
    container.seek(0, unsupported_byte_offset=True)
    return container


def _outline(container: InputContainer) -> list[tuple[int, bool]]:
    """Each stream, and whether its format is known."""
    return [(s.id, bool(getattr(s.cctx, "sample_rate", 0) or getattr(s.cctx, "width", 0))) for s in container.streams]


def _find_heads(container: InputContainer) -> dict[int, int]:
    places = defaultdict[int, array[int]](lambda: array("q"))
    for packet in demux(container, *container.streams.video, *container.streams.audio):
        if packet.pos is not None:
            places[packet.stream_index].append(packet.pos)
    lanes, found = dict[Stream, array[int]](), {}
    for index in sorted(places, key=lambda index: places[index][0]):
        stream, own = container.streams[index], places[index]
        head = next((head for head, lane in lanes.items() if head.type == stream.type and _take_turns(lane, own)), None)
        if head:
            found[stream.id] = head.id
        lanes.setdefault(head or stream, array("q")).extend(own)
    return found


def _take_turns(first: array[int], second: array[int]) -> bool:
    """Whether packets at these places in the file come in long runs of one stream."""
    owners = np.argsort(np.concatenate([first, second])) < len(first)
    return bool(np.count_nonzero(np.diff(owners)) <= max(2, min(len(first), len(second)) / _LEAST_TURN))

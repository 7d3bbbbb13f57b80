"""One pass over a file's packets, which decodes nothing."""

from array import array
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from av.container import InputContainer
from av.stream import Stream
from numpy.typing import NDArray

from unmurk.media.container import CLOCKED_FORMATS, demux
from unmurk.media.recordings import key_of

type Integers = NDArray[np.int64]
type Flags = NDArray[np.bool]

UNKNOWN = -(2**63)
LONGEST_GAP = 10  # seconds; an MPEG clock that moves on by more has jumped
_OVERSHOOT = 18  # packets past the last wanted time, since codecs reorder up to 16 frames
_FIELDS = ("pts", "dts", "duration", "pos", "size", "is_keyframe", "is_discard", "is_corrupt")


@dataclass(frozen=True)
class Listing:
    """An entry for each video packet, in the file's order. Times are in the stream's unit, and may be `UNKNOWN`."""

    pts: Integers
    dts: Integers
    durations: Integers
    positions: Integers  # bytes
    sizes: Integers
    keys: Flags
    hidden: Flags
    corrupt: Flags
    streams: Integers  # by `key_of`
    places: Integers  # as `positions`, with the last known one where it has none
    skipped: Integers  # the most bytes since the packet before that belong to no packet of any stream
    sound: NDArray[np.float64]  # a row for each packet of sound: its place in the file, and its end in seconds
    end: float  # seconds, of all streams
    bytes: int  # in the packets of all streams
    whole: bool  # whether the file was read to its end

    def __len__(self) -> int:
        return len(self.pts)


def list_packets(
    container: InputContainer, videos: list[Stream], first_shown: int, until: float, rate: Fraction
) -> Listing:
    """Up to `until` seconds after the packet `first_shown`. `videos` carry on from each other."""
    keys = {stream.index: key_of(stream) for stream in videos}
    units = [float(stream.time_base) if stream.time_base else 0.0 for stream in container.streams]
    sounds = {stream.index for stream in container.streams.audio}
    longest_step = LONGEST_GAP if container.format.name in CLOCKED_FORMATS else np.inf
    rows, sound, places = array("q"), array("d"), dict[int, int]()
    end = elapsed = 0.0
    count = overshoot = total = reach = skipped = 0
    latest = None
    for packet in demux(container):
        index, position, pts = packet.stream_index, packet.pos, packet.pts
        if position is not None:
            places[index], skipped, reach = position, max(skipped, position - reach), position + packet.size
        total += packet.size
        if pts is not None:
            end = max(end, own_end := (pts + (packet.duration or 0)) * units[index])
            if index in sounds:
                sound.extend((places.get(index, 0), own_end))
        if index not in keys:
            continue
        rows.extend(UNKNOWN if (value := getattr(packet, name)) is None else value for name in _FIELDS)
        rows.extend((keys[index], places.get(index, 0), skipped))
        count, skipped = count + 1, 0
        if count > first_shown:
            # Too little is safe: more is then read.
            time = None if pts is None else pts * units[index]
            step = 1 / float(rate) if time is None else 0 if latest is None else time - latest
            elapsed, latest = elapsed + (step if abs(step) <= longest_step else 0), time
            if (overshoot := overshoot + (elapsed > until)) > _OVERSHOOT:
                break
    table = np.array(rows).reshape(-1, len(_FIELDS) + 3)
    if len(videos) > 1:  # FFmpeg holds a stream's last packets back until the file ends
        table = table[np.argsort(table[:, -2], kind="stable")]
    shown, dts, durations, positions, sizes, is_key, hidden, corrupt, streams, known, gaps = table.T
    return Listing(
        pts=shown,
        dts=dts,
        durations=durations.clip(min=0),
        positions=positions,
        sizes=sizes,
        keys=is_key == 1,
        hidden=hidden == 1,
        corrupt=corrupt == 1,
        streams=streams,
        places=known,
        skipped=gaps,
        sound=np.array(sound).reshape(-1, 2),
        end=end,
        bytes=total,
        whole=overshoot <= _OVERSHOOT,
    )

"""MPEG's clock, made continuous where it jumps, as it does between recordings that were joined."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

import numpy as np

from unmurk.media.container import Packet, delay
from unmurk.media.listing import LONGEST_GAP, UNKNOWN, Flags, Integers, Listing

_JITTER = 0.1  # seconds by which a sloppy clock may run backwards, or one recording's sound overlap the next one's
_MUXING = 1.0  # seconds by which sound may lie apart from its picture in the file
_LONGEST_HOLE = 600  # seconds; beyond this, a time that follows damage is itself taken for damaged
_REORDERING = 16  # frames


@dataclass(frozen=True)
class Stretch:
    """A part of the file in which the clock runs evenly."""

    packet: int  # the video's first
    position: int
    start: float  # seconds, by its own clock
    end: float
    shift: Fraction  # seconds to add


@dataclass(frozen=True)
class Clock:
    stretches: tuple[Stretch, ...] = ()

    def applied(self, times: Integers, unit: Fraction) -> Integers:
        """To the times of all the video's packets."""
        shifts = np.zeros_like(times)
        for stretch, following in pairwise([*self.stretches, None]):
            assert stretch
            shifts[stretch.packet : following.packet if following else None] = round(stretch.shift / unit)
        return np.where(times == UNKNOWN, UNKNOWN, times + shifts)

    def keep_in_step(self, packets: Iterable[Packet]) -> Iterator[Packet]:
        """Other streams' packets, each moved as the video that it belongs to."""
        due, shifts, places = dict[int, float](), dict[int, Fraction](), dict[int, int]()
        for packet in packets:
            if len(self.stretches) > 1 and packet.pts is not None:
                stream, unit = packet.stream_index, float(packet.time_base)
                time, length = packet.pts * unit, (packet.duration or 0) * unit
                places[stream] = packet.pos or places.get(stream, 0)
                if stream not in due or abs(time - due[stream]) > length / 2:
                    shifts[stream] = self._stretch_of(places[stream], time).shift
                due[stream] = time + length
                delay(packet, shifts[stream])
            yield packet

    def _stretch_of(self, position: int, time: float) -> Stretch:
        """The one in which it lies, unless its time belongs to a neighbour."""
        own = max(0, bisect_right(self.stretches, position, key=lambda stretch: stretch.position) - 1)
        near = [self.stretches[own], *self.stretches[max(0, own - 1) : own + 2]]
        return next((each for each in near if each.start - _MUXING <= time <= each.end + _MUXING), near[0])


def find_clock(listing: Listing, unit: Fraction, torn: Flags) -> Clock:
    """Each stretch follows the last without a gap. `torn` marks the packets before which data is missing."""
    stretches, due = list[Stretch](), None
    for first, stop in pairwise([0, *_jumps(listing, float(unit), torn), len(listing)]):
        pts, durations = listing.pts[first:stop], listing.durations[first:stop].clip(min=1)
        if not (timed := pts != UNKNOWN).any():
            continue
        start, end = int(pts[timed].min()) * unit, int((pts + durations)[timed].max()) * unit
        position = int(listing.places[first])
        shift = Fraction(0) if due is None else round((due - start) / unit) * unit
        stretches.append(Stretch(first, position, float(start), float(end), shift))
        # Sound that outlasts the picture is not cut off by the next recording.
        places, ends = listing.sound.T
        low, high = np.searchsorted(places, [position, listing.places[stop] if stop < len(listing) else np.inf])
        outlasting = ends[low:high][ends[low:high] < end + LONGEST_GAP].max(initial=float(end)) - float(end)
        due = end + shift + (Fraction(outlasting) if outlasting > _JITTER else 0)
    return Clock(tuple(stretches))


def _jumps(listing: Listing, unit: float, torn: Flags) -> Iterator[int]:
    """The packets at which the clock has jumped."""
    timed = np.flatnonzero((listing.dts != UNKNOWN) & (listing.pts != UNKNOWN))
    pts, dts, durations = (column[timed] * unit for column in (listing.pts, listing.dts, listing.durations))
    steps, heard, last = np.diff(dts, prepend=dts[:1]), listing.sound[:, 1], 0
    for at in np.flatnonzero(listing.keys[timed] | (steps < -_JITTER) | (steps > LONGEST_GAP)).tolist():
        packet = int(timed[at])
        if at == 0:
            continue
        if steps[at] - durations[at - 1] > LONGEST_GAP:
            sound_goes_on = ((heard > dts[at - 1] + LONGEST_GAP / 3) & (heard < dts[at] - LONGEST_GAP / 3)).any()
            jumped = not sound_goes_on and not (
                torn[max(0, packet - 3) : packet + 1].any() and steps[at] < _LONGEST_HOLE
            )
        else:
            # A key frame is shown after all that was decoded before it.
            overlaps = listing.keys[packet] and pts[at] <= pts[max(last, at - _REORDERING) : at].max()
            jumped = steps[at] < -_JITTER or overlaps
        if jumped:
            last = at
            yield packet

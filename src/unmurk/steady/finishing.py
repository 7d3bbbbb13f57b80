"""The last things done to a frame at full size: shimmer, strength and bars."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise

from unmurk.frames import Frame
from unmurk.steady.bars import keep_bars
from unmurk.steady.moments import Pair
from unmurk.steady.shimmer import calm_shimmer


@dataclass(frozen=True)
class Rendered:
    frame: Frame
    original: Frame  # what strength 0 gives
    source: Frame | None
    starts_shot: bool
    bars: list[int]


def with_neighbours(frames: Iterable[Rendered]) -> Iterator[tuple[Rendered, list[Pair]]]:
    """Each frame with the ones before and after it, where those are of the same shot."""
    for (before, now), (_, after) in pairwise(pairwise(chain([None], frames, [None]))):
        assert now is not None
        near = [None if now.starts_shot else before, None if after and after.starts_shot else after]
        yield now, [(other.frame, other.source) for other in near if other]


def finish(rendered: Rendered, neighbours: list[Pair], strength: float) -> Frame:
    frame, original = rendered.frame, rendered.original
    if neighbours:
        frame = calm_shimmer((frame, rendered.source), neighbours)
    if strength < 1:
        luma = original.luma().lerp_(frame.stored_luma, strength)
        frame = frame.with_planes(luma, original.chroma().lerp_(frame.stored_chroma, strength))
    return keep_bars(frame, original, rendered.bars)

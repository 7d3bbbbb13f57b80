"""Stack whole frames on one of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from unmurk.analysis.alignment import Aligner
from unmurk.runtime import Runtime
from unmurk.stage import Item
from unmurk.stages.denoise.conditions import Conditions
from unmurk.stages.denoise.fusion import Estimate, Observation, predict
from unmurk.stages.denoise.sweeps import observe

_FUSED = 24  # frames on each side that are followed from one to the next
_CLEAN = 30  # frames' worth that the fused picture counts for when another frame is compared with it
_HELPS = 0.15  # the least mean weight of a frame that is worth stacking, and those beyond it


@dataclass(frozen=True)
class Stack:
    seen: Observation  # the frame that the others are stacked on
    estimate: Estimate
    numbers: list[int]  # of the frames in it


def stack(items: Sequence[Item], middle: int, aligner: Aligner, runtime: Runtime) -> Stack:
    """A shot's frames, whose `Conditions` are noted, on its `middle`th.

    Fusion follows what moves, but forgets, and resamples its mean at every step. So each frame is then laid straight
    on the fused picture, and where enough of them match it, their plain mean takes its place.
    """
    light = np.cumsum([item[Conditions].step for item in items])
    sides = range(middle - 1, -1, -1), range(middle + 1, len(items))
    seen = observe(items[middle], aligner)

    def swept(side: range) -> Estimate | None:
        path, expected = [*side[:_FUSED][::-1], middle], None
        for index, following in pairwise(path):
            state = observe(items[index], aligner).alone().merged(expected)
            expected = predict(state, observe(items[following], aligner), light[following] - light[index], aligner)[0]
        return expected

    fused = seen.alone()
    for expected in runtime.map(swept, sides):
        fused = fused.merged(expected)
    reference = Observation(fused.planes, seen.profile)

    def laid(index: int) -> Estimate:
        other = observe(items[index], aligner).alone()
        found = predict(
            other._replace(frame_count=other.frame_count * _CLEAN), reference, light[middle] - light[index], aligner
        )[0]
        return found._replace(frame_count=found.frame_count / _CLEAN)

    def helping(side: range) -> Iterator[tuple[int, Estimate]]:
        for index, estimate in zip(side, runtime.map(laid, side), strict=True):
            if estimate.frame_count.mean() < _HELPS:
                return
            yield index, estimate

    plain, used = seen.alone(), {middle, *sides[0][:_FUSED], *sides[1][:_FUSED]}
    for index, estimate in (each for side in sides for each in helping(side)):
        plain = plain.merged(estimate)
        used.add(index)
        runtime.report("stacking", len(used), len(items), "frames")
    share = plain.frame_count**2 / (plain.frame_count**2 + fused.frame_count**2)
    estimate = Estimate(fused.planes.towards(plain.planes, share), np.maximum(plain.frame_count, fused.frame_count))
    return Stack(seen, estimate, sorted(items[index].number for index in used))

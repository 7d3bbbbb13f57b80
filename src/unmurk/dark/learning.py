"""Choose the parts of a clip that the network learns from."""

from dataclasses import replace

import torch
from torch import Tensor

from unmurk.dark.alignment import Aligner
from unmurk.dark.bottleneck import REACH, Bottleneck
from unmurk.dark.planes import CELL
from unmurk.dark.timeline import Timeline
from unmurk.dark.training import Pairs, burst_pairs, noise_spectrum, train, worth
from unmurk.frames import Clip
from unmurk.runtime import Runtime

_BURST = 20  # frames
_PIXELS = 12_000_000  # in all the bursts together, whatever the clip's size and length
_CROP = (352, 448)
_HELD_OUT = 7  # one pair in this many judges the network instead of teaching it
_FEWEST_CELLS = 20_000


def learn(
    clip: Clip, timeline: Timeline, noise_samples: list[Tensor], aligner: Aligner, runtime: Runtime
) -> tuple[Bottleneck, float]:
    """The network to use and how far to trust it. A clip with too little to learn from gets the closed form."""
    spectrum = noise_spectrum(noise_samples)
    closed_form = Bottleneck(spectrum, 0).to(runtime.device).requires_grad_(False)
    if not aligner.effort.width or min(clip.size) <= 3 * REACH * CELL:
        return closed_form, 1
    places = _places(len(timeline.light), clip.size, runtime.seed)

    def pairs_at(place: tuple[int, int, int]) -> list[Pairs]:
        start, top, left = place
        frames = enumerate(clip.frames(start, start + _BURST), start)
        burst = [
            timeline.observe(index, frame.cropped(top, left, *_CROP).to(runtime.device)) for index, frame in frames
        ]
        return burst_pairs(burst, replace(aligner, tile=8))

    pairs: list[Pairs] = []
    for done, found in enumerate(runtime.map(pairs_at, places), 1):
        pairs += found
        runtime.report("sampling", done * _BURST, len(places) * _BURST, "frames")
    if len(pairs) < _HELD_OUT or len(pairs) * pairs[0].weight[..., 0].numel() < _FEWEST_CELLS:
        return closed_form, 1
    judging = _stacked(pairs[_HELD_OUT // 2 :: _HELD_OUT])
    del pairs[_HELD_OUT // 2 :: _HELD_OUT]
    candidates = [train(_stacked(pairs), spectrum, aligner.effort, runtime), closed_form]
    winner, trust = worth(candidates, judging, runtime)
    return candidates[winner], trust


def _places(length: int, size: tuple[int, int], seed: int) -> list[tuple[int, int, int]]:
    """Each burst's first frame, top row and left column, spread evenly along each of the three."""
    crop = [min(side, most) for side, most in zip(size, _CROP, strict=True)]
    distinct = -(-length // _BURST) * -(-size[0] // crop[0]) * -(-size[1] // crop[1])
    count = min(distinct, 12, round(_PIXELS / (_BURST * crop[0] * crop[1])))
    generator = torch.Generator().manual_seed(seed)
    rooms = (max(0, length - _BURST), size[0] - crop[0], size[1] - crop[1])
    starts, tops, lefts = (
        ((torch.randperm(count, generator=generator) + 0.5) / count * room).long().tolist() for room in rooms
    )
    # Multiples of 16 keep a codec's blocks where they lie in whole frames.
    return [(start, top // 16 * 16, left // 16 * 16) for start, top, left in zip(starts, tops, lefts, strict=True)]


def _stacked(pairs: list[Pairs]) -> Pairs:
    return Pairs(*(torch.cat(maps) for maps in zip(*pairs, strict=True)))

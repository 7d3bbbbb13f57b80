"""Choose the parts of a clip that the network learns from."""

from collections.abc import Iterator
from itertools import product

import torch
from torch import Tensor

from unmurk.dark.alignment import Aligner
from unmurk.dark.bottleneck import REACH, Bottleneck
from unmurk.dark.planes import CELL
from unmurk.dark.timeline import Timeline
from unmurk.dark.training import Pairs, burst_pairs, train, worth
from unmurk.filters import resize, smooth
from unmurk.frames import Clip, Frame
from unmurk.runtime import Runtime

_BURST = 20  # frames
_MOST_BURSTS = 4
_CROP = (240, 320)
_HELD_OUT = 7  # one pair in this many judges the network instead of teaching it
_FEWEST_CELLS = 20_000


def learn(
    clip: Clip, timeline: Timeline, noisy: Tensor, spectrum: Tensor, aligner: Aligner, runtime: Runtime
) -> tuple[Bottleneck, float]:
    """The network for the (T,) `noisy` frames, and how far to trust it. With too few, it is the closed form."""
    closed_form = Bottleneck(spectrum, 0).to(runtime.device).requires_grad_(False)
    if min(clip.size) <= 3 * REACH * CELL:
        return closed_form, 1
    places, crops = noisy.nonzero().flatten(), aligner.effort.crops
    count = min(-(-len(places) // _BURST), _MOST_BURSTS * crops // 8)

    def bursts() -> Iterator[tuple[int, list[Frame]]]:
        for number in range(count):
            start = int(places[round((number + 0.5) / count * max(0, len(places) - _BURST))])
            frames = list(clip.frames(start, start + _BURST))
            for top, left in _telling_crops(frames[len(frames) // 2], round(crops / count), runtime.seed + number):
                yield start, [frame.cropped(top, left, *_CROP).to(runtime.device) for frame in frames]

    def pairs_of(burst: tuple[int, list[Frame]]) -> list[Pairs]:
        start, frames = burst
        return burst_pairs([timeline.observe(*each, aligner.tile) for each in enumerate(frames, start)], aligner)

    pairs: list[Pairs] = []
    for done, found in enumerate(runtime.map(pairs_of, bursts()), 1):
        pairs += found
        runtime.report("sampling", done * _BURST, max(done, crops) * _BURST, "frames")
    if len(pairs) < _HELD_OUT or len(pairs) * pairs[0].weight[..., 0].numel() < _FEWEST_CELLS:
        return closed_form, 1
    judging = _stacked(pairs[_HELD_OUT // 2 :: _HELD_OUT])
    del pairs[_HELD_OUT // 2 :: _HELD_OUT]
    candidates = [train(_stacked(pairs), spectrum, aligner.effort, runtime), closed_form]
    winner, trust = worth(candidates, judging, runtime)
    return candidates[winner], trust


def _telling_crops(frame: Frame, count: int, seed: int) -> list[tuple[int, int]]:
    """The top row and left column of up to `count` crops that hardly overlap, the detailed ones being likelier."""
    # Multiples of 16 keep a codec's blocks where they lie in whole frames.
    tops, lefts = (
        (torch.linspace(0, max(0, side - crop), max(1, round(side / crop))).long() // 16 * 16).tolist()
        for side, crop in zip(frame.size, _CROP, strict=True)
    )
    corners = list(product(tops, lefts))
    small = torch.cat([resize(frame.cropped(*corner, *_CROP).luma().cpu(), (30, 40)) for corner in corners])
    detail = (small - smooth(small)).square().mean((1, 2)).sqrt() + 1e-6
    chosen = torch.multinomial(detail, min(count, len(corners)), generator=torch.Generator().manual_seed(seed))
    return [corners[index] for index in chosen.tolist()]


def _stacked(pairs: list[Pairs]) -> Pairs:
    return Pairs(*(torch.cat(maps) for maps in zip(*pairs, strict=True)))

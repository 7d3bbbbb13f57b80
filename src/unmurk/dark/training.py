"""Fit the bottleneck network on the clip, noise to noise, and find out whether it helps."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from unmurk.dark.alignment import Aligner
from unmurk.dark.bottleneck import REACH, Bottleneck
from unmurk.dark.cells import CELL_VALUES, LUMA_VALUES
from unmurk.dark.finishing import Problem
from unmurk.dark.fusion import Estimate, Observation, Step, advance, sweep
from unmurk.dark.noise import deviations
from unmurk.dark.presets import Effort
from unmurk.fitting import build, minimise
from unmurk.runtime import Runtime

_CROP, _BATCH = 16, 12  # cells along a crop's side, and crops in a step
_COPYING = 0.15  # with more of its noise in the next frame than this, a clip's targets are taken further away
_GAP = 4
_CHROMA_WEIGHT = 4  # a chroma value covers four pixels


class Pairs(NamedTuple):
    """Inputs and targets whose noise is independent, as (frames, h, w, channels)."""

    detail: Tensor
    context: Tensor
    target: Tensor
    weight: Tensor  # (..., 2), for luma and chroma


def burst_pairs(burst: list[Observation], aligner: Aligner) -> list[Pairs]:
    """One pair for each frame of a run, of three kinds in turn.

    The past and the frame predict the future; the future and the frame predict the past; past and future predict
    the frame. The first two have quiet targets. The third has a sharp one, which teaches what fusion blurs.
    """
    gap = _GAP if burst[0].profile.persistent > _COPYING else 1
    forwards, backwards = list(sweep(burst, aligner)), list(sweep(burst[::-1], aligner))[::-1]

    def distant(steps: list[Step], index: int, direction: int) -> Estimate | None:
        if gap == 1:
            return steps[index].expected
        source = index + direction * gap
        return advance(steps[source], burst[index], aligner).expected if 0 <= source < len(steps) else None

    def pairs() -> Iterator[Pairs]:
        for index, seen in enumerate(burst):
            if index % 2:
                past, future = distant(forwards, index, -1), distant(backwards, index, 1)
                if past and future:
                    given = past.merged(future)
                    yield _pair(given, seen.alone(), seen, 0.5 * given.evidence / (given.evidence + 3))
                    continue
            ahead = index % 4 < 2 if gap <= index < len(burst) - gap else index < gap
            if target := distant(backwards, index, 1) if ahead else distant(forwards, index, -1):
                given = (forwards if ahead else backwards)[index].state
                yield _pair(given, target, seen, target.evidence / (target.evidence + 3))

    return list(pairs())


def _pair(given: Estimate, target: Estimate, seen: Observation, trust: Tensor) -> Pairs:
    problem = Problem.of(given, seen)
    # Errors count as they will be seen, so a level with little noise must not weigh as much as one with a lot.
    size = (problem.scale / deviations(seen.noise)[0].mean()).square()
    size[1] *= _CHROMA_WEIGHT
    detail, wanted = (problem.detail(estimate.planes, torch.float16) for estimate in (given, target))
    maps = (detail, problem.context.permute(1, 2, 0), wanted)
    return Pairs(*(values[None].half() for values in (*maps, (size * trust).permute(1, 2, 0))))


def train(pairs: Pairs, spectrum: Tensor, effort: Effort, runtime: Runtime) -> Bottleneck:
    generator = torch.Generator().manual_seed(runtime.seed)
    network = build(lambda: Bottleneck(spectrum.cpu(), effort.width), generator)
    torch.nn.init.zeros_(network.decode.weight)
    network.to(runtime.device)

    def loss(_: int) -> Tensor:
        crops = _crops(pairs, _BATCH, generator)
        found = network.layers(runtime.network_dtype)(crops.detail, crops.context)
        error, weight = _error(crops)
        return torch.mean((error - found).square() * weight)

    # The bank's entries are a tenth the size of the other weights, and start near their best.
    rates = [0.1 if weight is network.analysis or weight is network.synthesis else 1 for weight in network.parameters()]
    minimise(
        loss,
        network.parameters(),
        steps=effort.steps,
        rate=0.01,
        shares=rates,
        fitting=runtime.fitting,
        stage="learning",
    )
    return network.requires_grad_(False)


def worth(candidates: list[Bottleneck], pairs: Pairs, runtime: Runtime) -> tuple[int, float]:
    """Which network comes closest to targets that none was fitted on, and the share of its change that helps.

    The share is the least-squares one, within [0, 1], so the result is never further from them than fusion alone.
    """
    crops = _crops(pairs, 256, torch.Generator().manual_seed(runtime.seed))
    error, weight = _error(crops)
    results = []
    for index, network in enumerate(candidates):
        found = network.layers(runtime.network_dtype)(crops.detail, crops.context).float()
        agreement, size = (found * error * weight).mean(), (found.square() * weight).mean() + 1e-12
        share = float((agreement / size).clamp(0, 1))
        results.append((float(share * (share * size - 2 * agreement)), index, share))
    return min(results)[1:]


def _crops(pairs: Pairs, count: int, generator: torch.Generator) -> Pairs:
    """Random (count, channels, side, side) crops."""
    frames, rows, columns, _ = pairs.detail.shape
    side = min(_CROP, rows, columns)
    corners = [torch.randint(n, (count,), generator=generator) for n in (frames, rows - side + 1, columns - side + 1)]
    places = list(zip(*(corner.tolist() for corner in corners), strict=True))
    return Pairs(
        *(
            torch.stack([maps[t, y : y + side, x : x + side] for t, y, x in places]).permute(0, 3, 1, 2)
            for maps in pairs
        )
    )


def _error(crops: Pairs) -> tuple[Tensor, Tensor]:
    """What the network should find in the part that it reaches, and each value's weight."""
    inner = (..., slice(REACH, -REACH), slice(REACH, -REACH))
    luma, chroma = crops.weight[inner].float().split(1, 1)
    weight = torch.cat([luma.expand(-1, LUMA_VALUES, -1, -1), chroma.expand(-1, CELL_VALUES - LUMA_VALUES, -1, -1)], 1)
    return crops.detail[inner].float() - crops.target[inner], weight

"""Transmission-guided flow rectification (Eq. 9 and 11)."""

import torch
from torch import Tensor
from torch.nn import functional

from unmurk.filters import pad_edges
from unmurk.fitting import minimise
from unmurk.runtime import Runtime
from unmurk.steady.field import FieldSize
from unmurk.steady.patches import Patches
from unmurk.steady.transmission import estimate_transmission

_SMOOTHNESS = 0.04


def rectify(sources: Tensor, flow: Tensor, size: FieldSize, steps: int, runtime: Runtime) -> Tensor:
    """A better (T - 1, 2, H, W) flow from each of the (T, 3, H, W) sources but the first to the one before it.

        P = HPE(x + Δx, y + Δy, t − 1)      (Eq. 9)
        rectified = flow + MLP(P, σ)        (Eq. 11)

    σ is the 3×3 neighbourhood in both frames' transmission maps. The estimated flow is added to it, because without
    that the perceptron cannot cancel the estimate's noise. The paper names no loss. This one is the sources'
    photometric error, and the flow's total variation except across edges of the transmission, where the depth and so
    the motion jumps.
    """
    clip = len(sources), sources.shape[2], sources.shape[3]
    transmission = torch.stack([estimate_transmission(source)[0] for source in sources])
    generator = torch.Generator().manual_seed(runtime.seed)
    encoding, network = size.build(20, 2, generator, runtime.device)

    def rectified(here: Patches, opened: float) -> Tensor:
        estimate = here.read(flow[here.frame - 1])
        there = here.earlier(estimate)
        guidance = torch.cat([_around(patches.read(transmission[patches.frame])) for patches in (here, there)], 1)
        features = torch.cat(
            [encoding(there.points(), opened), torch.cat([guidance, estimate], 1).transpose(0, 1).flatten(1)]
        )
        return estimate + here.shaped(network(features))

    def loss(step: int) -> Tensor:
        frame = int(torch.randint(1, len(sources), (), generator=generator))
        here = Patches.random(clip, frame, size.batch, generator, runtime.device)
        moved, depth = rectified(here, (step + 1) / steps), here.read(transmission[frame])
        change = here.read(sources[frame]) - here.earlier(moved).read(sources[frame - 1])
        error = (change - change.mean((2, 3), keepdim=True)).abs().mean()  # the mean is the light's doing
        for axis in 2, 3:
            same_depth = torch.exp(-20 * depth.diff(dim=axis).abs())
            error = error + _SMOOTHNESS * (same_depth * moved.diff(dim=axis).abs()).mean()
        return error

    parameters = [*encoding.parameters(), *network.parameters()]
    minimise(loss, parameters, steps=steps, rate=size.rate, runtime=runtime, stage="rectifying the flow")
    result = torch.empty_like(flow)
    with torch.no_grad():
        for frame in range(1, len(sources)):
            strips = Patches.strips(clip, frame, size.batch, runtime.device)
            result[frame - 1] = torch.cat([rectified(strip, 1)[0] for strip in strips], 1)
    return result


def _around(maps: Tensor) -> Tensor:
    """(N, 9, h, w): the 3×3 neighbourhoods of (N, 1, h, w)."""
    return torch.unflatten(functional.unfold(pad_edges(maps, 1, 1, 1, 1), 3), 2, maps.shape[2:])

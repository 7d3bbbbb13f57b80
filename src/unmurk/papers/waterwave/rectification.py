"""Transmission-guided flow rectification (Eq. 9 and 11)."""

import torch
from torch import Tensor
from torch.nn import functional

from unmurk.papers.stages import Stage
from unmurk.papers.waterwave.field import EPSILON, Field, FieldSize
from unmurk.papers.waterwave.patches import Patches, random_patches, whole_frame

_SMOOTHNESS = 0.04  # the weight of the flow's total variation, beside the photometric error
_DEPTH_EDGE = 0.05  # a step in transmission over which that weight falls to 1 / e
_GUIDANCE = 2 * 9 + 2  # two neighbourhoods of transmission, and the estimated flow


class Rectifier:
    """Learns a better flow than an estimated one.

        P = HPE(x + Δx, y + Δy, t − 1)      (Eq. 9)
        rectified = flow + MLP(P, σ)        (Eq. 11)

    σ is the 3×3 neighbourhood in both frames' transmission maps. The estimated flow is added to it, because without
    that the perceptron cannot cancel the estimate's noise. The paper names no loss. This one is the sources'
    photometric error, and the flow's total variation except across edges of the transmission, where the depth and so
    the motion jumps.
    """

    def __init__(self, sources: Tensor, transmission: Tensor, flow: Tensor, size: FieldSize, seed: int) -> None:
        """For (T, 3, H, W) sources, their (T, 1, H, W) transmission and their estimated flow."""
        self._sources, self._transmission, self._flow, self._size = sources, transmission, flow, size
        self._clip = len(sources), sources.shape[2], sources.shape[3]
        self._generator = torch.Generator().manual_seed(seed)
        self._field = Field(size, self._clip, _GUIDANCE, 2, self._generator).to(sources.device)

    def stage(self, steps: int) -> Stage:
        patches = random_patches(self._clip, 1, steps, self._size.batch, self._generator, self._flow.device)
        return Stage(
            "rectifying the flow",
            lambda step: self._loss(patches(step), (step + 1) / steps),
            [*self._field.parameters()],
            steps,
            self._size.rate,
            epsilon=EPSILON,
        )

    @torch.no_grad()
    def flow(self) -> Tensor:
        """The rectified flow, as far as it is learned."""
        result = torch.zeros_like(self._flow)
        for frame in range(1, len(result)):
            strips = whole_frame(self._clip, frame, self._size.batch, result.device)
            result[frame] = torch.cat([self._rectified(strip, result.new_ones(1))[0] for strip in strips], 1)
        return result

    def _rectified(self, here: Patches, opened: Tensor) -> Tensor:
        estimate = here.read(self._flow)
        there = here.moved(here.frames - 1, estimate)
        guidance = torch.cat([*(_around(patches.read(self._transmission)) for patches in (here, there)), estimate], 1)
        return estimate + here.shaped(self._field(there.points(), opened, guidance.transpose(0, 1).flatten(1)))

    def _loss(self, here: Patches, opened: Tensor) -> Tensor:
        flow, transmission = self._rectified(here, opened), here.read(self._transmission)
        change = here.read(self._sources) - here.moved(here.frames - 1, flow).read(self._sources)
        error = (change - change.mean((2, 3), keepdim=True)).abs().mean()  # the mean is the light's doing
        for axis in 2, 3:
            same_depth = torch.exp(-transmission.diff(dim=axis).abs() / _DEPTH_EDGE)
            error = error + _SMOOTHNESS * (same_depth * flow.diff(dim=axis).abs()).mean()
        return error


def _around(maps: Tensor) -> Tensor:
    """(N, 9, h, w): the 3×3 neighbourhoods of (N, 1, h, w)."""
    windows = functional.pad(maps, (1, 1, 1, 1), "replicate")[:, 0].unfold(1, 3, 1).unfold(2, 3, 1)
    return windows.flatten(3).permute(0, 3, 1, 2)

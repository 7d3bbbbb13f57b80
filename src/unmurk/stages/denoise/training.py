"""Fit the bottleneck network, and find out whether that helped."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from unmurk.analysis.cosines import CELL_VALUES, LUMA_VALUES
from unmurk.devices import Device
from unmurk.stages.denoise.descent import Descent
from unmurk.stages.denoise.network import Bottleneck
from unmurk.stages.denoise.pairs import Pair
from unmurk.stages.denoise.sparse import REACH
from unmurk.stages.learned import Weights

_SIDE = 16  # cells along a crop's side
_JUDGING_CROPS = 192
_PARTS = 2  # of a batch, which run side by side; as many on any machine, so that the fit is the same
_BANK_RATE = 0.2  # its entries are smaller than the other weights, and start near their best
_HARDLY_HELD = 0.05


class Batch(NamedTuple):
    """(N, channels, side, side) crops of pairs."""

    cells: Tensor
    context: Tensor
    spectrum: Tensor
    noise: Tensor  # what the network should find in the part that it reaches
    weight: Tensor
    held: Tensor  # (N, 1, 1, 1): see `Pair`

    @classmethod
    def drawn(cls, pairs: Sequence[Pair], count: int, random: np.random.Generator, device: Device) -> Batch:
        chosen = [pairs[index] for index in random.integers(len(pairs), size=count)]
        side = min(_SIDE, *(length for pair in chosen for length in pair.cells.shape[:2]))
        corners = random.integers(np.array([pair.cells.shape[:2] for pair in chosen]) - side + 1)
        crops = [
            [maps[y : y + side, x : x + side] for maps in pair[:4]]
            for pair, (y, x) in zip(chosen, corners, strict=True)
        ]
        stacks = (torch.from_numpy(np.stack(maps)).to(device.place).float() for maps in zip(*crops, strict=True))
        cells, context, target, weight = (maps.permute(0, 3, 1, 2) for maps in stacks)
        inner = (..., slice(REACH, -REACH), slice(REACH, -REACH))
        luma, chroma = weight[inner].split(1, 1)
        weight = torch.cat(
            [luma.expand(-1, LUMA_VALUES, -1, -1), chroma.expand(-1, CELL_VALUES - LUMA_VALUES, -1, -1)], 1
        )
        spectrum = torch.from_numpy(np.stack([pair.spectrum for pair in chosen])).to(device.place)
        held = torch.tensor([pair.held for pair in chosen], device=device.place)
        dtype = device.network_dtype
        return cls(
            cells.to(dtype),
            context.to(dtype),
            spectrum,
            cells[inner] - target[inner],
            weight,
            held[:, None, None, None],
        )

    def leaning_on(self, start: Bottleneck) -> Batch:
        """With targets that are partly what the start finds. What a codec holds is in a clip's own targets too, so
        they would teach the network to keep it."""
        return self._replace(noise=torch.lerp(self.noise, self.found_by(start), self.held))

    def found_by(self, network: Bottleneck) -> Tensor:
        found: Tensor = network(self.cells, self.context, self.spectrum)
        return found.float()


@dataclass(frozen=True)
class Recipe:
    steps: int
    batch: int = 12
    rate: float = 0.003
    momentum: float = 0.75
    decay: float = 0  # of the embedding's weights: small ones are the sooner changed by a later fit


class Training:
    """Make it on the device's thread, and call `step` from any other."""

    def __init__(self, start: Weights, pairs: Sequence[Pair], device: Device, seed: int, recipe: Recipe) -> None:
        self._pairs, self._device, self._recipe, self._done = pairs, device, recipe, 0
        self._network = network = Bottleneck.holding(start).to(device.place)
        self._teacher = _frozen(start, device) if max(pair.held for pair in pairs) > _HARDLY_HELD else None
        self._randoms, banks = np.random.default_rng(seed).spawn(_PARTS), {*network.analysis, *network.synthesis}
        paces = [
            (one, recipe.rate * _BANK_RATE, 0) if one in banks else (one, recipe.rate, recipe.decay * (one.ndim > 1))
            for one in network.parameters()
        ]
        self._descent = Descent(paces, recipe.momentum)

    def step(self) -> None:
        parts, done = self._device.map(self._gradients, self._randoms), self._done / self._recipe.steps
        self._device.run(lambda: self._descent.step([reduce(torch.add, one) for one in zip(*parts, strict=True)], done))
        self._done += 1

    def _gradients(self, random: np.random.Generator) -> Sequence[Tensor]:
        crops = Batch.drawn(self._pairs, self._recipe.batch // _PARTS, random, self._device)
        crops = crops.leaning_on(self._teacher) if self._teacher else crops
        loss = torch.mean((crops.noise - crops.found_by(self._network)).square() * crops.weight)
        return torch.autograd.grad(loss, list(self._network.parameters()))

    def weights(self) -> Weights:
        return self._network.weights()


def closed_form() -> Weights:
    """The network before it has learned anything."""
    return Bottleneck(torch.Generator().manual_seed(0)).weights()


def _frozen(weights: Weights, device: Device) -> Bottleneck:
    return Bottleneck.holding(weights).requires_grad_(False).to(device.place)


def best_of(
    candidates: Sequence[Weights], start: Weights, pairs: Sequence[Pair], device: Device, seed: int
) -> tuple[Weights, float]:
    """The network that comes closest to targets that none was fitted on, and the share of its change that helps.

    The share is the least-squares one, within [0, 1], so the result is never further from them than fusion alone.
    """
    crops, results = (
        Batch.drawn(pairs, _JUDGING_CROPS, np.random.default_rng(seed), device).leaning_on(_frozen(start, device)),
        [],
    )
    for index, weights in enumerate(candidates):
        found = crops.found_by(_frozen(weights, device))
        agreement, size = (found * crops.noise * crops.weight).mean(), (found.square() * crops.weight).mean() + 1e-12
        share = float((agreement / size).nan_to_num().clamp(0, 1))
        results.append((float((share * (share * size - 2 * agreement)).nan_to_num()), index, share))
    _, index, share = min(results)
    return candidates[index], share

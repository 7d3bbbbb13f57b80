"""A neural field: a 3D multi-resolution hash encoding (Müller et al. 2022) with annealing, and a perceptron."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn

Cells = tuple[int, int, int]  # along time, y and x
_PRIMES = (805_459_861, 2_654_435_761, 1)


def annealing_weights(levels: int, opened: float) -> list[float]:
    """Eq. 8: wₙ = (1 − cos(π · clamp(α − n, 0, 1))) / 2, with α = levels · `opened`, and `opened` = k / s."""
    return [(1 - math.cos(math.pi * min(max(levels * opened - level, 0), 1))) / 2 for level in range(levels)]


class HashEncoding(nn.Module):
    """Features at the corners of each level's cells, interpolated trilinearly and concatenated over the levels."""

    def __init__(self, levels: Sequence[Cells], features: int, table_size: int, generator: torch.Generator) -> None:
        super().__init__()
        self.levels = list(levels)
        sizes = (min(table_size, math.prod(cells + 1 for cells in level)) for level in levels)
        self.tables = nn.ParameterList(
            torch.empty(features, size).uniform_(-1e-4, 1e-4, generator=generator) for size in sizes
        )

    def forward(self, points: Tensor, opened: float = 1) -> Tensor:
        """(levels · features, N), at (3, N) points whose time, y and x are in [0, 1]."""
        points, ends = points.clamp(0, 1), torch.arange(2, device=points.device)[:, None]
        encoded = []
        for level, weight in enumerate(annealing_weights(len(self.levels), opened)):
            cells = points.new_tensor(self.levels[level])[:, None]
            first = (points * cells).floor().minimum(cells - 1)
            past = points * cells - first
            time, y, x = torch.stack([1 - past, past], 1)
            shares = (weight * time[:, None, None]) * y[:, None] * x
            encoded.append((self._corners(level, first.long()[:, None] + ends) * shares).sum((1, 2, 3)))
        return torch.cat(encoded)

    def on_lattice(self, shape: Cells, opened: float = 1) -> Tensor:
        """The same at every point of an even (T, H, W) lattice, one axis at a time, which is many times faster."""
        device, encoded = self.tables[0].device, []
        for level, weight in enumerate(annealing_weights(len(self.levels), opened)):
            corners = [torch.arange(cells + 1, device=device) for cells in self.levels[level]]
            time, y, x = (
                (1 - (torch.linspace(0, len(along) - 1, count, device=device)[:, None] - along).abs()).clamp_min(0)
                for along, count in zip(corners, shape, strict=True)
            )
            volume = self._corners(level, corners)
            volume = torch.unflatten((weight * time) @ volume.flatten(2), 2, volume.shape[2:])
            encoded.append(((volume.mT @ y.T).mT @ x.T).flatten(1))
        return torch.cat(encoded)

    def _corners(self, level: int, along: Tensor | list[Tensor]) -> Tensor:
        """The features of every combination of the corner numbers along time, y and x, which are (k, ...) each."""
        table, (frames, rows, columns) = self.tables[level], (cells + 1 for cells in self.levels[level])
        time, y, x = along[0][:, None, None], along[1][:, None], along[2]
        if frames * rows * columns <= table.shape[1]:
            index = (time * rows + y) * columns + x
        else:
            index = ((time * _PRIMES[0]) ^ (y * _PRIMES[1]) ^ (x * _PRIMES[2])) % table.shape[1]
        return torch.unflatten(table.index_select(1, index.flatten()), 1, index.shape)


class Perceptron(nn.Module):
    """From (widths[0], N) to (widths[-1], N), with ReLUs between."""

    def __init__(self, widths: Sequence[int], generator: torch.Generator) -> None:
        super().__init__()
        # He's scale, since PyTorch's default would let the signal die away in eight layers.
        self.weights = nn.ParameterList(
            nn.init.kaiming_uniform_(torch.empty(after, before), nonlinearity="relu", generator=generator)
            for before, after in pairwise(widths)
        )
        self.biases = nn.ParameterList(torch.zeros(width, 1) for width in widths[1:])

    def forward(self, features: Tensor) -> Tensor:
        for index, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            features = torch.addmm(bias, weight, features.relu_() if index else features)
        return features


@dataclass(frozen=True)
class FieldSize:
    """A field whose levels grow alike along all three axes. The defaults are the WaterWave authors'."""

    growth: float
    levels: int = 16
    base: int = 16
    features: int = 2
    table_size: int = 2**19
    width: int = 64
    depth: int = 8
    rate: float = 1e-3
    batch: int = 2**16  # pixels a step

    def build(
        self, further_inputs: int, outputs: int, generator: torch.Generator, device: torch.device
    ) -> tuple[HashEncoding, Perceptron]:
        """An encoding, and a perceptron that starts with an output of 0."""
        cells = [int(self.base * self.growth**level) for level in range(self.levels)]
        encoding = HashEncoding([(n, n, n) for n in cells], self.features, self.table_size, generator)
        widths = [self.levels * self.features + further_inputs, *[self.width] * self.depth, outputs]
        network = Perceptron(widths, generator)
        nn.init.zeros_(network.weights[-1])
        return encoding.to(device), network.to(device)

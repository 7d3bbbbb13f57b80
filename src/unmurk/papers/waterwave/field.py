"""A neural field: a 3D multi-resolution hash encoding (Müller et al. 2022) with annealing, and a perceptron."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import torch
from torch import Tensor, nn

Shape = tuple[int, int, int]  # along time, y and x
EPSILON = 1e-15  # Adam's, as in Müller et al.: an entry of a table has a tiny gradient
# Features are magnified, so that at the paper's one rate the tables learn ten times faster than the perceptron.
_FEATURE_GAIN = 10
_FIRST_BIAS = 0.1  # the features start near 0, so with no bias one step could turn every ReLU off for good
_PRIMES = (805_459_861, 2_654_435_761, 1)


@dataclass(frozen=True)
class FieldSize:
    """The sizes are those of the WaterWave authors' code, but for `depth` and `batch`."""

    growth: float
    levels: int = 16
    base: int = 16
    features: int = 2
    table_size: int = 2**19
    width: int = 64
    depth: int = 3  # theirs is 8, which learns more slowly at twice the cost
    rate: float = 1e-3
    batch: int = 2**13  # pixels a step

    def cells(self, clip: Shape) -> list[Shape]:
        """Each level's cells. None is finer than the pixels and frames, and levels that would repeat are dropped.

        With finer ones, a field can be steady between the pixels, where the flow lands, and flicker on them.
        """
        counts = (int(self.base * self.growth**level) for level in range(self.levels))
        frames, rows, columns = (max(1, side - 1) for side in clip)
        return list(dict.fromkeys((min(n, frames), min(n, rows), min(n, columns)) for n in counts))


def annealing_weights(levels: int, opened: Tensor) -> Tensor:
    """Eq. 8: wₙ = (1 − cos(π · clamp(α − n, 0, 1))) / 2, with α = levels · `opened`, and `opened` = k / s."""
    return (1 - torch.cos(math.pi * (levels * opened - torch.arange(levels, device=opened.device)).clamp(0, 1))) / 2


class HashEncoding(nn.Module):
    """Features at the corners of each level's cells, interpolated trilinearly and concatenated over the levels."""

    cells: Tensor
    strides: Tensor
    starts: Tensor

    def __init__(self, levels: Sequence[Shape], features: int, table_size: int, generator: torch.Generator) -> None:
        """`levels` go from coarse to fine. Those whose corners fit the table, a power of two, are not hashed."""
        super().__init__()
        corners = [math.prod(cells + 1 for cells in level) for level in levels]
        self.table_size, self.dense = table_size, sum(count <= table_size for count in corners)
        strides = [((rows + 1) * (columns + 1), columns + 1, 1) for _, rows, columns in levels[: self.dense]]
        *starts, total = accumulate((min(count, table_size) for count in corners), initial=0)
        self.register_buffer("cells", torch.tensor(levels).T[:, :, None].float())
        self.register_buffer("strides", torch.tensor(strides + [_PRIMES] * (len(levels) - self.dense)).T[:, :, None])
        self.register_buffer("starts", torch.tensor(starts)[:, None])
        self.table = nn.Parameter(torch.empty(features, total).uniform_(-1e-4, 1e-4, generator=generator))

    def forward(self, points: Tensor, opened: Tensor) -> Tensor:
        """(features · levels, N), at (3, N) points whose time, y and x are in [0, 1]."""
        places = points.clamp(0, 1)[:, None] * self.cells
        first = places.floor().minimum(self.cells - 1)
        past, near = places - first, first.long() * self.strides
        time, y, x = torch.stack([1 - past, past], 1)
        shares = (annealing_weights(len(self.starts), opened)[:, None] * time)[:, None, None] * y[:, None] * x
        index = self._entries(torch.stack([near, near + self.strides], 1))
        corners = self.table.index_select(1, index.flatten()).view(-1, 8, *places.shape[1:])
        return torch.sum(corners * shares.flatten(0, 2), 1).flatten(0, 1)

    def _entries(self, terms: Tensor) -> Tensor:
        """(2, 2, 2, levels, N) places in the table, from each axis's two (3, 2, levels, N) corners times its stride."""
        time, y, x = terms[:, :, : self.dense]
        dense = time[:, None, None] + y[:, None] + x
        time, y, x = terms[:, :, self.dense :] & (self.table_size - 1)
        return torch.cat([dense, time[:, None, None] ^ y[:, None] ^ x], 3).add_(self.starts)


class Field(nn.Module):
    """The encoding of a clip's points, and a perceptron whose output starts at 0."""

    def __init__(self, size: FieldSize, clip: Shape, further: int, outputs: int, generator: torch.Generator) -> None:
        """The perceptron takes `further` inputs beside the encoding."""
        super().__init__()
        levels = size.cells(clip)
        self.encoding = HashEncoding(levels, size.features, size.table_size, generator)
        widths = [len(levels) * size.features + further, *[size.width] * size.depth, outputs]
        # He's scale, since PyTorch's default would let the signal die away in eight layers.
        self.weights = nn.ParameterList(
            nn.init.kaiming_uniform_(torch.empty(after, before), nonlinearity="relu", generator=generator)
            for before, after in pairwise(widths)
        )
        self.biases = nn.ParameterList(torch.full((width, 1), _FIRST_BIAS) for width in widths[1:])
        nn.init.zeros_(self.biases[-1])
        nn.init.zeros_(self.weights[-1])

    def forward(self, points: Tensor, opened: Tensor, *further: Tensor) -> Tensor:
        """(outputs, N), from (3, N) points and any (C, N) further inputs."""
        features = torch.cat([_FEATURE_GAIN * self.encoding(points, opened), *further])
        for index, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            features = torch.addmm(bias, weight, features.relu_() if index else features)
        return features

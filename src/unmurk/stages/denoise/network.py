"""The network that cleans a fused frame. It can only scale what the frame holds, so it cannot invent detail.

A bank of windowed cosines splits each 8×8 neighbourhood into 96 coefficients. Each has a gain, which starts as a
closed-form shrinkage; a narrow embedding of all 96 and their surroundings learns to correct it.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, pad

from unmurk.analysis.cosines import CELL_VALUES, COEFFICIENTS, LUMA_VALUES, cosine_bank
from unmurk.devices import Device
from unmurk.kernels.compiling import Floats
from unmurk.stages.denoise.cleaning import CONTEXT
from unmurk.stages.denoise.sparse import REACH
from unmurk.stages.learned import Weights

WIDTH = 32  # hidden channels
_KNEE = 2.5  # a coefficient this many times its noise is as likely signal as noise
_PIECE = 640  # columns of a strip at a time, which keeps a layer in a processor's cache
_ROUNDED = 64  # columns: PyTorch compiles and keeps a convolution for each size that it meets
# Luma's bank and chroma's: their coefficients, the values of a cell that they read, and those that they write. Luma's
# reads chroma and chroma's writes luma, since part of luma's noise is the very noise that shows in the chroma.
_BANKS = (
    (slice(4 * LUMA_VALUES), slice(None), slice(LUMA_VALUES)),
    (slice(4 * LUMA_VALUES, None), slice(LUMA_VALUES, None), slice(None)),
)


class Bottleneck(nn.Module):
    """With c a coefficient over 2.5 times its noise, and u = 1 / (1 + c²), which is near 1 for noise and near 0 for
    signal, it removes the share 1.25 · S(5 u − 2.5 + what the embedding adds) − 0.25. So it can undo a blur too."""

    def __init__(self, generator: torch.Generator) -> None:
        super().__init__()

        def drawn(*shape: int) -> nn.Parameter:
            return nn.Parameter(nn.init.kaiming_uniform_(torch.empty(shape), a=5**0.5, generator=generator))

        analysis, synthesis = map(torch.tensor, cosine_bank())
        self.analysis = nn.ParameterList(analysis[made, read].clone() for made, read, _ in _BANKS)
        self.synthesis = nn.ParameterList(
            synthesis[made, written].transpose(0, 1).flip(2, 3).contiguous() for made, _, written in _BANKS
        )
        self.log_knees, self.steepness = nn.Parameter(torch.zeros(COEFFICIENTS)), nn.Parameter(torch.ones(COEFFICIENTS))
        self.encode, self.inform = drawn(WIDTH, COEFFICIENTS, 1, 1), drawn(WIDTH, CONTEXT, 2, 2)
        self.surround, self.decode = drawn(WIDTH, WIDTH, 3, 3), nn.Parameter(torch.zeros(COEFFICIENTS, WIDTH, 1, 1))
        self.encode_bias, self.surround_bias = nn.Parameter(torch.zeros(WIDTH)), nn.Parameter(torch.zeros(WIDTH))
        self.mix, self.mix_bias = drawn(WIDTH, WIDTH, 1, 1), nn.Parameter(torch.zeros(WIDTH))
        self.offset = nn.Parameter(torch.full((COEFFICIENTS,), -2.5))

    @classmethod
    def holding(cls, weights: Weights) -> Bottleneck:
        network = cls(torch.Generator())
        network.load_state_dict({name: torch.tensor(weight) for name, weight in weights.items()})
        return network

    def weights(self) -> Weights:
        return {name: weight.cpu().contiguous().numpy() for name, weight in self.state_dict().items()}

    def forward(self, cells: Tensor, context: Tensor, spectrum: Tensor) -> Tensor:
        """The noise in (N, 24, h, w) cells, `REACH` cells smaller on each side, in the type that they have.

        `context` is (N, 6, h, w), and `spectrum` (N, 96): the standard deviation of each coefficient's noise.
        """

        def convolved(maps: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
            weight = weight.to(maps.dtype, memory_format=torch.channels_last)
            # A dilation means nothing to a 1×1 filter, but gets it PyTorch's fast path.
            return conv2d(
                maps, weight, None if bias is None else bias.to(maps.dtype), dilation=3 - min(2, weight.shape[2])
            )

        inner, core = (..., slice(1, -1), slice(1, -1)), (..., slice(REACH, -REACH), slice(REACH, -REACH))
        knees = (_KNEE * spectrum * self.log_knees.exp()).square()
        # The embedding sees 4 u − 3, which is centred.
        hidden, parts = convolved(context, self.inform, self.encode_bias - 3 * self.encode.sum((1, 2, 3))), []
        for (made, read, _), analysis in zip(_BANKS, self.analysis, strict=True):
            coefficients = convolved(cells[:, read].contiguous(memory_format=torch.channels_last), analysis)
            knee = _along_rows(knees[:, made], coefficients)
            doubt = knee / torch.addcmul(knee, coefficients, coefficients)
            hidden = hidden.add_(convolved(doubt, 4 * self.encode[:, made]))
            parts.append((made, coefficients[inner], doubt[inner]))
        hidden = hidden.relu_()
        hidden = convolved(hidden, self.surround, self.surround_bias).relu_() + hidden[inner]
        hidden = convolved(hidden, self.mix, self.mix_bias).relu_() + hidden
        found = []
        for (made, coefficients, doubt), synthesis in zip(parts, self.synthesis, strict=True):
            steepness = _along_rows(5 * self.steepness[None, made], doubt)
            share = convolved(hidden, self.decode[made], self.offset[made]).addcmul_(doubt, steepness).sigmoid_()
            found.append(convolved(share * coefficients, 1.25 * synthesis))
        found[1][:, :LUMA_VALUES] += found[0]
        return found[1].sub_(cells[core], alpha=0.25)


def _along_rows(values: Tensor, maps: Tensor) -> Tensor:
    """(N, C) values repeated for a row of `maps`. Broadcast from one cell, they would cut every loop that short."""
    return values.to(maps.dtype)[:, None, None].repeat(1, 1, maps.shape[3], 1).permute(0, 3, 1, 2)


class Runner:
    """A `Network`: the bottleneck on a device, for any number of threads."""

    def __init__(self, weights: Weights, trust: float, device: Device) -> None:
        self._trust, self._device = trust, device
        self._network = device.run(lambda: Bottleneck.holding(weights).requires_grad_(False).to(device.place))

    def __call__(self, cells: Floats, context: Floats, spectrum: Floats) -> Floats:
        return self._device.run(self._noise, cells, context, spectrum)

    def _noise(self, cells: Floats, context: Floats, spectrum: Floats) -> Floats:
        (rows, columns), place = (side - 2 * REACH for side in cells.shape[:2]), self._device.place
        found = np.empty((rows, columns, CELL_VALUES), np.float32)
        width, on_device = _PIECE if place.type == "cpu" else 64 * _PIECE, torch.tensor(spectrum[None], device=place)
        for left in range(0, columns, width):
            made = torch.from_numpy(found[:, left : left + width])
            parts = (torch.from_numpy(maps[None, :, left : left + width + 2 * REACH]) for maps in (cells, context))
            padded = (pad(part, (0, 0, 0, -made.shape[1] % _ROUNDED)) for part in parts)
            noise = self._network(
                *(part.to(place, self._device.network_dtype).permute(0, 3, 1, 2) for part in padded), on_device
            )
            made.copy_(noise[0, ..., : made.shape[1]].permute(1, 2, 0).mul_(self._trust))
        return found

"""WaterWave's field, fitted small: it represents a gain and an offset, where the paper's represents the picture."""

import torch
from torch import Tensor

from unmurk.filters import resize
from unmurk.fitting import minimise
from unmurk.motion.warp import sample
from unmurk.runtime import Runtime
from unmurk.steady.field import HashEncoding, Perceptron
from unmurk.steady.losses import wave_losses
from unmurk.steady.shot import Shot

_SHRINK = 3
_CELL_SIDES = (8, 3, 1)  # of the levels, in the shrunk picture's pixels; in time a cell is one frame
_OFFSET_UNIT, _GAIN_UNIT = 0.008, 0.016  # what is left to correct is this small
_TEMPORAL_WEIGHT = 15
_LOSS_SCALE = 3000  # keeps the tables' gradients well above Adam's epsilon


def fit_correction(
    shot: Shot, steadied: Tensor, flicker: Tensor, steps: int, runtime: Runtime
) -> tuple[Tensor, Tensor]:
    """A further gain and offset for (T, 3, h, w) pictures, whose (T - 1, 3, h, w) change `flicker` should go.

    Eq. 14's mask is left out: at this size hardly a pixel is flat, and `flicker` holds no real change already. So is
    annealing, for which there are too few steps.
    """
    height, width = (2 * max(1, round(side / (2 * _SHRINK))) for side in shot.size)
    pictures, flicker, grid, seen = (resize(one, (height, width)) for one in (steadied, flicker, shot.back, shot.seen))
    enhanced = torch.stack([pictures[1:] - flicker, pictures[1:]])
    mean = pictures.mean((0, 2, 3), keepdim=True)
    centred = (pictures - mean) * (_GAIN_UNIT / _OFFSET_UNIT)

    generator = torch.Generator().manual_seed(runtime.seed)
    levels = [(len(shot) - 1, max(1, (height - 1) // side), max(1, (width - 1) // side)) for side in _CELL_SIDES]
    encoding = HashEncoding(levels, 3, 2**19, generator).to(runtime.device)
    network = Perceptron([3 * len(levels), 8, 6], generator).to(runtime.device)

    def field() -> tuple[Tensor, ...]:
        maps: Tensor = network(encoding.on_lattice((len(shot), height, width)))
        return maps.view(2, 3, len(shot), height, width).transpose(1, 2).unbind()

    def loss(_: int) -> Tensor:
        slope, offset = field()
        moved = torch.addcmul(offset, slope, centred)
        fitted = torch.add(enhanced, torch.stack([sample(moved[:-1], grid), moved[1:]]), alpha=_OFFSET_UNIT)
        losses = wave_losses(fitted, enhanced, seen, masked=False)
        return (_TEMPORAL_WEIGHT * losses.temporal + losses.detail + losses.basic) * _LOSS_SCALE

    minimise(loss, [*encoding.parameters(), *network.parameters()], steps=steps, rate=0.1)
    with torch.no_grad():
        slope, offset = field()
    slope = slope * _GAIN_UNIT
    return resize(1 + slope, shot.size), resize(offset * _OFFSET_UNIT - slope * mean, shot.size)

"""What the start leaves: tell the scene's own changes from unsteadiness, and take the latter out."""

import torch
from torch import Tensor

from unmurk.filters import resize, smooth
from unmurk.steady.moments import inside
from unmurk.steady.regression import gain_and_offset
from unmurk.steady.shot import Shot

_MEMORY = 0.9  # short, or a pan would drag the lens's dark corners across the picture
_INVISIBLE = 0.1 / 255
_WIDESPREAD, _UNDONE = 10, 20  # from the median size of each kind of unsteadiness to one that it hardly ever reaches
_ALWAYS_REAL = 0.05


def coarse_change(shot: Shot, clip: Tensor) -> Tensor:
    """The paper's prior: flicker is the part of the change along the motion that is low in spatial frequency."""
    return smooth(shot.change(clip).mul_(shot.seen)).div_(smooth(shot.seen).add_(0.05))


def real_change(change: Tensor, trusted: bool) -> Tensor:
    """The part of a (T - 1, 3, h, w) `coarse_change` that belongs to the scene.

    Unsteadiness is all over the picture, or is undone by the next frame, time after time. A shadow, a caustic or a
    flash is neither, and stands out above the size of both. In a `trusted` clip any strong change is real.
    """
    wide = smooth(change, 3)[..., ::3, ::3]
    limit = _WIDESPREAD * (wide.abs().flatten(1).median(1).values.median() - _INVISIBLE)
    if len(change) > 2:
        undone = smooth((-wide[1:] * wide[:-1]).median(0).values, 3).clamp_min(0).sqrt()
        limit = torch.maximum(limit, _UNDONE * resize(undone, (change.shape[2], change.shape[3])))
    limit = limit.clamp(1e-6, _ALWAYS_REAL if trusted else 1)
    energy = smooth(change.square().mean(1, keepdim=True), 2)
    return change / (limit.square() / energy).square_().square_().add_(1)


def settle(shot: Shot, steadied: Tensor, flicker: Tensor, *, with_gain: bool) -> tuple[Tensor, Tensor]:
    """A further gain and offset for (T, 3, h, w) pictures, whose (T - 1, 3, h, w) change `flicker` should go."""
    total, count = shot.towards_mean(flicker, inside(shot.back), _MEMORY)
    wanted = total / count.add_(1)
    return gain_and_offset(wanted, steadied, count) if with_gain else (wanted.new_ones(()), smooth(wanted))

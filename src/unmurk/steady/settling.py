"""What the start leaves: tell the scene's own changes from unsteadiness, and take the latter out."""

import torch
from torch import Tensor

from unmurk.filters import resize, smooth
from unmurk.motion.warp import inside
from unmurk.steady.regression import gain_and_offset, local_affine
from unmurk.steady.shot import Shot

_MEMORY = 0.92  # short, because small errors add up along the way
_INVISIBLE = 0.1 / 255
_WIDESPREAD, _UNDONE = 10, 15  # from the median size of each kind of unsteadiness to one that it hardly ever reaches
_ALWAYS_REAL = 0.07


def coarse_change(shot: Shot, clip: Tensor) -> Tensor:
    """The paper's prior: flicker is the part of the change along the motion that is low in spatial frequency."""
    return smooth(shot.change(clip).mul_(shot.seen)).div_(smooth(shot.seen).add_(0.05))


def modelled_change(shot: Shot, clip: Tensor) -> Tensor:
    """The same for strong flicker, which hides where the flow failed. A smooth gain and offset are fitted to the
    change, and what does not fit them is taken to flicker as its surroundings do."""
    change = shot.change(clip)
    slope, offset = local_affine(change, clip[1:], shot.seen + 1e-4)
    model = offset.addcmul_(slope, clip[1:])
    missed = change.sub_(model)
    error = smooth(missed.square().mean(1, keepdim=True))
    usual = error[..., ::3, ::3].flatten(1).median(1).values[:, None, None, None]
    weight = shot.seen / (error / (15 * usual + 0.005**2)).square_().add_(1)
    return model.addcdiv_(smooth(missed.mul_(weight)), smooth(weight).add_(0.02))


def real_change(shot: Shot, change: Tensor, scene: Tensor, trusted: bool) -> Tensor:
    """The part of `scene`'s (T - 1, 3, h, w) coarse change that is no unsteadiness.

    Unsteadiness is all over the picture, or is undone by the next frame, time after time. A shadow or a flash is
    neither, and stands out above the size of both. In a `trusted` clip, so does whatever is strong or moves smoothly,
    as caustics do.
    """
    wide = smooth(change, 3)[..., ::3, ::3]
    limit = change.new_zeros(())
    if len(change) > 2:
        sizes = (wide.diff(dim=0) / 3**0.5 if trusted else wide).abs().flatten(1).median(1).values
        # A film transfer repeats most of its frames, and those say nothing.
        widespread = torch.where(sizes >= sizes.quantile(0.8) / 8, sizes, torch.nan).nanmedian()
        undone = smooth((-wide[1:] * wide[:-1]).median(0).values, 3).clamp_min(0).sqrt()
        limit = torch.maximum(_WIDESPREAD * (widespread - _INVISIBLE), _UNDONE * resize(undone, shot.size))
    limit = limit.clamp(1e-6, _ALWAYS_REAL if trusted else 1)
    energy = smooth(change.square().mean(1, keepdim=True), 2)
    real = change / (limit.square() / energy).square_().square_().add_(1)
    return real if trusted else real + _lens_shading(shot, change - real, scene[1:])


def _lens_shading(shot: Shot, change: Tensor, scene: Tensor) -> Tensor:
    """The change that comes of moving through light that is fixed to the camera: dark corners, or a lamp's pool.

    At each place it is in proportion to the picture and to the camera's motion, and is found by least squares.
    """
    small = max(1, shot.size[0] // 6), max(1, shot.size[1] // 6)
    relative = smooth(resize(change, small) / (resize(scene, small).clamp_min(0) + 0.1))
    motion = resize(shot.flow, small).flatten(2).median(2).values
    inverse = torch.linalg.inv(motion.T @ motion + torch.eye(2, device=motion.device))
    explained = motion @ (inverse @ (motion.T @ relative.flatten(1)))
    return resize(explained.view(relative.shape), shot.size) * (scene.clamp_min(0) + 0.1)


def settle(shot: Shot, steadied: Tensor, flicker: Tensor, *, with_gain: bool) -> tuple[Tensor, Tensor]:
    """A further gain and offset for (T, 3, h, w) pictures, whose (T - 1, 3, h, w) change `flicker` should go."""
    total, count = shot.towards_mean(flicker, inside(shot.back), _MEMORY)
    wanted = total / count.add_(1)
    return gain_and_offset(wanted, steadied, count) if with_gain else (wanted.new_ones(()), smooth(wanted))

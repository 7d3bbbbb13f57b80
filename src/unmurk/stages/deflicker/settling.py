"""What the start leaves: tell the scene's own changes from unsteadiness, and take the latter out."""

import numpy as np

from unmurk.filters import floats, inside, median, resize, smooth, weighted_smooth
from unmurk.kernels.compiling import Floats
from unmurk.priors.regression import gain_and_offset, local_affine
from unmurk.stages.deflicker.shot import Shot

_MEMORY = 0.92  # short, because small errors add up along the way
_INVISIBLE = 0.1 / 255
_WIDESPREAD, _UNDONE = 10, 15  # from the median size of each kind of unsteadiness to one that it hardly ever reaches
_ALWAYS_REAL = 0.07


def coarse_change(shot: Shot, clip: Floats) -> Floats:
    """WaterWave's prior: flicker is the part of the change along the motion that is low in spatial frequency."""
    return weighted_smooth(shot.change(clip), shot.seen, prior=0.05)


def modelled_change(shot: Shot, clip: Floats) -> Floats:
    """The same for strong flicker, which hides where the flow failed. A smooth gain and offset are fitted to the
    change, and what does not fit them is taken to flicker as its surroundings do."""
    change = shot.change(clip)
    slope, offset = local_affine(change, clip[1:], shot.seen + 1e-4)
    model = offset + slope * clip[1:]
    missed = change - model
    error = smooth(np.square(missed).mean(1, keepdims=True))
    usual = _medians(error[..., ::3, ::3])[:, None, None, None]
    weight = shot.seen / (1 + np.square(error / (15 * usual + 0.005**2)))
    return model + weighted_smooth(missed, weight, prior=0.02)


def real_change(shot: Shot, change: Floats, scene: Floats, trusted: bool) -> Floats:
    """The part of `scene`'s (T - 1, 3, h, w) coarse change that is no unsteadiness.

    Unsteadiness is all over the picture, or is undone by the next frame, time after time. A shadow or a flash is
    neither, and stands out above the size of both. In a `trusted` clip, so does whatever is strong or moves smoothly,
    as caustics do.
    """
    limit = floats(0)
    if len(change) > 2:
        wide = smooth(change, 3)[..., ::3, ::3]
        sizes = _medians(abs(np.diff(wide, axis=0) / 3**0.5 if trusted else wide))
        # A film transfer repeats most of its frames, and those say nothing.
        widespread = median(sizes[sizes >= np.quantile(sizes, 0.8) / 8])
        reversals = np.sort(np.moveaxis(-wide[1:] * wide[:-1], 0, -1))[..., (len(wide) - 2) // 2]
        undone = np.sqrt(np.maximum(smooth(reversals, 3), 0))
        limit = np.maximum(_WIDESPREAD * (widespread - _INVISIBLE), _UNDONE * resize(undone, shot.size))
    limit = limit.clip(1e-6, _ALWAYS_REAL if trusted else 1)
    energy = smooth(np.square(change).mean(1, keepdims=True), 2)
    real = change / (1 + np.square(np.square(limit**2 / np.maximum(energy, 1e-8))))
    return floats(real if trusted else real + _lens_shading(shot, change - real, scene[1:]))


def _medians(frames: Floats) -> Floats:
    return floats([median(frame) for frame in frames])


def _lens_shading(shot: Shot, change: Floats, scene: Floats) -> Floats:
    """The change that comes of moving through light that is fixed to the camera: dark corners, or a lamp's pool.

    At each place it is in proportion to the picture and to the camera's motion, and is found by least squares.
    """
    small = max(1, shot.size[0] // 6), max(1, shot.size[1] // 6)
    relative = smooth(resize(change, small) / (np.maximum(resize(scene, small), 0) + 0.1))
    motion = np.stack([_medians(axis) for axis in resize(shot.back, small).swapaxes(0, 1)], 1)
    shading = np.einsum("at,t...->a...", np.linalg.solve(motion.T @ motion + np.eye(2), motion.T), relative)
    return resize(np.einsum("ta,a...->t...", motion, floats(shading)), shot.size) * (np.maximum(scene, 0) + 0.1)


def settle(shot: Shot, steadied: Floats, flicker: Floats, *, with_gain: bool) -> tuple[Floats, Floats]:
    """A further gain and offset for (T, 3, h, w) pictures, whose (T - 1, 3, h, w) change `flicker` should go."""
    total, count = shot.towards_mean(flicker, inside(shot.back), _MEMORY)
    count += 1
    total /= count
    return gain_and_offset(total, steadied, count) if with_gain else (floats(1), smooth(total))

"""What the start leaves: tell the scene's own changes from unsteadiness, and take the latter out."""

import numpy as np

from unmurk.filters import floats, inside, median, ramp, resize, smooth, weighted_smooth
from unmurk.kernels.compiling import Floats
from unmurk.priors.regression import local_affine
from unmurk.stages.deflicker.shot import Shot

_INVISIBLE = 0.08 / 255
_FLOW_ERROR, _FASTEST = 0.7 / 255, 0.5  # what a proxy pixel of motion passes off as a change of light, up to this many
_UNDONE = 15  # from the median size of a change that the next frame undoes to one that it hardly ever reaches
_ALWAYS_REAL = 0.07
_STEP = 0.015  # of the contrast: a greater change that the whole frame has kept is a step or a fade


def coarse_change(shot: Shot, clip: Floats) -> Floats:
    """WaterWave's prior: flicker is the part of the change along the motion that is low in spatial frequency."""
    return weighted_smooth(shot.motion.change(clip), shot.seen, prior=0.05)


def modelled_change(shot: Shot, clip: Floats) -> tuple[Floats, Floats]:
    """The same for strong flicker, which hides where the flow failed; and how far each pixel can be followed.

    A smooth gain and offset are fitted to the change, and what does not fit them is taken to flicker as its
    surroundings do. `Shot.seen` is no guide here, since it takes local flicker for something new.
    """
    change, within = shot.motion.change(clip), inside(shot.back)
    midway = clip[1:] - change / 2
    slope, offset = local_affine(change, midway, within + 1e-4, of_light=True)
    model = offset + slope * midway
    missed = change - model
    error = smooth(np.square(missed).mean(1, keepdims=True))
    usual = _medians(error[..., ::3, ::3])[:, None, None, None]
    weight = within / (1 + np.square(error / (15 * usual + 0.005**2)))
    return model + weighted_smooth(missed, weight, prior=0.02), np.sqrt(weight)


def unsteadiness(shot: Shot, change: Floats, widespread: float) -> Floats:
    """The size that flicker may have at each place, from a (T - 1, 3, h, w) coarse change; 0 in a steady shot.

    Flicker is rough in time and all over the picture, where it reaches `widespread` times its median size; or the
    next frame undoes it, time after time. A fade, a dissolve, a shadow or a flash is neither.
    """
    if len(change) <= 2:
        return floats(0)
    wide = smooth(resize(change, (-(-shot.size[0] // 3), -(-shot.size[1] // 3))))
    sizes = _medians(abs(np.diff(wide, axis=0))) / 3**0.5
    # A film transfer repeats most of its frames, and those say nothing.
    rough = median(sizes[sizes >= np.quantile(sizes, 0.8) / 8])
    reversals = np.sort(np.moveaxis(-wide[1:] * wide[:-1], 0, -1))[..., (len(wide) - 2) // 2]
    undone = resize(np.sqrt(np.maximum(smooth(reversals, 3), 0)), shot.size)
    error = _INVISIBLE + _FLOW_ERROR * min(float(abs(shot.back[..., ::3, ::3]).mean()), _FASTEST)
    return floats(np.maximum(widespread * (rough - error), _UNDONE * (undone - error)).clip(0))


def real_change(change: Floats, limit: Floats) -> Floats:
    """The part of a coarse change that stands out above the `unsteadiness`."""
    energy = smooth(np.square(change).mean(1, keepdims=True), 2)
    return floats(change / (1 + np.square(np.square(limit**2 / np.maximum(energy, 1e-8)))))


def trusted_change(shot: Shot, change: Floats, widespread: float) -> Floats:
    """`real_change` for a clip that has no flicker added, in which whatever is strong is real, as caustics are."""
    return real_change(change, np.minimum(unsteadiness(shot, change, widespread), _ALWAYS_REAL))


def local_flicker(shot: Shot, change: Floats, scene: Floats, gain: Floats, limit: Floats) -> Floats:
    """The flicker in the change of a `scene` whose whole-frame flicker a (T, 3, 1, 1) `gain` has taken out."""
    kept = floats([link.contrast for link in shot.links])[..., None, None] + np.diff(np.log(gain), axis=0)
    change = change - ramp(abs(kept).max(1, keepdims=True), _STEP, 2 * _STEP) * _of_whole_frame(change, scene[1:])
    flicker = change - real_change(change, limit)
    return floats(flicker - _lens_shading(shot, flicker, scene[1:]))


def _of_whole_frame(change: Floats, scene: Floats) -> Floats:
    """The part of each change that one gain and offset make."""
    few, level = change[..., ::3, ::3], scene[..., ::3, ::3]
    mean, centre = (one.mean((2, 3), keepdims=True) for one in (few, level))
    slope = (few * (level - centre)).mean((2, 3), keepdims=True) / (level.var((2, 3), keepdims=True) + 1e-5)
    return floats(slope * scene + (mean - slope * centre))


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


def settling(shot: Shot, flicker: Floats, trust: Floats, memory: float) -> tuple[Floats, Floats]:
    """What to add to (T, 3, h, w) pictures whose change `flicker` should go, and on how many frames that rests."""
    total, count = shot.motion.towards_mean(flicker, trust, memory)
    count += 1
    total /= count
    return total, count

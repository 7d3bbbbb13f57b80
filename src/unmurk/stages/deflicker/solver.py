"""From a shot's proxies to the maps that steady it."""

from unmurk.kernels.compiling import Floats
from unmurk.stages.correction import IDENTITY, correct, followed_by
from unmurk.stages.deflicker.settling import coarse_change, modelled_change, real_change, settle
from unmurk.stages.deflicker.shot import Shot
from unmurk.stages.deflicker.start import guided_start, steady_rendering, unguided_start

_GREY = 1 / 255


def unguided(shot: Shot) -> Floats:
    """(T, 3, 4, h, w) maps, where the pictures are all that is known."""
    if len(shot) == 1:
        return IDENTITY[None]
    gain, offset = unguided_start(shot)
    scene = gain * shot.pictures + offset
    change = modelled_change(shot, scene)
    more, added = settle(shot, scene, change - real_change(shot, change, scene, trusted=False), with_gain=True)
    return _maps(shot, IDENTITY, gain * more, offset * more + added)


def guided(shot: Shot) -> Floats:
    """The same, where a source shows how the scene itself changes."""
    if len(shot) == 1:
        return IDENTITY[None]
    scene = steady_rendering(shot)
    gain, offset = guided_start(shot, scene)
    steadied = gain * shot.pictures + offset
    real = real_change(shot, coarse_change(shot, scene), scene, trusted=True)
    _, added = settle(shot, steadied, coarse_change(shot, steadied) - real, with_gain=False)
    return _maps(shot, IDENTITY, gain, offset + added)


def settled(shot: Shot, maps: Floats) -> Floats:
    """Maps that add no flicker themselves, without the coarse unsteadiness that their contrast brings out."""
    if len(shot) == 1:
        return maps
    scene = correct(shot.pictures, maps)
    change = coarse_change(shot, scene)
    return _maps(shot, maps, *settle(shot, scene, change - real_change(shot, change, scene, True), with_gain=False))


def _maps(shot: Shot, start: Floats, gain: Floats, offset: Floats) -> Floats:
    if all(abs(picture - picture[1]).max() < _GREY for picture in shot.pictures):
        # Three fitted channels never agree exactly.
        gain, offset = (one.mean(1, keepdims=True) if one.ndim else one for one in (gain, offset))
    return followed_by(start, gain, offset)

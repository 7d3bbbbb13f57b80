"""From a shot's proxies to the plans that steady its frames."""

from collections.abc import Sequence

from unmurk.filters import inside, smooth
from unmurk.kernels.compiling import Floats
from unmurk.priors.regression import gain_and_offset
from unmurk.stages.correction import IDENTITY, followed_by
from unmurk.stages.deflicker.bands import without_bands
from unmurk.stages.deflicker.blanks import lit_runs
from unmurk.stages.deflicker.lights import find_lights
from unmurk.stages.deflicker.plan import Borrowing, Plan
from unmurk.stages.deflicker.settling import (
    coarse_change,
    local_flicker,
    modelled_change,
    settling,
    trusted_change,
    unsteadiness,
)
from unmurk.stages.deflicker.shot import Shot
from unmurk.stages.deflicker.start import guided_start, steady_rendering, unguided_start

_GREY = 1 / 255
_MEMORY, _UNGUIDED_MEMORY, _FLUTTER_MEMORY = 0.92, 0.94, 0.7  # short, because small errors add up along the way
_UNGUIDED, _GUIDED, _FLUTTER = 12, 30, 300  # see `unsteadiness`


def unguided(shot: Shot, neighbours: Sequence[int]) -> list[Plan]:
    """Where the pictures are all that is known. A small light may borrow from frames at the offsets `neighbours`."""
    plans = [Plan(IDENTITY)] * len(shot)
    for places in lit_runs(shot):
        for place, plan in zip(places, _unguided(shot.only(places), neighbours), strict=True):
            plans[place] = plan
    return plans


def _unguided(shot: Shot, neighbours: Sequence[int]) -> list[Plan]:
    shot, bands = without_bands(shot)
    gain, offset = unguided_start(shot)
    scene, borrowings = gain * shot.pictures + offset, [Borrowing({}, {})] * len(shot)
    if lights := find_lights(shot, scene):
        borrowings = [lights.borrowing(scene, t, neighbours) for t in range(len(shot))]
        scene, offset = scene + lights.signal * lights.weight, offset + lights.signal * lights.glow
    change, trust = modelled_change(shot, scene)
    if (limit := unsteadiness(shot, change, _UNGUIDED)).any():
        wanted, count = settling(shot, local_flicker(shot, change, scene, gain, limit), trust, _UNGUIDED_MEMORY)
        more, added = gain_and_offset(wanted, scene, count)
        gain, offset = gain * more, offset * more + added
    return list(map(Plan, _maps(shot, gain, offset), bands, borrowings, strict=True))


def guided(shot: Shot) -> list[Plan]:
    """The same, where a source shows how the scene itself changes."""
    if len(shot) == 1:
        return [Plan(IDENTITY)]
    scene = steady_rendering(shot)
    gain, offset = guided_start(shot, scene)
    steadied = gain * shot.pictures + offset
    change = coarse_change(shot, scene)
    real = trusted_change(shot, change, _GUIDED)
    offset += _offset(shot, coarse_change(shot, steadied) - real, _MEMORY)
    # The source's own flutter, which the processing has strengthened, is only calmed: briefly and in brightness alone,
    # or moving things would take on the colours around them.
    flutter = (real - trusted_change(shot, change, _FLUTTER)).mean(1, keepdims=True)
    return list(map(Plan, _maps(shot, gain, offset + _offset(shot, flutter, _FLUTTER_MEMORY))))


def _offset(shot: Shot, flicker: Floats, memory: float) -> Floats:
    return smooth(settling(shot, flicker, inside(shot.back), memory)[0])


def _maps(shot: Shot, gain: Floats, offset: Floats) -> list[Floats]:
    if all(abs(picture - picture[1]).max() < _GREY for picture in shot.pictures):
        # Three fitted channels never agree exactly.
        gain, offset = (one.mean(1, keepdims=True) for one in (gain, offset))
    return [followed_by(IDENTITY, *pair) for pair in zip(gain, offset, strict=True)]

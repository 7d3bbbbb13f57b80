"""The built-in enhancer's stages, which end with each frame's `Correction`.

Every few frames one is surveyed. Those surveys are pooled over several seconds, but only as far as the light on the
things that the flow tracks is the same: a plunge changes that light, and a fish that crosses the picture does not.
"""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace

import numpy as np

from unmurk.analysis.frame import Link, Scene, light_levels
from unmurk.analysis.light import anchored, brief_frames, lasting
from unmurk.filters import floats, median, resize, resize_flow, size_of, warp
from unmurk.kernels.compiling import Floats
from unmurk.stage import Item, Stage, Window
from unmurk.stages.correction import Correction
from unmurk.stages.water.distance import confidence
from unmurk.stages.water.lamp import Lamp
from unmurk.stages.water.maps import adapted_maps, fixed_maps
from unmurk.stages.water.pooling import geometric_median, typical_look
from unmurk.stages.water.survey import Estimate, sample_of, survey

_EVERY = 8  # frames between surveys
_POOLED_BEFORE, _POOLED_AFTER = 96, 48  # frames
_MEMORY = 240  # frames after which a lasting loss of light has been adapted to
_DIMMEST = 0.3  # of the remembered light: a scene that is dimmer still is surveyed as the dark scene that it is
_SAME_LIGHT = 0.08  # in the logarithm of any channel
_SAME_VIEW = 0.2  # of the picture's side


def planning(rate: float, look_ahead: int, fixed_look: Floats | None) -> list[Stage]:
    """They hold a frame back by no more than `look_ahead` frames."""
    hop = _EVERY if look_ahead >= 6 * _EVERY else 1  # whole groups of frames are cheaper
    brief = brief_frames(rate)
    exposure = _EvenExposure(brief, hop, min(2 * brief, look_ahead // 3 if hop > 1 else look_ahead))
    if fixed_look is not None:
        return [exposure, _HoldLook(fixed_look)]
    left = look_ahead - exposure.look_ahead - 4 * (hop - 1)
    blend = _Blend(hop, 1 if hop > 1 else min(left, _EVERY))
    return [exposure, _Survey(hop), _Pool(hop, min(_POOLED_AFTER, left - blend.look_ahead)), blend]


@dataclass(frozen=True)
class _Exposure:
    gain: Floats  # (3, 1, 1): takes passing changes of exposure and white balance out

    def applied(self, maps: Floats) -> Correction:
        maps[:, :3] *= self.gain
        return Correction(maps)


@dataclass(frozen=True)
class _Surveyed:
    estimate: Estimate  # of the sample
    sample: Floats  # (3, h, w), as it would be in the brightest light that is remembered
    light: float  # the frame's share of that light
    evidence: Floats  # see `Depth.evidence`
    shift: Floats  # (2,): the camera's motion back to the survey before, x then y, in the picture's sides


def _evened(item: Item) -> Floats:
    return floats(item[Scene].picture * item[_Exposure].gain)


def _lasting_levels(items: Sequence[Item]) -> Floats:
    """(T, 3): the log light along the motion, without its passing changes."""
    return floats(light_levels(items) + np.log(np.concatenate([item[_Exposure].gain for item in items])).reshape(-1, 3))


def _likeness(change: Floats) -> Floats:
    """Weights in (0, 1] for (N, 3) changes of log light."""
    return floats(np.exp(-np.minimum((abs(change).max(1) / _SAME_LIGHT) ** 2, 30)))


class _ByShot(Stage):
    def __call__(self, window: Window) -> list[Item]:
        return [item for shot in window.shots() for item in self.within(shot)]

    def within(self, shot: Window) -> list[Item]:
        raise NotImplementedError


class _EvenExposure(_ByShot):
    def __init__(self, brief: int, hop: int, look_ahead: int) -> None:
        self._brief, self.hop, self.history, self.look_ahead = brief, hop, 5 * brief, look_ahead

    def within(self, shot: Window) -> list[Item]:
        levels = light_levels(shot.items)
        gains = floats(np.exp(lasting(levels, self._brief) - levels))[len(shot.before) :, :, None, None]
        return [item.noting(_Exposure(gain)) for item, gain in zip(shot.own, gains, strict=False)]


@dataclass(frozen=True)
class _HoldLook(Stage):
    look: Floats

    def each(self, item: Item) -> Item:
        return item.noting(item[_Exposure].applied(fixed_maps(self.look, _evened(item))))


class _Survey(_ByShot):
    history = _MEMORY

    def __init__(self, hop: int) -> None:
        self.hop = hop

    def within(self, shot: Window) -> list[Item]:
        items = shot.items
        return [
            item.noting(_surveyed(items[max(0, end - _MEMORY) : end])) if end == 1 or not item.number % _EVERY else item
            for end, item in enumerate(shot.own, len(shot.before) + 1)
        ]


def _surveyed(past: Sequence[Item]) -> _Surveyed:
    """Of the last of a shot's frames."""
    item, light, recent = past[-1], _share_of_light(past), past[-_EVERY - 1 :]
    sample, earlier = (sample_of(one[Scene], one[_Exposure].gain / light) for one in (item, recent[0]))
    estimate, depth = survey(sample, item[Scene].usable)
    track = np.zeros((3, *size_of(item[Scene].picture)), np.float32)  # the flow so far, and whether it was lost
    for link in (one[Link] for one in reversed(recent[1:])):
        track += warp(np.concatenate([link.flow, 1 - link.seen]), track[:2])
    size = size_of(sample)
    flow, seen = resize_flow(track[:2], size), resize(np.maximum(1 - track[2] / 2, 0), size)
    shift = floats([median(axis) / side for axis, side in zip(flow, size[::-1], strict=True)])
    return _Surveyed(estimate, sample, light, depth.evidence(sample, earlier, flow, seen), shift)


def _share_of_light(past: Sequence[Item]) -> float:
    """The last frame's lasting light, where 1 is the brightest that is remembered."""
    few = past[::-_EVERY]
    moved = _lasting_levels(past)[::-_EVERY].mean(1)
    shown = floats([item[Scene].level + np.log(item[_Exposure].gain.mean()) for item in few])
    age = np.arange(len(few)) * _EVERY / _MEMORY
    return max(_DIMMEST, float(np.exp((anchored(moved[0] - moved, shown[0] - shown) * (1 - age**4)).min())))


class _Pool(_ByShot):
    """Notes an `Estimate` on each frame that was surveyed."""

    history = _POOLED_BEFORE

    def __init__(self, hop: int, look_ahead: int) -> None:
        self.hop, self.look_ahead = hop, look_ahead

    def within(self, shot: Window) -> list[Item]:
        return [item.noting(_pooled(shot.items, item)) if item.get(_Surveyed) else item for item in shot.own]


def _pooled(items: Sequence[Item], item: Item) -> Estimate:
    places = [place for place, one in enumerate(items) if one.get(_Surveyed)]
    surveys, own = [items[place][_Surveyed] for place in places], item[_Surveyed]
    later = floats([items[place].number - item.number for place in places])
    here = int(abs(later).argmin())
    moved = _lasting_levels(items)[places] - np.log([[one.light] for one in surveys])
    shown = np.log([one.sample.mean((1, 2)) + 0.004 for one in surveys])
    # Surveys fade in and out at the ends, or each would move the median by a step.
    weights = _likeness(anchored(moved - moved[here], shown - shown[here]))
    weights *= (np.minimum(_POOLED_BEFORE + later, _POOLED_AFTER - later) / _EVERY + 1).clip(0, 3)

    estimates = [one.estimate for one in surveys]
    look = typical_look([one.look for one in estimates], weights, own.sample)
    lamp = Lamp(*geometric_median(floats([astuple(one.lamp) for one in estimates]), weights))
    distance = _distance_along_motion(surveys, here, weights)
    sure = confidence(np.stack([one.evidence for one in surveys]), weights)
    # The veil dims with the light, and the result stays as much dimmer as the scene is.
    look[:, 3] *= own.light
    distance[1:] *= own.light
    return Estimate(replace(lamp, level=lamp.level * own.light), look, distance, sure)


def _distance_along_motion(surveys: Sequence[_Surveyed], here: int, weights: Floats) -> Floats:
    """The median of the surveys' distance maps, each moved to where the camera points in the `here`th."""
    maps, path = np.stack([one.estimate.distance for one in surveys]), np.cumsum([one.shift for one in surveys], 0)
    path -= path[here]
    flows = -(path * size_of(maps)[::-1])[..., None, None] * np.ones(size_of(maps), np.float32)
    return geometric_median(warp(maps, flows), weights * np.exp(-(path**2).sum(1) / _SAME_VIEW**2))


class _Blend(_ByShot):
    """Goes from one pooled estimate to the next with time, or at once with the light."""

    history = 2 * _EVERY

    def __init__(self, hop: int, look_ahead: int) -> None:
        self.hop, self.look_ahead = hop, look_ahead
        self._lag = _EVERY + 1 - hop - look_ahead  # where the next estimate is out of sight, it runs behind

    def within(self, shot: Window) -> list[Item]:
        items, results = shot.items, []
        places = np.array([place for place, one in enumerate(items) if one.get(Estimate)])
        estimates, levels = [items[place][Estimate] for place in places], _lasting_levels(items)
        looks, distances = np.stack([one.look for one in estimates]), np.stack([one.distance for one in estimates])
        scalars = floats([(*astuple(one.lamp), one.confidence) for one in estimates])
        for place, item in enumerate(shot.own, len(shot.before)):
            weights = np.maximum(1 - abs(places - place + self._lag) / _EVERY, 1e-4)
            weights *= _likeness(levels[places] - levels[place])
            weights = floats(weights / weights.sum())
            look, distance = (np.einsum("n,n...->...", weights, one) for one in (looks, distances))
            *lamp, sure = weights @ scalars
            maps = adapted_maps(Estimate(Lamp(*lamp), look, distance, sure), _evened(item))
            results.append(item.noting(item[_Exposure].applied(maps)))
        return results

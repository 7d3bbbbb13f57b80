"""Plan each frame's look before its pixels are touched, so that the denoiser knows the gain that will follow it."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from unmurk.analysis.frame import Link, Scene
from unmurk.analysis.light import anchored, brief_frames, lasting
from unmurk.analysis.noise import HELD, PIXELS, NoiseProfile, dithered
from unmurk.filters import floats, size_of, smooth, warp
from unmurk.kernels.compiling import Floats
from unmurk.stage import Item, Scope, Stage, Window
from unmurk.stages.denoise.conditions import Light, conditions
from unmurk.stages.tone.exposure import Statistics, choose_looks
from unmurk.stages.tone.illumination import Illumination, sliced
from unmurk.stages.tone.look import Look

_SAMPLE_EVERY, _HOP = 4, 8  # frames between samples, and that are planned at once
_SUDDEN = 0.15  # a step of log light after which the samples around a frame no longer speak for it
_MEMORY, _FORESIGHT = 120, 90  # frames either side that the exposure looks at
_MAP_FRAMES = 8  # the standard deviation of the mean that steadies the illumination map
_SEEN_CHANGE = 0.35  # the share of a change in log light that reaches the result
_DIMMEST, _BRIGHTEST = 0.7, 1.35  # of the usual exposure: before a lamp comes on, and in a flash
_MID_TONES = (0.1, 0.7)
_NEARLY_BLACK, _MOST_BELIEVED = floats([0.015]), 0.72


@dataclass(frozen=True)
class _Sample:
    illumination: Illumination
    statistics: Statistics


@dataclass(frozen=True)
class SampleLight(Stage):
    shadows: float
    size: tuple[int, int]  # of the frames

    def each(self, item: Item) -> Item:
        scene, link = item[Scene], item.get(Link)
        if item.number % _SAMPLE_EVERY and link and abs(link.light.mean()) < _SUDDEN:
            return item
        # A small frame is shrunk too little to average its noise away, and that would pass for its darkest part.
        passes = 2 * scene.picture.shape[1] // self.size[0]
        picture, usable = smooth(scene.picture, passes) if passes else scene.picture, scene.usable[0]
        illumination = Illumination.of(picture, usable, self.shadows)
        return item.noting(
            _Sample(
                illumination,
                Statistics.of(picture[:, usable > 0], np.exp(sliced(illumination.log_gain, picture))[usable > 0]),
            )
        )


class PlanDenoising(Stage):
    """Notes each frame's `Conditions`."""

    history = _MEMORY

    def __init__(self, scope: Scope, look_ahead: int) -> None:
        self.hop = min(_HOP, max(1, look_ahead - 1))
        self._rate, self.look_ahead = scope.rate, min(_FORESIGHT, look_ahead + 1 - self.hop)

    def __call__(self, window: Window) -> list[Item]:
        return [item for shot in window.shots() for item in self._planned(shot, Light.of(shot, self._rate))]

    def _planned(self, shot: Window, light: Light) -> list[Item]:
        return list(map(Item.noting, shot.own, conditions(shot, light), strict=True))


class PlanBrightening(PlanDenoising):
    """Notes each frame's `Look` too.

    What is in view changes the exposure only slowly, so nothing pumps when something bright enters. The light changes
    it at once, but not fully, so a lamp is seen to come on.
    """

    def __init__(self, scope: Scope, look_ahead: int, stops: float, quiet: float) -> None:
        """A frame is `noisy` if its brightened noise would have a standard deviation of `quiet`."""
        super().__init__(scope, look_ahead)
        self._stops, self._quiet = stops, quiet

    def _planned(self, shot: Window, light: Light) -> list[Item]:
        items, own = shot.items, np.arange(len(shot.own)) + len(shot.before)
        sampled = np.flatnonzero([item.get(_Sample) is not None for item in items])
        samples, apart = [items[index][_Sample] for index in sampled], sampled - own[:, None]
        level = lasting(floats([[item[Scene].level] for item in items]), brief_frames(self._rate))[:, 0]
        steady, passing, flash = (
            one.mean(1) for one in (light.lasting, light.measured - light.lasting, light.shown - light.lasting)
        )
        # (own, sampled): by how much each sample's lasting light exceeds each frame's.
        brighter = anchored(steady[sampled] - steady[own, None], level[sampled] - level[own, None])
        near = np.square(
            1 - np.square(apart / np.where(apart < 0, _MEMORY + 1, max(1, self.look_ahead) + 1)).clip(max=1)
        )
        weight = _shares(near * np.exp(-np.square(flash[sampled] - flash[own, None]) / 0.1) + 1e-9)
        relit = floats(weight * np.exp(flash[own, None] - brighter - passing[sampled]))
        columns = zip(*(vars(sample.statistics).values() for sample in samples), strict=True)
        statistics = Statistics(*(np.minimum(np.einsum("ts,sn->tn", relit, column), 1) for column in columns))
        brightest = (brighter * np.minimum(4 * near, 1)).max(1).clip(0)
        seen = np.exp(_SEEN_CHANGE * (flash[own] - brightest)).clip(_DIMMEST, _BRIGHTEST)[:, None]
        alike = np.square(apart / _MAP_FRAMES) / 2 + np.square((brighter + flash[sampled] - flash[own, None]) / _SUDDEN)
        local = _steadied_maps(items, own, sampled, _shares(np.exp(alike.min(1, keepdims=True) - alike)))
        looks, found = choose_looks(statistics, local, floats(seen), self._stops), conditions(shot, light)
        middle = len(looks) // 2
        gain, noisy = (
            _gain(looks[middle], shot.own[middle][Scene].picture),
            visible_noise(looks[middle], found[0].noise) >= self._quiet,
        )
        # Undithered, a level or two of colour in the black is the edge of a codec's step, which rings a lamp's pool.
        believed = _MOST_BELIEVED * min(1, 2 * dithered(found[0].noise.at(_NEARLY_BLACK)[PIXELS]).item())
        return [
            item.noting(replace(look, believed=believed), replace(one, gain=gain, noisy=noisy))
            for item, look, one in zip(shot.own, looks, found, strict=True)
        ]


def visible_noise(look: Look, noise: NoiseProfile) -> float:
    """The standard deviation that luma's noise would have in the brightened mid-tones."""
    levels = np.square(np.linspace(0, 1, 100, dtype=np.float32))
    shown = look.curve(levels)
    slopes, middle = np.diff(shown) / np.diff(levels), np.diff(shown.clip(*_MID_TONES))
    return float(np.sqrt(((noise.at(levels[1:])[PIXELS] + HELD) * slopes**2 * middle).sum() / (middle.sum() + 1e-9)))


def _gain(look: Look, picture: Floats) -> Floats:
    """(h, w): about what a look multiplies each place of a proxy by."""
    light = picture.max(0).clip(0.02, 1)
    return smooth(look.curve(np.minimum(light * sliced(look.local, picture), 1)) / light, 2, 2)


def _shares(weights: Floats) -> Floats:
    return floats(weights / weights.sum(1, keepdims=True))


def _steadied_maps(
    items: list[Item], own: NDArray[np.intp], sampled: NDArray[np.intp], weights: Floats
) -> list[Illumination]:
    """For each of the own frames, the weighted mean of the samples' maps, along the camera's motion."""
    used = np.flatnonzero(weights.max(0) > 1e-3)
    found = (items[index][_Sample].illumination for index in sampled[used])
    grids = np.stack([np.moveaxis(np.dstack([one.log_gain, one.well_lit]), -1, 0) for one in found])
    first, last = min(sampled[used[0]], own[0]), max(sampled[used[-1]], own[-1])
    scale = np.divide(size_of(grids), size_of(items[0][Scene].picture))[::-1]
    steps = [item[Link].flow[:, ::4, ::4].mean((1, 2)) * scale for item in items[first + 1 : last + 1]]
    places = np.cumulative_sum(floats(steps).reshape(-1, 2), axis=0, include_initial=True)
    maps = []
    for index, shares in zip(own, weights[:, used], strict=True):
        flows = np.broadcast_to(
            (places[index - first] - places[sampled[used] - first])[..., None, None], (len(used), 2, *size_of(grids))
        )
        maps.append(np.einsum("s,skyx->yxk", shares / shares.sum(), warp(grids, flows)))
    return [Illumination(both[..., :-1], both[..., -1]) for both in maps]

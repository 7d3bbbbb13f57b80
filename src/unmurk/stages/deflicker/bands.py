"""Bands of mains and dimmer flicker under a rolling shutter: level ones, or upright ones from a turned phone."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from unmurk.filters import floats, inside, median, resize, size_of, warp
from unmurk.frames import Frame
from unmurk.kernels.compiling import Floats
from unmurk.stage import Item, Stage
from unmurk.stages.deflicker.motion import Motion
from unmurk.stages.deflicker.shot import Shot
from unmurk.stages.deflicker.waves import Complex, Wave, drawn, erratic_waves, fit, standing_harmonics, steady_waves

_LENGTH, _STRIPS = 360, 16  # samples along a profile, which is nine to the finest band, and profiles side by side
_SAMPLED = 128  # lines that are read across all the strips
_CELLS = 12  # along a profile, each with amplitudes of its own
_FEWEST_FRAMES, _FEWEST_SAMPLES = 12, 32  # in fewer, no peak can stand out
_GAMMA = 2.2
_TOE = 0.004  # one 8-bit level, which keeps logarithms finite in the black
_OWN_MOTION = 0.25  # bands keep this share of their change's power when it is taken along the scene's motion
_EXPLAINED = 0.7  # the share of their power that lies where they are stronger than all other change

type _Fitted = dict[Wave, Complex]  # each wave's amplitudes


@dataclass(frozen=True)
class Profiles:
    """A frame's log R'G'B' in strips, as (3, strips, length)."""

    down: Floats
    across: Floats


class MeasureProfiles(Stage):
    reads_pixels = True

    def each(self, item: Item) -> Item:
        height, width = item.frame.size
        rows, columns = (np.s_[:: max(1, side // _SAMPLED)] for side in (height, width))
        down = _thinned(item.frame, np.s_[:], columns).rgb((min(height, _LENGTH), min(width, _STRIPS))).mT
        across = _thinned(item.frame, rows, np.s_[:]).rgb((min(height, _STRIPS), min(width, _LENGTH)))
        return item.noting(Profiles(*(floats(np.log(np.maximum(one, 0) + _TOE)) for one in (down, across))))


def _thinned(frame: Frame, rows: slice, columns: slice) -> Frame:
    return replace(
        frame, stored_luma=frame.stored_luma[:, rows, columns], stored_chroma=frame.stored_chroma[:, rows, columns]
    )


def without_bands(shot: Shot) -> tuple[Shot, list[dict[bool, Floats]]]:
    """The shot with its bands gone, and for each frame the log gains that do it: see `Plan.bands`."""
    gains: list[dict[bool, Floats]] = [{} for _ in shot.items]
    for upright in False, True:
        logs = [item[Profiles].across if upright else item[Profiles].down for item in shot.items]
        if len(logs) < _FEWEST_FRAMES or logs[0].shape[2] < _FEWEST_SAMPLES:
            continue
        direction = _Direction(shot, np.stack(logs), upright)
        for search in _Direction.rolling, _Direction.erratic:
            if (waves := search(direction)) and (found := direction.removal(waves)):
                shot, direction = found.shot, _Direction(found.shot, found.logs, upright)
                for own, gain in zip(gains, found.gains, strict=True):
                    own[upright] = own.get(upright, 0) + gain
    return shot, gains


class _Removal(NamedTuple):
    shot: Shot
    logs: Floats
    gains: Floats


@dataclass(frozen=True)
class _Direction:
    """The work in one direction, on arrays that are turned so that their last axis crosses the bands."""

    shot: Shot
    logs: Floats  # (T, 3, strips, length)
    upright: bool

    @cached_property
    def changes(self) -> Floats:
        """Of green from frame to frame, as (strips, T - 1, length) in fewer strips."""
        strips, length = size_of(self.logs)
        return np.diff(resize(self.logs[:, 1], (-(-strips // 4), length)), axis=0).swapaxes(0, 1)

    def rolling(self) -> list[Wave]:
        """Slow bands hide among the camera's own moves, so they are sought along those too."""
        if waves := steady_waves(self.changes):
            return waves
        whole = self.logs[:, 1:2].mean(2, keepdims=True)
        camera = np.median(self.shot.back[..., ::4, ::4], (2, 3), keepdims=True)
        motion = self._motion(camera / floats(self.shot.size[::-1])[:, None, None], size_of(whole))
        return steady_waves((whole[1:] - warp(whole[:-1], motion))[None, :, 0, 0])

    def erratic(self) -> list[Wave]:
        return erratic_waves(self.changes)

    def removal(self, waves: list[Wave]) -> _Removal | None:
        """Flow follows bands, so they are first fitted without it, and again along the motion of what that leaves."""
        rough = self._bands(self._fitted(waves, np.zeros_like(self.shot.back), sweeps=1))
        clear = self.shot.showing(self._divided(rough))
        flows = clear.back
        fitted = dict(pair for pair in self._fitted(waves, flows, sweeps=2).items() if self._rolls(*pair, flows))
        if not fitted or not self._explains(fitted, flows):
            return None
        fitted |= standing_harmonics(*next(iter(fitted.items())), self.logs - self._bands(fitted))
        bands, gains = self._bands(fitted), -self._turned(self._bands(fitted, sharpened=True))
        return _Removal(self.shot.showing(self._divided(bands), flows), self.logs - bands, gains)

    def _explains(self, fitted: _Fitted, flows: Floats) -> bool:
        """Whether, in most frames, bands are most of the change where they are: not so for what the flow lost."""
        pictures, lag = self._divided(self._bands(fitted)), min(round(next(iter(fitted)).slowness), len(flows) // 4)
        given, left = (Motion(flows).change(one[:, 1:2]) * inside(flows) for one in (self.shot.pictures, pictures))
        size = self.logs.shape[2], self._turned(given).shape[3]
        sums = (np.cumulative_sum(resize(self._turned(one), size), axis=0) for one in (given - left, left))
        taken, left = (np.square(one[lag:] - one[:-lag]) for one in sums)
        shares = (taken * (left < taken)).sum((1, 2, 3)) / (taken.sum((1, 2, 3)) + 1e-12)
        return bool(np.quantile(shares, 0.25) > _EXPLAINED)

    def _turned(self, image: Floats) -> Floats:
        return image if self.upright else image.mT

    def _motion(self, flows: Floats, size: tuple[int, int]) -> Floats:
        """Turned, in pixels of `size`."""
        turned = self._turned(flows if self.upright else flows[:, ::-1])
        return resize(turned, size) * floats(np.divide(size, size_of(turned))[::-1])[:, None, None]

    def _fitted(self, waves: list[Wave], flows: Floats, sweeps: int) -> _Fitted:
        size, cells = size_of(self.logs), (self.logs.shape[2], _CELLS)
        motion = self._motion(flows, size)
        left, shift = self.logs[1:] - warp(self.logs[:-1], motion), resize(motion[:, :1], cells) / size[1]
        usable = resize(self._turned(self.shot.usable[1:]), cells) * resize(inside(motion), cells) ** 4
        weight, fitted = usable * resize(np.exp(2 * self.logs[1:, 1:2]), cells), {}
        parts: dict[Wave, Floats] = {}
        for _ in range(1 + sweeps):
            for wave in waves:
                left += parts.get(wave, 0)
                fitted[wave], parts[wave] = fit(wave, left, weight, shift)
                left -= parts[wave]
            # What moves by itself counts for little.
            error = resize(np.square(left[:, 1:2]), cells)
            weight = usable / (1 + error / (4 * median(error) + 1e-6))
        return fitted

    def _rolls(self, wave: Wave, amplitude: Complex, flows: Floats) -> bool:
        """Whether it moves over the scene, and is not a fence or a blind that moves with it."""
        shift = self._motion(flows, size_of(amplitude))[:, 0] / _CELLS
        where = abs(amplitude[1:, 1]) ** 2
        moved, still = ((abs(wave.change(one)) ** 2 * where).sum() for one in (shift, shift * 0))
        return bool(moved > _OWN_MOTION * still)

    def _bands(self, fitted: _Fitted, *, sharpened: bool = False) -> Floats:
        """In the profiles' shape. `sharpened` makes up for what their averaging and the enlargement will lose."""
        length = self.logs.shape[3]
        lost = 3 if sharpened and length == _LENGTH else 0
        waves = (drawn(wave, one / float(np.sinc(wave.bands / length)) ** lost, length) for wave, one in fitted.items())
        # The eye sees a lamp's mean light, which is above the mean of its logarithm by γ / 2 of the variance.
        variance = floats(sum(abs(one * wave.turns[:, None, None, None]) ** 2 / 2 for wave, one in fitted.items()))
        return floats(sum(waves) - resize(variance, size_of(self.logs)) * _GAMMA / 2)

    def _divided(self, bands: Floats) -> Floats:
        return self.shot.pictures / resize(self._turned(np.exp(bands)), self.shot.size)

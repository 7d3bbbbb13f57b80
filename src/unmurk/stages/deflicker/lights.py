"""Small lights that flicker fast: bulbs, signs and screens.

A smooth offset steadies the glow. It cannot steady a bulb that is smaller than the proxy's pixels, or is off, so there
a frame is mixed with its neighbours, in the shares that show the lamp at its mean.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from unmurk.filters import Size, floats, inside, median, ramp, resize, resize_flow, smooth, warp, weighted_smooth
from unmurk.kernels.compiling import Floats
from unmurk.stages.deflicker.motion import Motion
from unmurk.stages.deflicker.plan import Borrowing
from unmurk.stages.deflicker.shot import Shot

_FAINTEST = 0.008  # a change of two 8-bit levels in a proxy's pixel,
_STANDS_OUT = 6  # and this many times the frame's median change
_ONE_WAY = 0.75  # light changes a neighbourhood one way, where motion brightens one side and darkens the other
_SAME_PATTERN = 0.85  # the correlation of a change with the one that it undoes
_FAST = 6.0  # reversals a second. An indicator makes three or four, and the slowest beat of the mains eight.
_MEMORY = 0.6  # seconds
_FINE = 2 / 255  # flicker of this size that a smooth offset misses is worth borrowing for
_FEWEST_FRAMES = 8


@dataclass(frozen=True)
class Lights:
    """Each place follows the signal of the nearest light, by a weight of its own. What moves past does not."""

    shot: Shot
    motion: Motion
    signal: Floats  # (T, 1, h, w): what would take that light to its running mean
    weight: Floats  # (T, 3, h, w)
    size: Floats  # (T, 1, h, w): the signal's usual change

    @cached_property
    def glow(self) -> Floats:
        """The part of `weight` that is wider than a bulb."""
        planes = self.weight.reshape(-1, *self.shot.size)
        return smooth(floats([cv2.medianBlur(plane, 5) for plane in planes])).reshape(self.weight.shape)

    def borrowing(self, scene: Floats, t: int, neighbours: Sequence[int]) -> Borrowing:
        """For frame `t`: the least shares of its neighbours that bring the signal to its mean, where `glow` fails."""
        fine = ramp(abs(self.weight[t] - self.glow[t]).max(0) * self.size[t, 0], _FINE, 2 * _FINE)
        numbers = [item.number for item in self.shot.items]
        near = [n for n in neighbours if 0 <= t + n < len(numbers) and numbers[t + n] == numbers[t] + n]
        if not (near and fine.any()):
            return Borrowing({}, {})
        flows, signal = np.stack([self.motion.flow(t, t + n) for n in near]), self.signal[t]
        steps = signal - warp(self.signal[np.add(t, near)], flows)
        # Where something else changes, such as a passer-by, a neighbour would leave a ghost.
        expected, seen = steps * self.weight[t], warp(scene[np.add(t, near)], flows) - scene[t]
        pull = np.maximum(steps * signal, 0) * inside(flows)
        shares = pull * signal / np.where((reached := (pull * steps).sum(0)) == 0, 1, reached)
        shares /= np.maximum(shares.sum(0), 1)
        shares *= _agreement(seen - expected, expected, 2) * np.minimum(4 * smooth(fine, 2), 1)
        return Borrowing(dict(zip(near, floats(shares[:, 0]), strict=True)), dict(zip(near, flows, strict=True)))


def find_lights(shot: Shot, scene: Floats) -> Lights | None:
    """In (T, 3, h, w) pictures whose whole-frame flicker is gone."""
    if len(shot) < _FEWEST_FRAMES:
        return None
    back, grey = _surroundings_flow(shot), scene.mean(1, keepdims=True)
    change = _change(grey, back)
    # The mains beat with the frames, so a light is as fast by the frame at any rate of playing.
    rate = min(max(shot.rate, 24), 60)
    memory, fast = 1 - 1 / (_MEMORY * rate), _FAST / rate
    reversals = _reversals(change, back)
    # Two rough looks, which are all that most clips cost. A light that moves by itself is seen only in part.
    cells = floats(resize(reversals, _quarter(shot)) > 0)
    if not cells.any() or Motion(resize_flow(back, _quarter(shot))).mean(cells, memory).max() < fast / 2:
        return None
    if Motion(back).mean(reversals, memory).max() < fast / 2:
        return None
    back = back * (1 - _stays_in_frame(reversals * change**2, back, memory))
    motion, change = Motion(back), _change(grey, back)
    reversals = _reversals(change, back)
    if not (lights := ramp(motion.mean(reversals, memory), fast, 1.2 * fast)).any():
        return None
    # The strongest flicker nearby sets the signal, and it fades out far from any.
    source = lights[1:] * motion.mean(reversals * change**2, memory)[1:]
    pair = np.concatenate([source * change, source], 1)
    pair = smooth(pair, 4) + 0.1 * smooth(smooth(pair, 4), 8, 3)
    steps = pair[:, :1] / (pair[:, 1:] + 1e-12)
    weight = _weight(_change(scene, back), steps, motion, memory**0.5)
    # A step that the light's surroundings do not follow is something that hides it.
    expected = weight[1:].mean(1, keepdims=True) * steps
    steps *= _agreement((change - expected).clip(-2 * abs(expected), 2 * abs(expected)), expected, 8)
    total, count = motion.towards_mean(steps, inside(back), memory)
    signal = total / (count + 1)
    signal -= motion.mean(signal[1:], memory**2)  # or small errors of the steps would add up
    return Lights(shot, motion, signal, weight, np.sqrt(motion.mean(steps**2, memory)))


def _agreement(missed: Floats, expected: Floats, passes: int) -> Floats:
    """(N, 1, h, w): 1 where a change is about as `expected`, and 0 where as much again is `missed`."""
    # Blurred first, since a bulb that moves by part of a pixel never matches exactly.
    wrong, power = (smooth(np.square(smooth(one, 2)).mean(1, keepdims=True), passes) for one in (missed, expected))
    return floats(1 - ramp(wrong / (power + 1e-8), 0.3, 0.7))


def _weight(change: Floats, steps: Floats, motion: Motion, memory: float) -> Floats:
    """By which each place's `change` follows the signal's `steps`: a robust regression along the motion."""
    grey, weight = change.mean(1, keepdims=True), np.zeros_like(change[:1])
    terms = np.concatenate([steps**2, grey**2, steps * change], 1)
    for _ in range(2):
        missed = grey - weight[-len(steps) :].mean(1, keepdims=True) * steps
        trust = 1 / (smooth(missed**2, 2) + 0.01 * steps**2 + _FAINTEST**2)
        power, whole, product = np.split(motion.mean(trust * terms, memory), [1, 2], 1)
        weight = product / (power + 1e-4)
    explained = smooth(weight.mean(1, keepdims=True) ** 2 * power) / (smooth(whole) + 1e-4)
    return floats(weight * ramp(explained, 0.05, 0.3))


def _surroundings_flow(shot: Shot) -> Floats:
    """`Shot.back` as it is around each place, since a light that flickers misleads the flow where it is."""
    flow, trust = resize(shot.back, _quarter(shot)), resize(shot.seen, _quarter(shot)) ** 4
    usual = np.median(flow[..., ::2, ::2], (2, 3), keepdims=True)
    # Nor must a thing that passes drag the light along.
    trust /= 1 + np.square(np.square(flow - usual).sum(1, keepdims=True))
    return resize(usual + weighted_smooth(flow - usual, trust, 4, prior=0.01), shot.size)


def _quarter(shot: Shot) -> Size:
    return max(1, shot.size[0] // 4), max(1, shot.size[1] // 4)


def _change(clip: Floats, back: Floats) -> Floats:
    return (clip[1:] - warp(clip[:-1], back)) * inside(back)


def _stays_in_frame(flicker: Floats, back: Floats, memory: float) -> Floats:
    """(1, h, w): 1 around a light whose `flicker` recurs in its place in the frame, as when the camera follows it."""
    flicker = smooth(flicker, 4)
    moving, still = (
        smooth(smooth((flicker * Motion(flow).mean(flicker, memory)[1:]).sum(0), 4), 8, 2) for flow in (back, back * 0)
    )
    return floats(still > moving)


def _reversals(change: Floats, back: Floats) -> Floats:
    """(T - 1, 1, h, w): 1 where a change of light undoes the last one there."""
    around = abs(smooth(change))
    least = np.maximum(_FAINTEST, _STANDS_OUT * floats([median(one[:, ::3, ::3]) for one in around]))
    marked = (around > least[:, None, None, None]) & (abs(smooth(change, 6)) > _ONE_WAY * smooth(abs(change), 6))
    reversals, last = np.zeros_like(change), np.zeros_like(change[0])
    for now, mark, flow, found in zip(change, marked, back, reversals, strict=True):
        last = warp(last, flow)
        if mark.any():
            product, power, last_power = smooth(np.stack([now * last, now * now, last * last]), 3)
            found[:] = mark & (product < -_SAME_PATTERN * np.sqrt(power * last_power) - 1e-8)
            last = np.where(smooth(floats(mark)) > 0, now, last)
    return reversals

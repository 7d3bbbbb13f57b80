"""What a denoiser must know of each frame beforehand: its flicker, its change of light and its noise."""

from dataclasses import dataclass

import numpy as np

from unmurk.analysis.frame import light_levels
from unmurk.analysis.light import brief_frames, lasting
from unmurk.analysis.noise import NoiseProfile, Probe
from unmurk.filters import floats, lerp
from unmurk.kernels.compiling import Floats
from unmurk.stage import Window

_FLASH = 0.3  # a passing change of more than this, in log light, is an event and not flicker
_PROBES = 5  # the nearest, whose median counts


@dataclass(frozen=True)
class Conditions:
    gains: Floats  # (3,): what takes the flicker out of R', G' and B'
    step: float  # the change in log light from the frame before that is left after them
    noise: NoiseProfile
    gain: Floats | None = None  # (h, w): about how much each part of the frame will be brightened
    noisy: bool = True  # whether so much noise would show that a network earns its time


@dataclass(frozen=True)
class Light:
    """A shot's (T, 3) log light along the motion, over a window with its history and look-ahead."""

    measured: Floats
    lasting: Floats  # without flicker and flashes; steps and fades stay
    shown: Floats  # without flicker

    @classmethod
    def of(cls, shot: Window, rate: float) -> Light:
        measured = light_levels(shot.items)
        steady = lasting(measured, brief_frames(rate))
        flicker = 1 / (1 + ((measured - steady).mean(1, keepdims=True) / _FLASH) ** 6)
        return cls(measured, steady, lerp(measured, steady, flicker))


def conditions(shot: Window, light: Light) -> list[Conditions]:
    """For each of the shot's own frames."""
    found = {item.number: probe for item in shot.items if (probe := item.get(Probe))}
    only_stills = all(probe.alone for probe in found.values())
    probes = {number: probe.profile for number, probe in found.items() if only_stills or not probe.alone}
    middle = (shot.own[0].number + shot.own[-1].number) / 2
    noise = NoiseProfile.median_of([probes[n] for n in sorted(probes, key=lambda n: abs(n - middle))[:_PROBES]])
    gains, steps = np.exp(light.shown - light.measured), np.diff(light.shown.mean(1), prepend=0)
    own = range(len(shot.before), len(shot.before) + len(shot.own))
    return [Conditions(floats(gains[index]), float(steps[index]), noise) for index in own]

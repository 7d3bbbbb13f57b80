"""Make murky samples from a public-domain photograph, restore them, and show both side by side."""

from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage import data

from unmurk.disk import appearing
from unmurk.errors import explaining
from unmurk.frames import Frame
from unmurk.jobs.destination import Task
from unmurk.jobs.job import Listener
from unmurk.jobs.run import run_task
from unmurk.media.reading import open_footage
from unmurk.media.rgb import frame_from_rgb
from unmurk.media.simple import write_video
from unmurk.media.viewing import side_by_side
from unmurk.settings import Dark, Output, Preset, Water

Picture = NDArray[np.float32]
_RATE, _FRAMES, _WIDTH, _HEIGHT = 30, 90, 480, 360


def make_demo(name: str, folder: Path, preset: Preset, listener: Listener) -> Path:
    """The before-and-after video of one of `SAMPLES`."""
    spoil, kind = SAMPLES[name]
    sample, restored, both = (folder / f"{name}{end}.mp4" for end in ("", ".unmurk", "-before-after"))
    with explaining("write", folder):
        folder.mkdir(exist_ok=True)
    _write(sample, _film(spoil), crf=12)
    run_task(Task(sample, restored), kind(preset=preset), Output(overwrite=True), listener)
    _write(
        both, map(side_by_side, open_footage(sample).frames(), open_footage(restored).frames(), strict=False), crf=16
    )
    return both


def _film(spoil: Callable[[Picture, np.random.Generator], Picture]) -> Iterator[Frame]:
    """A slow pan over NASA's portrait of Eileen Collins."""
    photo, random = data.astronaut().astype(np.float32) / 255, np.random.default_rng(0)
    for turn in np.linspace(0, np.pi, _FRAMES):
        shift = np.array([[1, 0, -16 + 14 * np.cos(turn)], [0, 1, -2 - 10 * np.sin(turn)]])
        view = cv2.warpAffine(photo, shift, (_WIDTH, _HEIGHT), flags=cv2.INTER_CUBIC).clip(0, 1)
        yield frame_from_rgb(spoil(view, random))


def _darken(picture: Picture, random: np.random.Generator) -> Picture:
    """Five stops down, with photon noise and a wavering white balance."""
    photons = 150
    light = random.poisson(picture**2.2 * photons) / photons / 32 * random.normal(1, 0.04, 3)
    return np.asarray(light ** (1 / 2.2) + random.normal(0, 0.006, picture.shape), np.float32)


def _submerge(picture: Picture, random: np.random.Generator) -> Picture:
    """Red is absorbed first, and the water's own glow takes its place."""
    distance = np.linspace(1.3, 0.9, _HEIGHT)[:, None, None]
    passing = np.array([0.3, 0.6, 0.55]) ** distance
    seen = picture * passing + np.array([0.05, 0.45, 0.55]) * (1 - passing)
    return np.asarray(seen * random.normal(1, 0.015), np.float32)


SAMPLES = {"dark": (_darken, Dark), "water": (_submerge, Water)}


def _write(path: Path, frames: Iterable[Frame], crf: int) -> None:
    with explaining("write", path), appearing(path) as draft:
        write_video(draft, frames, Fraction(_RATE), Output(crf=crf))

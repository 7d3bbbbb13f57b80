"""How much the picture jumps where segments join, beside how much it changes between any other two frames.

    python benchmarks/seams.py --preset fast

The clip is a still scene with fresh noise and flicker in every frame, so that any change in the output is a fault.
Figures are in 8-bit levels: exposure is the mean luma, colour the mean chroma, and noise the fine detail's deviation.
"""

import argparse
import tempfile
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

import numpy as np
from skimage import data

import unmurk
from unmurk.filters import smooth
from unmurk.frames import Frame
from unmurk.jobs.methods import create_method
from unmurk.media.reading import open_footage
from unmurk.media.simple import write_video
from unmurk.runtime import running

# verb: its settings, the light in each channel, and the noise
CASES = {
    "dark": (unmurk.Dark, (0.15, 0.15, 0.15), 0.02),
    "water": (unmurk.Water, (0.3, 0.7, 0.7), 0.005),
    "deflicker": (unmurk.Deflicker, (0.8, 0.8, 0.8), 0.005),
}
JOINS, FRAMES_AFTER = 2, 30


def film(path: Path, frames: int, light: tuple[float, ...], noise: float) -> Path:
    scene, random = (data.astronaut()[:288:2, ::2] / 255 * light).transpose(2, 0, 1), np.random.default_rng(0)
    shots = (scene * random.normal(1, 0.03, (3, 1, 1)) + random.normal(0, noise, scene.shape) for _ in range(frames))
    write_video(path, map(Frame.from_rgb, shots), Fraction(30), unmurk.Output(crf=10))
    return path


def steps(path: Path) -> np.ndarray:
    """Row n is how exposure, colour and noise change from frame n to the next."""
    figures = [
        np.array([luma.mean(), *frame.chroma().mean((1, 2)), (luma - smooth(luma)).std()])
        for frame in open_footage(path).frames()
        for luma in [frame.luma()]
    ]
    changes = 255 * np.array([abs(after - before) for before, after in pairwise(figures)])
    return np.stack([changes[:, 0], np.hypot(changes[:, 1], changes[:, 2]), changes[:, 3]], axis=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--preset", default="balanced")
    parser.add_argument("--verbs", nargs="+", choices=CASES, default=list(CASES))
    options = parser.parse_args()
    print("| Verb | Largest step | Exposure | Colour | Noise |\n" + "|---" * 5 + "|")
    for verb in options.verbs:
        kind, light, noise = CASES[verb]
        settings = kind(preset=options.preset)
        with tempfile.TemporaryDirectory() as folder:
            clip = Path(folder, "clip.mp4")
            with running(settings) as runtime:
                length = create_method(
                    open_footage(film(clip, 2, light, noise)), settings, runtime, None
                ).segment_length
            changes = steps(
                unmurk.restore(film(clip, JOINS * length + FRAMES_AFTER, light, noise), None, settings).output
            )
        joins = np.arange(1, len(changes) + 1) % length == 0
        for name, rows in (("at a join", changes[joins]), ("elsewhere", changes[~joins])):
            print(f"| {verb} | {name} | " + " | ".join(f"{step:.2f}" for step in rows.max(axis=0)) + " |", flush=True)


if __name__ == "__main__":
    main()

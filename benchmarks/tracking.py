"""WaterWave's tracking experiment: follow a fish through raw, per-frame enhanced and steadied underwater video.

    python benchmarks/tracking.py reef.mp4 aquarium.mp4 [--enhancer package.module:name]

A drawn fish in the water's own colour swims a known path through each clip, and OpenCV's MIL tracker is given its
first box. Success is the area under the curve of overlap thresholds, which is the mean overlap; precision is the
share of frames in which the centre is within 20 pixels. The enhancer is the built-in look, fitted to each frame alone.
"""

import argparse
import math
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from unmurk import Deflicker, Water, restore_frames
from unmurk.analysis.frame import Scene
from unmurk.filters import resize
from unmurk.media.reading import open_footage
from unmurk.plugins import Model
from unmurk.runtime import running
from unmurk.stages.correction import correct
from unmurk.stages.water.survey import even_look

HEIGHT, WIDTH = 216, 384
FISH = np.array([44, 24])  # its box's width and height


def look_of_one_frame(picture: Tensor) -> Tensor:
    proxy = resize(picture[0].numpy(), (54, 96))
    look = even_look(Scene(proxy, proxy, np.ones_like(proxy[:1])))
    return torch.from_numpy(correct(picture.numpy(), look[..., None, None])).clamp(0, 1)


def with_fish(clip: Tensor, seed: int) -> tuple[Tensor, np.ndarray]:
    """The clip with a faint striped fish in it, and the fish's (T, 2) centres."""
    time, phases = np.arange(len(clip))[:, None], np.random.default_rng(seed).uniform(0, 2 * math.pi, 2)
    centres = np.array([WIDTH, HEIGHT]) * (0.5 + 0.35 * np.sin(time * np.array([0.035, 0.05]) + phases))
    x = (torch.arange(WIDTH) - torch.tensor(centres[:, 0]).float()[:, None, None, None]) / (FISH[0] / 2)
    y = (torch.arange(HEIGHT)[:, None] - torch.tensor(centres[:, 1]).float()[:, None, None, None]) / (FISH[1] / 2)
    cover = (8 * (1 - (x**2 + y**2).sqrt())).clamp(0, 1)
    skin = clip.mean((0, 2, 3))[:, None, None] * (1 + 0.12 * torch.sin(7 * x) + 0.1 * y)
    return (clip + 0.8 * cover * (skin - clip)).clamp(0, 1), centres


def track(clip: Tensor, centres: np.ndarray) -> tuple[float, float]:
    """Success and precision, in per cent."""
    pictures = np.ascontiguousarray((clip.clamp(0, 1) * 255).round().byte().flip(1).permute(0, 2, 3, 1).numpy())
    tracker = cv2.TrackerMIL.create()
    tracker.init(pictures[0], [*(centres[0] - FISH / 2).round().astype(int), *FISH])
    found = np.array([tracker.update(picture)[1][:2] for picture in pictures[1:]]) + FISH / 2
    gap = np.abs(found - centres[1:])
    shared = (FISH - gap).clip(0).prod(1)
    return 100 * (shared / (2 * FISH.prod() - shared)).mean(), 100 * (np.hypot(*gap.T) <= 20).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clips", nargs="+", type=Path)
    parser.add_argument("--enhancer", default=look_of_one_frame)
    parser.add_argument("--frames", type=int, default=60)
    parser.add_argument("--paths", type=int, default=4, help="paths of the fish through each clip")
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    settings = {"threads": options.threads, "device": "cpu"}

    print("| Clip | Raw | Enhanced frame by frame | Steadied |\n" + "|---" * 4 + "|")
    scores = defaultdict(list)
    for path in options.clips:
        clip = torch.tensor(np.stack([f.rgb((HEIGHT, WIDTH)) for f in open_footage(path).frames(0, options.frames)]))
        for seed in range(options.paths):
            raw, centres = with_fish(clip, seed)
            with running(Water(**settings)) as runtime:
                enhancer = Model(options.enhancer, "enhancer", runtime)
                enhanced = torch.stack([enhancer(picture, channels=3) for picture in raw]).clamp(0, 1)
                steadied = restore_frames(enhanced, Deflicker(source=raw, **settings))
                row = [track(video, centres) for video in (raw, enhanced, steadied)]
            scores[path.stem].append(row)
    scores["All"] = [row for rows in scores.values() for row in rows]
    for name, rows in scores.items():
        cells = (f"{success:.1f} / {precision:.1f}" for success, precision in np.mean(rows, 0))
        print(f"| {name} | {' | '.join(cells)} |")
    gain = np.diff(np.array(scores["All"])[:, 1:, 0]).ravel()
    print(f"\nSteadying changes success by {gain.mean():+.1f} ± {gain.std() / len(gain) ** 0.5:.1f} (standard error).")


if __name__ == "__main__":
    main()

"""Ablate WaterWave's flow rectification, mask and annealing, on a hazy clip whose motion and truth are known.

    python benchmarks/waterwave_ablation.py clip.mp4 --steps 1500 --levels 6

The clip's first frame becomes a far background that drifts one way, and a near disc that crosses it the other. The
source sees them through haze and noise; the enhanced clip is the clear one with local flicker.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from unmurk import Deflicker, restore_frames
from unmurk.filters import resize, smooth
from unmurk.media.reading import open_footage
from unmurk.motion.warp import warp
from unmurk.runtime import running
from unmurk.steady.paper import FLOW_FIELD, PICTURE_FIELD, Recipe, estimate_flow, represent
from unmurk.steady.rectification import rectify

FRAMES, HEIGHT, WIDTH = 12, 48, 80
FAR, NEAR = (0.7, 0.3), (-1.6, 0.5)  # pixels a frame


def hazy_scene(picture: Tensor, generator: torch.Generator) -> tuple[Tensor, Tensor, Tensor]:
    """The clear clip, its hazy source, and the true flow from each frame but the first to the one before it."""
    picture = resize(picture, (HEIGHT + 20, WIDTH + 40)).clamp(0, 1)
    time = torch.arange(FRAMES)[:, None, None, None]
    far, near = (torch.tensor(speed)[:, None, None] for speed in (FAR, NEAR))
    layers = [
        warp(layer.expand(FRAMES, -1, -1, -1), (time * speed).expand(-1, -1, *layer.shape[1:]), "bicubic")
        for layer, speed in ((picture, far), (picture.flip(1, 2), near))
    ]
    x, y = torch.arange(WIDTH) + time * NEAR[0], torch.arange(HEIGHT)[:, None] + time * NEAR[1]
    disc = (14 - ((x - 30) ** 2 + (y - 27) ** 2).sqrt()).clamp(0, 1)
    clear = torch.lerp(*(layer[..., 10:-10, 20:-20] for layer in layers), disc).clamp(0, 1)
    transmission = torch.lerp(torch.linspace(0.12, 0.4, HEIGHT)[:, None], torch.tensor(0.7), disc)
    source = torch.lerp(torch.tensor([0.1, 0.6, 0.65])[:, None, None], clear, transmission)
    return clear, source + 0.01 * torch.randn(source.shape, generator=generator), torch.lerp(far, near, disc)[1:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clip", type=Path)
    parser.add_argument("--steps", type=int, default=20_000)
    parser.add_argument("--levels", type=int, default=16, help="6 already outresolve this small clip")
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()

    generator = torch.Generator().manual_seed(0)
    clear, source, motion = hazy_scene(next(open_footage(options.clip).frames(0, 1)).rgb(), generator)
    flicker = resize(0.05 * torch.randn(FRAMES, 3, 3, 3, generator=generator), (HEIGHT, WIDTH))
    enhanced = (clear * (flicker - flicker.mean(0)).exp()).clamp(0, 1)

    def row(name: str, result: Tensor, flow: Tensor | None = None, seconds: float | None = None) -> None:
        error = result.cpu() - clear
        unsteady = 255 * smooth(error[1:] - warp(error[:-1], motion), 2).square().mean().sqrt()
        missed = "" if flow is None else f"{(flow.cpu() - motion).norm(dim=1).mean():.3f}"
        took = "" if seconds is None else f"{seconds:.0f}"
        print(
            f"| {name} | {missed} | {-10 * error.square().mean().log10():.1f} | {unsteady:.2f} | {took} |", flush=True
        )

    print("| Method | Flow error, pixels | PSNR, dB | Flicker, levels | Seconds |\n" + "|---" * 5 + "|")
    row("The enhanced clip", enhanced)
    whole = Recipe(options.steps, replace(PICTURE_FIELD, levels=options.levels))
    with running(Deflicker(threads=options.threads)) as runtime, runtime.all_threads():
        given, guide = enhanced.to(runtime.device), source.to(runtime.device)
        estimated = estimate_flow(guide, None)
        rectified = rectify(guide, estimated, replace(FLOW_FIELD, levels=options.levels), options.steps // 5, runtime)
        fits = [
            ("`paper`", whole, rectified),
            ("without rectification", whole, estimated),
            ("without the mask", replace(whole, masked=False), rectified),
            ("without annealing", replace(whole, annealed=False), rectified),
        ]
        for name, recipe, flow in fits:
            began = time.perf_counter()
            row(name, represent(given, guide, flow, recipe, runtime), flow, time.perf_counter() - began)
    for preset in "fast", "balanced":
        began = time.perf_counter()
        result = restore_frames(enhanced, Deflicker(preset=preset, source=source.clamp(0, 1), threads=options.threads))
        row(f"`{preset}`", result, None, time.perf_counter() - began)


if __name__ == "__main__":
    main()

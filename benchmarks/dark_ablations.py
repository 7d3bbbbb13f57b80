"""Repeat the dark paper's five ablations on a small clip whose truth is known, and vary the mixture's size.

    python benchmarks/dark_ablations.py [--epochs N]

The clip is a pan over scikit-image's astronaut, four stops dark, with a sensor's noise and an unsteady white balance.
"""

import argparse

import torch
from skimage import data
from torch import Tensor, nn
from torch.nn import functional

from unmurk import Dark
from unmurk.dark.method import DarkMethod
from unmurk.dark.paper.losses import Weights
from unmurk.dark.paper.method import PaperMethod
from unmurk.dark.paper.model import Model
from unmurk.dark.paper.representation import EMBEDDING
from unmurk.dark.retinex import DISPLAY_GAMMA, brightest_channel
from unmurk.filters import resize
from unmurk.frames import Frame, FrameList
from unmurk.runtime import running

FRAMES, SIZE = 8, (32, 48)  # the pan is one pixel a frame


class FrameIndex(Model):
    """Eq. 1: the embedding comes from the frame's number, as in NeRV."""

    def __init__(self, size: tuple[int, int], length: int, level: float) -> None:
        super().__init__(size, length, level)
        self.length, self.grid = length, [-(-side // self.encoder.stride) for side in size]
        self.stem = nn.Sequential(
            nn.Linear(80, 256), nn.GELU(), nn.Linear(256, EMBEDDING * self.grid[0] * self.grid[1])
        )

    def embed(self, frames: Tensor, indices: list[int]) -> Tensor:
        angles = frames.new_tensor(indices)[:, None] / self.length * torch.pi * 1.25 ** torch.arange(40).to(frames)
        return self.stem(torch.cat([angles.sin(), angles.cos()], 1)).view(-1, EMBEDDING, *self.grid)


class NoMixture(Model):
    weights = Weights(mixture=0)


class ZeroDce(Model):
    """Zero-DCE's exposure and colour constancy losses (Guo et al. 2020) in place of the histogram's."""

    def exposure_terms(self, result: Tensor, index: int) -> dict[str, Tensor]:
        exposure = (functional.avg_pool2d(result.mean(1), 16) - 0.6).abs().mean()
        means = result.mean((0, 2, 3))
        return {"histogram": exposure, "deviation": 0.5 * (means - means.roll(1)).square().sum()}


class GreyIllumination(Model):
    def layers(self, frames: Tensor, indices: list[int]) -> tuple[Tensor, Tensor]:
        reflectance, illumination = super().layers(frames, indices)
        return reflectance, illumination.mean(1, keepdim=True).expand_as(reflectance)

    def target_illumination(self, frames: Tensor) -> Tensor:
        return brightest_channel(frames).expand_as(frames)


class OneGamma(Model):
    def gamma(self, illumination: Tensor) -> Tensor:
        return super().gamma(illumination).mean(1, keepdim=True)


class OneGaussian(Model):
    components = 1


class FiveGaussians(Model):
    components = 5


VARIANTS = {
    "The whole method": Model,
    "Frame index for the embedding": FrameIndex,
    "No mixture prior": NoMixture,
    "Zero-DCE's losses for the histogram": ZeroDce,
    "Grey illumination": GreyIllumination,
    "One gamma for all channels": OneGamma,
    "1 Gaussian, not 3": OneGaussian,
    "5 Gaussians, not 3": FiveGaussians,
}


def clips() -> tuple[Tensor, Tensor]:
    """The truth and its dark version, each (T, 3, H, W)."""
    picture = resize(torch.from_numpy(data.astronaut()).permute(2, 0, 1) / 255, (64, 64))
    truth = torch.stack([picture[:, 4 : 4 + SIZE[0], t : t + SIZE[1]] for t in range(FRAMES)])
    generator, photons = torch.Generator().manual_seed(0), 60
    light = torch.poisson(truth**DISPLAY_GAMMA * photons, generator) + torch.randn(truth.shape, generator=generator)
    balance = (
        torch.tensor([0.85, 1, 1.15])[:, None, None] * (0.06 * torch.randn(FRAMES, 3, 1, 1, generator=generator)).exp()
    )
    return truth, (light / photons * balance / 16).clamp(0, 1) ** (1 / DISPLAY_GAMMA)


def figures(result: Tensor, truth: Tensor) -> list[float]:
    """PSNR as it is and after one cubic curve per channel; the mean level; and the change along the pan, in levels."""
    matched = torch.empty_like(result)
    for channel in range(3):
        powers = result[:, channel].reshape(-1, 1).double() ** torch.arange(4)
        fit = torch.linalg.lstsq(powers, truth[:, channel].reshape(-1, 1).double()).solution
        matched[:, channel] = (powers @ fit).view_as(result[:, channel])
    change = matched[1:, ..., :-1] - matched[:-1, ..., 1:]
    decibels = [float(-10 * (clip - truth).square().mean().log10()) for clip in (result, matched)]
    flicker = change.mean((2, 3)).square().mean().sqrt()
    return [*decibels, float(result.mean()), float(255 * flicker), float(255 * change.square().mean().sqrt())]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--epochs", type=int, default=Dark().epochs)
    parser.add_argument("--threads", type=int)
    given = parser.parse_args()
    truth, dark = clips()
    clip = FrameList([Frame.from_rgb(frame) for frame in dark])
    print("| | PSNR | Matched PSNR | Level | Flicker | Shimmer |\n|---|---|---|---|---|---|")
    print("| The input |", " | ".join(f"{value:.2f}" for value in figures(dark, truth)), "|")
    for name, kind in [*VARIANTS.items(), ("The `balanced` preset", None)]:
        settings = Dark(preset="paper" if kind else "balanced", epochs=given.epochs, threads=given.threads)
        with running(settings) as runtime:
            method = PaperMethod(clip, settings, runtime, True, kind) if kind else DarkMethod(clip, settings, runtime)
            frames = method.restore(method.fit(), 0, FRAMES)
            result = torch.stack([frame.rgb().cpu().clamp(0, 1) for frame in frames])
        row = " | ".join(f"{value:.2f}" for value in figures(result, truth))
        print(f"| {name} | {row} |", flush=True)


if __name__ == "__main__":
    main()

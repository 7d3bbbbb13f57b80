"""The paper's schedule, and its result."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor

from unmurk.fitting import Fitting, build, warm_cosine
from unmurk.papers.slbnr.gamma import enhanced, standardised, thumbnail
from unmurk.papers.slbnr.losses import tvl1_motion
from unmurk.papers.slbnr.model import Model
from unmurk.papers.slbnr.retinex import DARKEST, DISPLAY_GAMMA
from unmurk.papers.stages import Stage, fingerprint, require_memory, run_stages

_RATE = 1e-3  # HNeRV's
_FLOW_EVERY = 50  # epochs
_FLOW_SECONDS_A_PIXEL = 6e-6  # TV-L1 both ways, on one core
_GAMMA_STEPS_AN_EPOCH, _GAMMA_FRAMES = 3, 16  # and the frames of a step, whose mean histogram is h̄
_HISTOGRAM_PIXELS = 4096  # the least that are sampled from a frame
_BYTES_A_SHOT_PIXEL, _BYTES_A_FRAME_PIXEL, _BYTES_FIXED = 72, 2600, 5e8


@dataclass(frozen=True)
class Recipe:
    epochs: int = 600  # half of self-regression, half of the whole loss
    exposure: float = 0.0  # stops to add to the result
    denoise: float = 1.0  # from 0, the frames' own noise, to 1, the decoded picture; more counts as 1


def check_memory(shape: tuple[int, int, int], device: torch.device) -> float:
    """The bytes that a shot of (T, H, W) needs. Raises `UnmurkError` if the device does not have them free."""
    needed = shape[1] * shape[2] * (shape[0] * _BYTES_A_SHOT_PIXEL + _BYTES_A_FRAME_PIXEL) + _BYTES_FIXED
    require_memory(needed, device)
    return needed


def restore(frames: Tensor, recipe: Recipe, fitting: Fitting, *, kind: type[Model] = Model) -> Tensor:
    """One dark shot, denoised and brightened: (T, 3, H, W) gamma-encoded RGB in [0, 1], on the device of `frames`.

    `kind` is for ablations.
    """
    memory = check_memory((len(frames), frames.shape[2], frames.shape[3]), fitting.device)
    shot = _Shot(frames, kind, fitting)
    stages = [*shot.representation_stages(recipe.epochs), shot.gamma_stage(recipe.epochs)]
    run_stages(stages, fingerprint((kind.__name__, recipe.epochs, fitting.seed), frames), memory, fitting)
    result = torch.empty_like(frames, dtype=torch.float32)
    with torch.no_grad():
        for number, (reflectance, illumination) in enumerate(shot.layers()):
            given = shot.padded[number + 1]
            kept = torch.lerp(given / illumination, reflectance, min(1, recipe.denoise))
            result[number] = enhanced(kept, illumination, shot.model.gamma(shot.thumbnails[number, None]))[0]
    return result.mul_(2 ** (recipe.exposure / DISPLAY_GAMMA)).clamp_(0, 1)


class _Shot:
    """A shot's frames on the device, with the model that learns them."""

    def __init__(self, frames: Tensor, kind: type[Model], fitting: Fitting) -> None:
        self.length, self.size = len(frames), (frames.shape[2], frames.shape[3])
        # The end frames get a black neighbour, since a copy would show the prior what it must guess.
        self.padded = torch.zeros(self.length + 2, 3, *self.size, device=fitting.device)
        level = max(DARKEST, float(self.padded[1:-1].copy_(frames.detach()).clamp_(0, 1).mean()))
        self.generator = torch.Generator().manual_seed(fitting.seed)
        self.model = build(lambda: kind(self.size, self.length, level), self.generator).to(fitting.device)
        self.thumbnails = thumbnail(torch.ones(self.length, 3, 1, 1, device=fitting.device))

    def layers(self) -> Iterator[tuple[Tensor, Tensor]]:
        """Each frame's (1, 3, H, W) R̂ and Î, as the model now has them."""
        for number in torch.arange(self.length, device=self.padded.device)[:, None]:
            with torch.no_grad():
                layers = self.model.layers(self.padded[number + 1], number)
            yield layers

    def representation_stages(self, epochs: int) -> list[Stage]:
        """Self-regression, then the objective bottleneck too, under one decay of the learning rate."""
        model, padded = self.model, self.padded
        first, second = (self._orders(count).flatten() for count in (max(1, epochs // 2), -(-epochs // 2)))
        motion, around = torch.zeros_like(padded[2:]), torch.arange(3, device=padded.device)
        period = _FLOW_EVERY * self.length

        def refresh_motion(step: int) -> None:
            if step % period == 0 and min(self.size) > 1:
                for number, (before, now) in enumerate(pairwise(self.layers()), 1):
                    motion[number] = tvl1_motion(now[0][0], before[0][0])

        networks = [*model.encoder.parameters(), *model.decoder.parameters(), model.light_scale]
        return [
            Stage(
                "learning the clip",
                lambda step: model.regression_loss(padded[first[step] + 1], first[step]),
                [*networks],
                len(first),
                _RATE,
                lambda done: warm_cosine(done / 2),
            ),
            Stage(
                "removing noise",
                lambda step: model.bottleneck_loss(padded[second[step] + around], second[step], motion[second[step]]),
                [*networks, *model.prior.parameters()],
                len(second),
                _RATE,
                # Adam starts afresh, so it warms up again.
                lambda done: min(warm_cosine(done), warm_cosine((1 + done) / 2)),
                before_step=refresh_motion,
                buffers=[motion],
                other_seconds=math.ceil(len(second) / period) * motion[1:, 0].numel() * _FLOW_SECONDS_A_PIXEL,
            ),
        ]

    def gamma_stage(self, epochs: int) -> Stage:
        """The histogram terms train γ alone, so they wait for the finished layers and compare many frames a step."""
        batches = self._orders(_GAMMA_STEPS_AN_EPOCH * epochs)[:, :_GAMMA_FRAMES]
        stride = max(1, math.isqrt(self.size[0] * self.size[1] // _HISTOGRAM_PIXELS))
        reflectances, illuminations = (torch.ones_like(self.padded[2:, :, ::stride, ::stride]) for _ in range(2))

        def start() -> None:
            for number, (reflectance, illumination) in enumerate(self.layers()):
                reflectances[number] = reflectance[0, :, ::stride, ::stride]
                illuminations[number] = illumination[0, :, ::stride, ::stride]
                self.thumbnails[number] = thumbnail(illumination)[0]
            self.thumbnails.copy_(standardised(self.thumbnails))

        def loss(step: Tensor) -> Tensor:
            numbers = batches[step][0]
            gamma = self.model.gamma(self.thumbnails[numbers])
            return self.model.exposure_loss(enhanced(reflectances[numbers], illuminations[numbers], gamma))

        return Stage("brightening", loss, [*self.model.gamma_network.parameters()], len(batches), _RATE, start=start)

    def _orders(self, count: int) -> Tensor:
        """(count, T): the frames' numbers, shuffled anew for each row."""
        return torch.rand(count, self.length, generator=self.generator).argsort().to(self.padded.device)

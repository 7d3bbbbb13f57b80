"""WaterWave's schedule, and its result."""

from dataclasses import dataclass

import torch
from torch import Tensor

from unmurk.fitting import Fitting
from unmurk.papers.stages import Stage, fingerprint, require_memory, run_stages
from unmurk.papers.waterwave.field import EPSILON, Field, FieldSize
from unmurk.papers.waterwave.losses import Objective
from unmurk.papers.waterwave.motion import Flow, dis_flow, mean_over_time, visibility
from unmurk.papers.waterwave.patches import Patches, random_patches, whole_frame
from unmurk.papers.waterwave.rectification import Rectifier
from unmurk.papers.waterwave.transmission import estimate_transmission

_PICTURE_FIELD, _FLOW_FIELD, _OBJECTIVE = FieldSize(growth=1.44), FieldSize(growth=1.38), Objective()
_HALVED_AFTER = 0.75  # of the steps: 15,000 of 20,000
_SECONDS_A_PIXEL = 3e-6  # for reading both fields out, on one core
_BYTES_A_SHOT_PIXEL, _BYTES_A_FRAME_PIXEL, _BYTES_FIXED = 112, 200, 1e9


@dataclass(frozen=True)
class Recipe:
    """The published method. All but `steps` is for ablations."""

    steps: int = 20_000
    picture_field: FieldSize = _PICTURE_FIELD
    flow_field: FieldSize = _FLOW_FIELD
    objective: Objective = _OBJECTIVE
    annealing: float = 0.2  # the share of the steps over which the encoding's levels open
    rectification: float = 0.2  # the rectifier's steps, as a share of `steps`


def check_memory(shape: tuple[int, int, int], device: torch.device) -> float:
    """The bytes that a shot of (T, H, W) needs. Raises `UnmurkError` if the device does not have them free."""
    needed = shape[1] * shape[2] * (shape[0] * _BYTES_A_SHOT_PIXEL + _BYTES_A_FRAME_PIXEL) + _BYTES_FIXED
    require_memory(needed, device)
    return needed


def restore(enhanced: Tensor, sources: Tensor, recipe: Recipe, fitting: Fitting, flow: Flow | None = None) -> Tensor:
    """One shot, steadied: (T, 3, H, W) gamma-encoded RGB in [0, 1], on the device of `enhanced`.

    `sources` are the same frames before they were enhanced one by one, or else `enhanced` again. They give the motion
    and the transmission. `flow` replaces the built-in estimate of the motion, and is given frames on the fitting's
    device.
    """
    if sources.shape != enhanced.shape:
        raise ValueError(f"the sources are {tuple(sources.shape)} and the enhanced frames {tuple(enhanced.shape)}")
    if len(enhanced) == 1:
        return enhanced.clamp(0, 1)
    memory = check_memory((len(enhanced), enhanced.shape[2], enhanced.shape[3]), fitting.device)
    given, sources = (clip.detach().to(fitting.device, torch.float32).clamp(0, 1) for clip in (enhanced, sources))
    estimate = estimate_flow(sources, flow or dis_flow, fitting)
    transmission = torch.stack([estimate_transmission(source)[0] for source in sources])
    rectifier = Rectifier(sources, transmission, estimate, recipe.flow_field, fitting.seed)
    stages = [rectifier.stage(steps)] if (steps := round(recipe.rectification * recipe.steps)) else []
    picture = _Picture(given, sources, rectifier, recipe, fitting.seed)
    name = fingerprint((recipe, fitting.seed), given, sources, estimate)
    run_stages([*stages, picture.stage()], name, memory, fitting)
    return picture.frames().to(enhanced.device)


@torch.no_grad()
def estimate_flow(sources: Tensor, flow: Flow, fitting: Fitting) -> Tensor:
    """(T, 2, H, W), from each frame to the one before it. The first frame's is 0."""
    result = torch.zeros_like(sources[:, :2])
    for frame in range(1, len(sources)):
        result[frame] = flow(sources[frame], sources[frame - 1])
        fitting.report("estimating the flow", frame, len(sources) - 1, "frames")
    return result


class _Picture:
    """The field that represents a shot."""

    def __init__(self, enhanced: Tensor, sources: Tensor, rectifier: Rectifier, recipe: Recipe, seed: int) -> None:
        self._enhanced, self._sources, self._rectifier, self._recipe = enhanced, sources, rectifier, recipe
        self._clip = len(enhanced), enhanced.shape[2], enhanced.shape[3]
        self._generator = torch.Generator().manual_seed(seed)
        self._field = Field(recipe.picture_field, self._clip, 0, 3, self._generator).to(enhanced.device)
        self._level = enhanced.mean((0, 2, 3))[:, None]
        self._flow, self._seen, self._mean = (torch.zeros_like(enhanced[:, :channels]) for channels in (2, 1, 3))

    def stage(self) -> Stage:
        steps, size = self._recipe.steps, self._recipe.picture_field
        patches = random_patches(self._clip, 0, steps, size.batch, self._generator, self._enhanced.device)
        return Stage(
            "fitting the field",
            lambda step: self._loss(patches(step), (step + 1) / max(1, self._recipe.annealing * steps)),
            [*self._field.parameters()],
            steps,
            size.rate,
            lambda done: 1 if done < _HALVED_AFTER else 0.5,
            EPSILON,
            start=self._follow_motion,
            other_seconds=self._seen.numel() * _SECONDS_A_PIXEL if self._seen.is_cpu else 0,
        )

    @torch.no_grad()
    def frames(self) -> Tensor:
        result = torch.empty_like(self._enhanced)
        for frame in range(len(result)):
            strips = whole_frame(self._clip, frame, self._recipe.picture_field.batch, result.device)
            result[frame] = torch.cat([self._values(strip, result.new_ones(1))[0] for strip in strips], 1)
        return result.clamp_(0, 1)

    def _follow_motion(self) -> None:
        self._flow.copy_(self._rectifier.flow())
        for frame in range(1, len(self._flow)):
            self._seen[frame] = self._visibility(frame, frame - 1)
        self._mean.copy_(mean_over_time(self._enhanced, self._flow, self._seen, self._recipe.objective.memory))
        # The first frame has none before it, and is compared with the second.
        self._flow[0] = -self._flow[1]
        self._seen[0] = self._visibility(0, 1)

    def _visibility(self, frame: int, other: int) -> Tensor:
        return visibility(self._sources[other, None], self._sources[frame, None], self._flow[frame, None])[0]

    def _values(self, patches: Patches, opened: Tensor) -> Tensor:
        return patches.shaped(self._level + self._field(patches.points(), opened))

    def _loss(self, here: Patches, opened: Tensor) -> Tensor:
        there = here.moved((here.frames - 1).abs(), here.read(self._flow))
        both = Patches(self._clip, torch.cat([there.frames, here.frames]), torch.cat([there.places, here.places]))
        fitted, enhanced = (
            pair.unflatten(0, (2, -1)) for pair in (self._values(both, opened), both.read(self._enhanced))
        )
        return self._recipe.objective(fitted, enhanced, here.read(self._mean), here.read(self._seen))

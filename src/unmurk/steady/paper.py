"""WaterWave as published: one field that represents the whole picture."""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor

from unmurk.fitting import minimise
from unmurk.frames import Frame
from unmurk.motion.flow import dis_flow
from unmurk.motion.flow_model import FlowModel
from unmurk.motion.warp import flow_grid, inside, sample
from unmurk.runtime import Runtime
from unmurk.steady.field import FieldSize
from unmurk.steady.light import agreement
from unmurk.steady.losses import wave_losses
from unmurk.steady.moments import Pair, texture
from unmurk.steady.patches import Patches
from unmurk.steady.rectification import rectify

PICTURE_FIELD, FLOW_FIELD = FieldSize(growth=1.44), FieldSize(growth=1.38)
_TEMPORAL_WEIGHT = 5  # the authors' code has 5 to 50


@dataclass(frozen=True)
class Recipe:
    """The published method. The switches are for its ablations."""

    steps: int
    size: FieldSize = PICTURE_FIELD
    masked: bool = True
    annealed: bool = True


def memory_needed(frames: int, pixels: int) -> float:
    """Bytes for frames of `pixels` each: the tables, one step's batch, and the clips with their flows and masks."""
    return 0.6e9 + 25e3 * min(pixels, PICTURE_FIELD.batch) + 100 * frames * pixels


def steady_pictures(pairs: list[Pair], model: FlowModel | None, steps: int, runtime: Runtime) -> Tensor:
    """A shot's steady (T, 3, H, W) R'G'B'."""
    enhanced = torch.stack([frame.rgb() for frame, _ in pairs]).clamp_(0, 1)
    if len(pairs) == 1:
        return enhanced
    sources = torch.stack([(source or frame).rgb(frame.size) for frame, source in pairs])
    flow = rectify(sources, estimate_flow(sources, model), FLOW_FIELD, max(1, steps // 5), runtime)
    return represent(enhanced, sources, flow, Recipe(steps), runtime)


def estimate_flow(sources: Tensor, model: FlowModel | None) -> Tensor:
    """(T - 1, 2, H, W) from each of the (T, 3, H, W) sources but the first to the one before it."""
    if model is None:  # the paper has RAFT, which needs weights
        return torch.stack([dis_flow(now, before, finest_level=0) for before, now in pairwise(map(texture, sources))])
    prepared = (model.prepare(Frame.from_rgb(source)) for source in sources)
    return torch.stack([model(now, before, (sources.shape[2], sources.shape[3])) for before, now in pairwise(prepared)])


def represent(enhanced: Tensor, sources: Tensor, flow: Tensor, recipe: Recipe, runtime: Runtime) -> Tensor:
    """The steady version of a shot of at least two (T, 3, H, W) R'G'B' frames, given the flow of its sources.

    Adam's rate is halved after three quarters of the steps, and the encoding's levels open over the first fifth.
    """
    clip = len(enhanced), enhanced.shape[2], enhanced.shape[3]
    seen = torch.stack([_seen(*link) for link in zip(sources[:-1], sources[1:], flow, strict=True)])
    generator = torch.Generator().manual_seed(runtime.seed)
    encoding, network = recipe.size.build(0, 3, generator, runtime.device)
    mean = enhanced.mean((0, 2, 3))[:, None]

    def field(patches: Patches, opened: float) -> Tensor:
        return patches.shaped(mean + network(encoding(patches.points(), opened)))

    def loss(step: int) -> Tensor:
        frame = int(torch.randint(len(enhanced), (), generator=generator))
        here = Patches.random(clip, frame, recipe.size.batch, generator, runtime.device)
        link = max(0, frame - 1)
        moved = here.read(flow[link])
        # The first frame has none before it, and is compared with the second.
        there = here.earlier(moved) if frame else Patches(clip, 1, here.places - moved)
        opened = 5 * (step + 1) / recipe.steps if recipe.annealed else 1
        losses = wave_losses(
            torch.stack([field(patches, opened) for patches in (there, here)]),
            torch.stack([patches.read(enhanced[patches.frame]) for patches in (there, here)]),
            here.read(seen[link]),
            masked=recipe.masked,
        )
        return _TEMPORAL_WEIGHT * losses.temporal + losses.detail + losses.basic

    minimise(
        loss,
        [*encoding.parameters(), *network.parameters()],
        steps=recipe.steps,
        rate=recipe.size.rate,
        schedule=lambda done: 1 if done < 0.75 else 0.5,
        runtime=runtime,
        stage="fitting the field",
    )
    result = torch.empty_like(enhanced)
    with torch.no_grad():
        for frame in range(len(enhanced)):
            strips = Patches.strips(clip, frame, recipe.size.batch, runtime.device)
            result[frame] = torch.cat([field(strip, 1)[0] for strip in strips], 1)
    return result


def _seen(before: Tensor, now: Tensor, flow: Tensor) -> Tensor:
    grid = flow_grid(flow)
    return agreement(sample(before[None], grid[None])[0], now, inside(grid))[0]

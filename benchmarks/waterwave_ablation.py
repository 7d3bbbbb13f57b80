"""Ablate WaterWave on clips whose truth is known, and its flow rectification on hazy scenes whose motion is known.

    python benchmarks/waterwave_ablation.py one.npz two.npz --steps 5000

Each file holds a flickering clip as `given`, the steady one as `truth`, and what it was made from as `source`. For the
hazy scene, the truth's first frame becomes a far background that drifts one way, and two near discs that cross it.
"""

from dataclasses import replace

import torch
from ablating import Figures, judged, parser_for, print_row
from torch import Tensor
from torch.nn import functional

from unmurk.fitting import Fitting
from unmurk.papers import waterwave
from unmurk.papers.images import pixel_places
from unmurk.papers.stages import run_stages
from unmurk.papers.waterwave.losses import Objective
from unmurk.papers.waterwave.method import estimate_flow
from unmurk.papers.waterwave.motion import dis_flow
from unmurk.papers.waterwave.rectification import Rectifier
from unmurk.papers.waterwave.transmission import estimate_transmission

WHOLE = waterwave.Recipe()
VARIANTS = {
    "The whole method": WHOLE,
    "No rectification": replace(WHOLE, rectification=0),
    "No annealing": replace(WHOLE, annealing=0),
    "No mask: every change is flicker": replace(WHOLE, objective=Objective(beta_0=-1, beta_1=9)),
    "No temporal loss": replace(WHOLE, objective=Objective(temporal=0)),
    "No pull to the mean over time": replace(WHOLE, objective=Objective(pull=0)),
    "The mask not averaged": replace(WHOLE, objective=Objective(spread=0)),
}
FAR = 0.7, 0.3  # pixels a frame
# Each disc's first place as shares of the sides, its speed, and its transmission.
DISCS = ((0.25, 0.35), (-1.6, -0.3), 0.7), ((0.75, 0.75), (1.9, 0.2), 0.55)
WATER, NOISE = (0.1, 0.6, 0.65), 0.01


def hazy_scene(picture: Tensor, frames: int) -> tuple[Tensor, Tensor]:
    """A (T, 3, H, W) clip through haze and noise, and the true flow from each frame to the one before it."""
    height, width = picture.shape[1:]
    time, sides = torch.arange(frames)[:, None, None, None], column((width, height))

    def places(speed: tuple[float, float]) -> Tensor:
        return pixel_places(height, width, picture.device) + time * column(speed)

    def moving(layer: Tensor, speed: tuple[float, float]) -> Tensor:
        grid = ((2 * places(speed) + 1) / sides - 1).permute(0, 2, 3, 1)
        return functional.grid_sample(layer.expand(frames, -1, -1, -1), grid, "bicubic", "reflection", False)

    clear, motion, transmission = moving(picture, FAR), column(FAR), torch.linspace(0.05, 0.35, height)[:, None]
    for start, speed, clearness in DISCS:
        disc = (height / 5 - (places(speed) - column(start) * sides).norm(dim=1, keepdim=True)).clamp(0, 1)
        clear = torch.lerp(clear, moving(picture.flip(1, 2), speed), disc)
        motion = torch.lerp(motion, column(speed), disc.round())
        transmission = torch.lerp(transmission, torch.tensor(clearness), disc)
    noise = NOISE * torch.randn(clear.shape, generator=torch.Generator().manual_seed(0))
    return (torch.lerp(column(WATER), clear, transmission) + noise).clamp(0, 1), motion


def column(values: tuple[float, ...]) -> Tensor:
    return torch.tensor(values, dtype=torch.float32)[:, None, None]


def flow_error(truth: Tensor, steps: int, guided: bool, fitting: Fitting) -> Figures:
    """The mean end-point error in pixels. Unguided, the same network is given a transmission of 1 everywhere."""
    sources, motion = (clip.to(fitting.device) for clip in hazy_scene(truth[0], len(truth)))
    flow = estimate_flow(sources, dis_flow, fitting)
    if steps:
        transmission = torch.stack([estimate_transmission(source)[0] for source in sources])
        guide = transmission if guided else torch.ones_like(transmission)
        rectifier = Rectifier(sources, guide, flow, WHOLE.flow_field, fitting.seed)
        run_stages([rectifier.stage(steps)], "flow", 0, fitting)
        flow = rectifier.flow()
    return {"flow error": float((flow - motion)[1:].norm(dim=1).mean())}


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--steps", type=int, default=WHOLE.steps)
    options = parser.parse_args()
    cases, fittings = options.cases, [Fitting(options.device, seed) for seed in range(options.seeds)]
    print_row("The input", [[judged(options.judge, case["given"], case) for case in cases]])
    for name, variant in VARIANTS.items():
        recipe = replace(variant, steps=options.steps)
        rows = [
            [judged(options.judge, waterwave.restore(c["given"], c["source"], recipe, fitting), c) for c in cases]
            for fitting in fittings
        ]
        print_row(name, rows)
    steps = round(WHOLE.rectification * options.steps)
    for name, how in {"Estimated": (0, False), "No transmission": (steps, False), "Rectified": (steps, True)}.items():
        print_row(name, [[flow_error(case["truth"], *how, fitting) for case in cases] for fitting in fittings])


if __name__ == "__main__":
    main()

"""Repeat the dark paper's ablations on clips whose truth is known.

    python benchmarks/dark_ablations.py one.npz two.npz --epochs 300

Each file holds a dark clip as `given` and the well-lit one as `truth`.
"""

import torch
from ablating import judged, parser_for, print_row
from torch import Tensor, nn
from torch.nn import functional

from unmurk.fitting import Fitting
from unmurk.papers import slbnr
from unmurk.papers.slbnr.losses import Weights
from unmurk.papers.slbnr.model import Model
from unmurk.papers.slbnr.representation import EMBEDDING


class FrameIndex(Model):
    """Eq. 1: the embedding comes from the frame's number, as in NeRV."""

    def __init__(self, size: tuple[int, int], length: int, level: float) -> None:
        super().__init__(size, length, level)
        self.length, self.grid = length, [-(-side // self.encoder.stride) for side in size]
        self.encoder = nn.Sequential(
            nn.Linear(80, 256), nn.GELU(), nn.Linear(256, EMBEDDING * self.grid[0] * self.grid[1])
        )

    def embed(self, frames: Tensor, numbers: Tensor) -> Tensor:
        angles = numbers[:, None] / self.length * torch.pi * 1.25 ** torch.arange(40, device=frames.device)
        return self.encoder(torch.cat([angles.sin(), angles.cos()], 1)).view(-1, EMBEDDING, *self.grid)


class NoBottleneck(Model):
    """HNeRV's 1.5 M weights, whatever the clip's size."""

    values_a_weight = 1e-9


class NoMixture(Model):
    weights = Weights(mixture=0)


class NoWarping(Model):
    weights = Weights(warping=0)


class ZeroDce(Model):
    """Zero-DCE's exposure and colour constancy losses (Guo et al. 2020) in place of the histogram's."""

    def exposure_loss(self, results: Tensor) -> Tensor:
        exposure = (functional.avg_pool2d(results.mean(1), 16) - 0.6).abs().mean()
        means = results.mean((2, 3))
        return exposure + 0.5 * (means - means.roll(1, 1)).square().sum(1).mean()


class GreyIllumination(Model):
    def colour(self, frames: Tensor) -> Tensor:
        return torch.ones_like(frames[..., :1, :1])


class OneGamma(Model):
    def gamma(self, thumbnails: Tensor) -> Tensor:
        return super().gamma(thumbnails).mean(1, keepdim=True)


VARIANTS = {
    "The whole method": Model,
    "Frame index for the embedding": FrameIndex,
    "A decoder of 1.5 M weights": NoBottleneck,
    "No mixture prior": NoMixture,
    "No warping loss": NoWarping,
    "Zero-DCE's losses for the histogram": ZeroDce,
    "Grey illumination": GreyIllumination,
    "One gamma for all channels": OneGamma,
}


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--epochs", type=int, default=slbnr.Recipe().epochs)
    options = parser.parse_args()
    cases, recipe = options.cases, slbnr.Recipe(options.epochs)
    print_row("The input", [[judged(options.judge, case["given"], case) for case in cases]])
    for name, kind in VARIANTS.items():
        rows = [
            [judged(options.judge, slbnr.restore(case["given"], recipe, fitting, kind=kind), case) for case in cases]
            for fitting in (Fitting(options.device, seed) for seed in range(options.seeds))
        ]
        print_row(name, rows)


if __name__ == "__main__":
    main()

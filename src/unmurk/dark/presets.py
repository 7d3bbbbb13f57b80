"""How much of each part of the dark method a preset uses."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Effort:
    finest_flow_level: int = 0  # DIS stops at 1 / 2^level of the matching picture
    flow_refinements: int = 5  # DIS's variational iterations
    polish_flow: bool = True  # whether Lucas-Kanade steps follow
    taps: int = 6  # of the luma's interpolation
    width: int = 32  # hidden channels of the network; with 0 its closed form stands alone
    steps: int = 700


EFFORTS = {
    "fast": Effort(finest_flow_level=1, flow_refinements=2, polish_flow=False, taps=4, width=0),
    "balanced": Effort(),
    "best": Effort(width=48, steps=2000),
}

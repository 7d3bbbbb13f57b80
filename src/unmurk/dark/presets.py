"""How much of each part of the dark method a preset uses."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Effort:
    two_way: bool = True  # whether frames are fused backwards in time as well as forwards
    flow_pixels: int = 80_000  # the most that DIS works on
    polishes: int = 1  # Lucas-Kanade steps after it
    subtiles: int = 1  # a tile is moved as this many parts along each side
    taps: int = 6  # of the luma's interpolation
    width: int = 32  # hidden channels of the network; with 0 its closed form stands alone
    crops: int = 8  # runs of cropped frames that it learns from
    steps: int = 600


EFFORTS = {
    "fast": Effort(two_way=False, flow_pixels=35_000, polishes=0, taps=4, width=0),
    "balanced": Effort(),
    "best": Effort(flow_pixels=300_000, taps=8, width=48, crops=16, steps=2000),
}

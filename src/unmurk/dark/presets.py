"""How much of each part of the dark method a preset uses."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Effort:
    windows: int = 11  # in a segment, which should be about a minute of work
    two_way: bool = True  # whether frames are fused backwards in time as well as forwards
    tile_rows: int = 90  # tiles have a side of 8, 16 or 32 pixels: the least that makes no more rows than this
    patches: int = 3600  # the most that DIS searches for
    polishes: int = 1  # Lucas-Kanade steps after it
    thorough: bool = False  # whether each direction has its own search, and tries the camera's motion too
    tile_grids: int = 1  # 1 to 4 placings of the tiles, whose results are averaged
    cell_grids: int = 1  # the same for the network's cells
    taps: tuple[int, int] = (6, 6)  # of the luma's interpolation: with tiles of 8 pixels, and with larger ones
    width: int = 32  # hidden channels of the network; with 0 there is none, and octaves are shrunk instead
    quiet: float = 2 / 219  # nor is there one for frames with less noise than this, which an encoder adds anyway
    crops: int = 8  # runs of cropped frames that it learns from
    steps: int = 600


EFFORTS = {
    "fast": Effort(windows=20, two_way=False, patches=600, taps=(6, 4), width=0),
    "balanced": Effort(),
    "best": Effort(
        windows=2,
        tile_rows=140,
        patches=16_000,
        polishes=2,
        thorough=True,
        quiet=0,
        tile_grids=4,
        cell_grids=4,
        taps=(8, 6),
        crops=16,
        steps=1200,
    ),
}

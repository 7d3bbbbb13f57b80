"""Take the noise that fusion has left out of a frame."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from unmurk.analysis.cosines import less_cells, pack
from unmurk.analysis.noise import CELLS, HELD, NoiseProfile, deviations
from unmurk.analysis.planes import CELL, GRIDS, Grid, Planes
from unmurk.filters import halve, pad_edges, resize, size_of, smooth
from unmurk.frames import Frame
from unmurk.kernels.compiling import Floats
from unmurk.stage import Item, Networked, Stage
from unmurk.stages.correction import IDENTITY, Correction
from unmurk.stages.denoise.conditions import Conditions
from unmurk.stages.denoise.debanding import without_steps
from unmurk.stages.denoise.fusion import Estimate
from unmurk.stages.denoise.octaves import detail_energy, shrunk, without_blotches, without_noise
from unmurk.stages.denoise.sparse import REACH, Network, reduce_to_noise
from unmurk.stages.denoise.sweeps import Future, Past

CONTEXT = 6  # maps that the network is given
_STAYS = 0.5  # the share of the noise that the next frame repeats which outlasts the whole mean
_FINE_COLOUR = 28  # white noise is about 14 times stronger at full size than in a cell's mean; twice that is a margin


@dataclass(frozen=True)
class Problem:
    """A fused frame as the network sees it."""

    base: Floats  # (3, h, w): its smooth part
    scale: Floats  # (2, h, w): the standard deviation of the noise that is left in its luma and its chroma
    context: Floats  # (6, h, w), each about -1 to 1

    @classmethod
    def of(cls, fused: Estimate, noise: Floats, profile: NoiseProfile, caution: float = 1) -> Problem:
        """`noise` is one frame's (8, h, w) variances. `caution` multiplies the noise that is believed to be there."""
        cells, share, one_frame = fused.planes.cell_means(), np.sqrt(noise_left(fused, profile)), deviations(noise)
        context = np.empty((CONTEXT, *share.shape), np.float32)
        # How much was fused, the level of light, and three signs of a codec's errors, which no frame can average away.
        context[:3] = 2 * share - 1, -np.log(share) - 1, 2 * np.sqrt(np.maximum(cells[0], 0)) - 1
        context[3], context[4], context[5] = (
            2 * profile.persistent - 1,
            profile.textured - 1.5,
            np.log(219 * one_frame[0]) / 2,
        )
        return cls(
            resize(halve(smooth(cells)), size_of(cells)),
            np.sqrt(np.square(one_frame * share) + HELD) * caution,
            context,
        )

    def cells(self, planes: Planes, margin: int = 0) -> Floats:
        """What a picture has beyond the base, in units of the noise."""
        return pack(planes, self.base, self.scale, margin)

    def padded_context(self) -> Floats:
        return np.ascontiguousarray(pad_edges(self.context, *[REACH] * 4).transpose(1, 2, 0))


def noise_left(fused: Estimate, profile: NoiseProfile) -> Floats:
    """(h, w): the share of one frame's noise variance that fusion has left."""
    stays = _STAYS * profile.persistent
    return stays + (1 - stays) / np.maximum(fused.frame_count, 1)


@dataclass(frozen=True)
class Clean(Stage):
    """`shown` makes the new frame from the clean luma and chroma, which are padded to whole tiles."""

    amount: float  # below 1 some of the noise is kept, and above 1 that much more of it is assumed
    network: Callable[[Item], Network] | None  # for a frame
    grids: int  # placings of the network's cells, whose results are averaged
    tile: int  # fusion's
    shown: Callable[[Item, Floats, Floats], Frame]
    reads_pixels = writes_pixels = True

    def each(self, item: Item) -> Item:
        past, future, caution, given = item[Past], item.get(Future), max(1, self.amount), item[Conditions]
        fused, profile = past.estimate.merged(future.estimate if future else None), given.noise
        noise = profile.by_level.take(past.levels, -1)
        variance = noise * noise_left(fused, profile)
        if self.network and given.noisy:
            item = item.noting(Networked())
            network = self.network(item)
            clean = _on_grid(network, fused, noise, profile, caution, GRIDS[0])
            for count, grid in enumerate(GRIDS[1 : self.grids], 2):
                other = _on_grid(network, fused, noise, profile, caution, grid)
                clean = clean.towards(other, np.full_like(fused.frame_count, 1 / count))
            clean = without_blotches(clean, variance, caution)
        else:
            clean = without_noise(fused.planes, variance, caution)
        if given.gain is not None:
            clean = without_steps(clean, noise, given.gain)
        if self.amount < 1:
            seen = Planes.of(item.frame, self.tile, given.gains)
            clean = seen.towards(clean, np.full_like(fused.frame_count, self.amount))
        chroma = _as_stored(clean.chroma, item.frame, noise[CELLS][1:].sum(0) * self.amount)
        return item.without(Past, Future).showing(self.shown(item, clean.luma, chroma))


@dataclass(frozen=True)
class KeepNoise(Stage):
    """In place of fusing and cleaning, when none of the noise is to go."""

    shown: Callable[[Item, Floats, Floats], Frame]
    reads_pixels = writes_pixels = True

    def each(self, item: Item) -> Item:
        planes = Planes.of(item.frame, CELL, item[Conditions].gains)
        return item.showing(self.shown(item, planes.luma, _as_stored(planes.chroma, item.frame, np.zeros((1, 1)))))


def in_own_light(item: Item, luma: Floats, chroma: Floats) -> Frame:
    """The clean planes as the item's frame, with the flicker that was taken out for fusion put back."""
    frame = item.frame
    (height, width), (rows, columns) = frame.size, size_of(frame.stored_chroma)
    clean = frame.with_planes(luma[:, :height, :width], chroma[:, :rows, :columns])
    return Correction(IDENTITY / item[Conditions].gains[:, None, None, None]).applied(clean)


def _on_grid(
    network: Network, fused: Estimate, noise: Floats, profile: NoiseProfile, caution: float, grid: Grid
) -> Planes:
    planes = fused.planes
    if any(grid):
        planes = Planes(grid.framed(planes.luma, CELL), grid.framed(planes.chroma, CELL // 2))
    problem = Problem.of(Estimate(planes, grid.between(fused.frame_count)), grid.between(noise), profile, caution)
    reduce_to_noise(cells := problem.cells(planes, REACH), problem.padded_context(), profile.cosines, network)
    clean = less_cells(planes, cells, problem.scale, REACH)
    return Planes(grid.unframed(clean.luma, CELL), grid.unframed(clean.chroma, CELL // 2))


def _as_stored(clean: Floats, frame: Frame, variance: Floats) -> Floats:
    """Half-size chroma at the frame's own subsampling, with whatever finer colour stands above the noise.

    `variance` is the (h, w) noise of both planes' cell means together.
    """
    if (subsampling := frame.subsampling) == (2, 2):
        return clean
    full, (rows, columns) = (2 * clean.shape[1], 2 * clean.shape[2]), size_of(frame.stored_chroma)
    stored = full[0] // subsampling[0], full[1] // subsampling[1]
    given = resize(pad_edges(frame.chroma(), 0, stored[1] - columns, 0, stored[0] - rows), full)
    half = halve(given)
    noise = resize(_FINE_COLOUR * variance, size_of(half))
    share = noise / np.maximum(smooth(detail_energy(given, half).sum(0)), noise + 1e-12)
    return resize(shrunk(given, half, np.stack([share, share]), half - clean), stored)

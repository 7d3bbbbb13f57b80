"""Measure a clip's noise: by level of light, by scale, and by how long it stays from frame to frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from unmurk.analysis.alignment import Aligner
from unmurk.analysis.cosines import WHITE_SPECTRUM, noise_spectrum, pack
from unmurk.analysis.planes import Planes
from unmurk.analysis.proxy import Proxy
from unmurk.filters import floats, halve, lerp, median, ramp, resize, smooth
from unmurk.kernels.compiling import Floats
from unmurk.stage import Item, Stage, Window

# The bands of `band_energies`: luma's pixels, luma's 2×2 means, Y'CbCr's cell means, and those blurred.
PIXELS, PAIRS, CELLS, PATCHES = 0, 1, slice(2, 5), slice(5, 8)
WHITE = floats([1, 1 / 4, 1 / 16, 1 / 4, 1 / 4, 0.0047, 0.019, 0.019])  # white noise's variance in each
ROUNDING = 1 / 219**2 / 12  # the variance that 8 bits add
HELD = (0.5 / 219) ** 2  # about the least that a codec adds, and holds so long that no two frames show it
_DITHERS = 0.6 / 219, 1.1 / 219  # standard deviations
_ROWS, _LEVELS = 16, 128  # of the table as it is measured, and as it is read; evenly spaced in the root of luma
_BLACK = 0.004
_LOW = 0.4  # the quantile that counts, since whatever was badly aligned can only add to the energy
_SAMPLES = 12_000  # cells
_STILL_OCTAVE = 0.4  # white noise keeps a third of its detail in the next octave, and a camera's a little more
_LAG = 4  # frames after which a codec has renewed most of the noise
# Frames between probes, and from 720p on, where one has more to go by. Primes, unlike a codec's rhythm.
_PROBE_EVERY = 19, 43

type Levels = NDArray[np.uint8]


@dataclass(frozen=True)
class NoiseProfile:
    table: Floats  # (8, 16): variance by band and level
    textured: float = 1  # how many times more it is amid detail, where a codec's errors are larger
    persistent: float = 0  # the share of it that the next frame repeats
    spectrum: Floats | None = None  # see `noise_spectrum`; white if absent

    @classmethod
    def median_of(cls, profiles: Sequence[NoiseProfile]) -> NoiseProfile:
        """The median, since a probe may fall on a moment of wild motion."""
        columns = zip(*((one.table, one.textured, one.persistent, one.cosines) for one in profiles), strict=True)
        table, textured, persistent, spectrum = (np.sort(column, 0)[(len(profiles) - 1) // 2] for column in columns)
        return cls(table, float(textured), float(persistent), spectrum)

    @property
    def cosines(self) -> Floats:
        return WHITE_SPECTRUM if self.spectrum is None else self.spectrum

    @cached_property
    def by_level(self) -> Floats:
        """(8, 128), to be indexed with `levels_of`."""
        return resize(self.table, (len(self.table), _LEVELS))

    def at(self, luma: Floats) -> Floats:
        """(8, ...) variances."""
        return self.by_level.take(levels_of(luma), 1)


def levels_of(luma: Floats, count: int = _LEVELS) -> Levels:
    return (np.sqrt(luma.clip(0, 0.999)) * count).astype(np.uint8)


def band_energies(picture: Planes, other: Planes) -> Floats:
    """(8, H / 4, W / 4): the mean square of two pictures' difference in each band and cell."""
    found = picture.differences(other)
    return np.concatenate([found[:2], np.square(found[CELLS]), np.square(smooth(found[CELLS], 2))])


def deviations(noise: Floats) -> Floats:
    """From (8, h, w) variances, the (2, h, w) standard deviations of white noise like the luma's and the chroma's."""
    return np.sqrt(np.stack([(noise[PIXELS] + 4 * noise[PAIRS]) / 2, 2 * noise[CELLS][1:].sum(0)]))


def dithered(variance: Floats) -> Floats:
    """From 0 to 1, where noise of this variance leaves no steps of 8 bits, so that fusion finds what lies between."""
    return floats(ramp(np.sqrt(variance), *_DITHERS))


def cell_detail(level: Floats) -> Floats:
    """The local energy of the finest detail in a map of cell means."""
    return smooth(np.square(level - smooth(level)))


def busyness(detail: Floats, in_cells: Floats) -> Floats:
    """From 0 where the picture is flat to 1 where its `cell_detail` is far above the noise of its cells."""
    return detail / (detail + 4 * in_cells)


def measure(picture: Planes, near: Planes, far: Planes) -> NoiseProfile:
    """From a picture and two others aligned to it: its neighbour, and one several frames away."""
    cells = picture.cell_luma[0]
    distant, adjacent = (_few(smooth(band_energies(picture, other), 2, 2)) / 2 for other in (far, near))
    level = _few(cells)
    lit = level > _BLACK
    busy = busyness(_few(cell_detail(cells)), NoiseProfile(_tabulate(distant, level)).at(level)[CELLS][0])
    repeated = 1 - adjacent[PAIRS] / (distant[PAIRS] + 1e-12)
    # Detail is harder to align over a longer way, so only flat places can tell whether a codec copies the noise.
    copying = min(max((median(repeated[lit & (busy <= median(busy[lit], 1))]) - 0.15) / 0.15, 0), 1)
    energy = lerp(np.minimum(distant, 1.15 * adjacent), distant, copying)
    plain = NoiseProfile(_tabulate(energy, level))
    ratio = median((energy[PIXELS] / plain.at(level)[PIXELS])[lit & (busy > 0.5)], 1)
    difference = Planes(picture.luma - far.luma, picture.chroma - far.chroma)
    spectrum = noise_spectrum(pack(difference, np.zeros((3, *cells.shape), np.float32), deviations(plain.at(cells))))
    persistent = copying * min(max(median(repeated[lit]), 0), 1)
    return NoiseProfile(plain.table, 1 + copying * (min(max(ratio, 1), 2.2) - 1), persistent, spectrum)


def measure_still(picture: Planes) -> NoiseProfile:
    """From one picture: where it is flattest, its finest detail is noise, and the coarser bands follow from that."""
    bands = band_energies(picture, Planes(np.zeros_like(picture.luma), np.zeros_like(picture.chroma)))
    colour = halve(np.square(picture.chroma)) - bands[CELLS][1:]
    details = _few(smooth(np.concatenate([bands[:2] - bands[1:3], colour]), 2))
    # Few places are flat, so all levels share one measurement.
    fine, middle, blue, red = _quantile(details[:, _few(picture.cell_luma[0]) > _BLACK], 0.1) * 1.35
    cells = floats([min(middle, fine), blue, red]) * _STILL_OCTAVE
    variances = floats([fine + middle + cells[0], middle + cells[0], *cells, *(cells * _STILL_OCTAVE**2)])
    return NoiseProfile((variances + ROUNDING * WHITE)[:, None].repeat(_ROWS, 1))


@dataclass(frozen=True)
class Probe:
    """The note on a frame at which noise was measured."""

    profile: NoiseProfile
    alone: bool = False  # from one picture, which counts only until there is a better one


@dataclass(frozen=True)
class ProbeNoise(Stage):
    """Now and then, and once at the start of every shot, however short."""

    aligner: Aligner
    history, look_ahead = _LAG + 1, 1
    reads_pixels = True

    def __call__(self, window: Window) -> list[Item]:
        [shot], [item] = window.shots(), window.own
        age, size = len(shot.before), item.frame.size
        due = item.number % _PROBE_EVERY[size[0] * size[1] > 9e5] == 13
        if not (age in (0, _LAG) or (age < _LAG and not shot.after) or (age > _LAG and due)):
            return [item]
        rows, columns = item[Proxy].bars.area(size, size)
        top, left = (
            edge + -edge % 8 if span.stop - edge > 16 else 0 for span in (rows, columns) for edge in [span.start]
        )

        def planes(other: Item) -> Planes:
            own, its = (np.maximum(each[Proxy].picture.mean((1, 2)), 0) + 1e-3 for each in (item, other))
            frame = other.frame.cropped(top, left, rows.stop - top, columns.stop - left)
            return Planes.of(frame, self.aligner.tile, own / its)

        picture = planes(item)
        if not age:
            return [item.noting(Probe(measure_still(picture), alone=True))]
        near, far = (self.aligner.roughly_aligned(picture, planes(shot.before[-lag])) for lag in (1, min(age, _LAG)))
        return [item.noting(Probe(measure(picture, near, far)))]


def _few(maps: Floats) -> Floats:
    """(..., N): some of the cells of (..., h, w) maps."""
    return floats(maps.reshape(*maps.shape[:-2], -1)[..., :: 1 + maps.shape[-2] * maps.shape[-1] // _SAMPLES])


def _quantile(values: Floats, share: float) -> Floats:
    """(C,) from (C, N), or 0 if N is."""
    if not values.size:
        return np.zeros(len(values), np.float32)
    place = round(share * (values.shape[1] - 1))
    return np.maximum(np.partition(values, place)[:, place], 0)


def _tabulate(energy: Floats, level: Floats) -> Floats:
    lit, rows = level > _BLACK, levels_of(level, _ROWS)
    overall = _quantile(energy[:, lit], _LOW)[:, None]
    table = overall.repeat(_ROWS, 1)
    known = np.flatnonzero(np.bincount(rows[lit], minlength=_ROWS) >= max(30, len(level) // 50))
    if len(known):
        measured = np.stack([_quantile(energy[:, lit & (rows == row)], _LOW) for row in known], 1)
        table = measured[:, abs(np.arange(_ROWS)[:, None] - known).argmin(1)]
    # A level that only a moving thing has would take that thing's motion for noise.
    return floats(np.minimum(table, 3 * overall) * 1.15 + ROUNDING * WHITE[:, None])

"""Measure a clip's noise: by level of light, by scale, and by how long it stays from frame to frame."""

from dataclasses import dataclass

import torch
from torch import Tensor

from unmurk.dark.planes import Planes
from unmurk.filters import halve, resize, smooth

# The bands of `band_energies`: luma's pixels, luma's 2×2 means, Y'CbCr's cell means, and those blurred.
PIXELS, PAIRS, CELLS, PATCHES = slice(0, 1), slice(1, 2), slice(2, 5), slice(5, 8)
_WHITE = torch.tensor([1, 1 / 4, 1 / 16, 1 / 4, 1 / 4, 0.0047, 0.019, 0.019])  # white noise's variance in each
_ROUNDING = 1 / 219**2 / 12  # the variance that 8 bits add
_LEVELS = 16  # rows of the table, evenly spaced in the root of luma
_BLACK = 0.004
_LOW = 0.4
_STILL_OCTAVE = 0.4  # white noise keeps a third of its detail in the next octave, and a camera's a little more


@dataclass(frozen=True)
class NoiseProfile:
    table: Tensor  # (8, 16): variance by band and level
    textured: Tensor  # (): how many times more it is amid detail, where a codec's errors are larger
    persistent: Tensor  # (): the share of it that the next frame repeats

    @classmethod
    def plain(cls, table: Tensor) -> NoiseProfile:
        return cls(table, table.new_ones(()), table.new_zeros(()))

    def at(self, level: Tensor) -> Tensor:
        """(8, h, w) variances for a (1, h, w) map of luma."""
        fine = resize(self.table, (len(self.table), 8 * _LEVELS))
        rows = _row(level, 8 * _LEVELS).flatten()
        return fine.gather(1, rows.expand(len(fine), -1)).view(-1, *level.shape[1:])

    def flat(self) -> Tensor:
        return torch.cat([self.table.flatten(), self.textured[None], self.persistent[None]])

    @classmethod
    def from_flat(cls, values: Tensor) -> NoiseProfile:
        return cls(values[:-2].view(-1, _LEVELS), values[-2], values[-1])


def band_energies(difference: Planes) -> Tensor:
    """(8, H / 4, W / 4): the mean square of a difference in each band and cell."""
    pairs = halve(difference.luma)
    cells = torch.cat([halve(pairs), halve(difference.chroma)])
    fine = halve(torch.cat([halve(difference.luma.square()), pairs.square()]))
    return torch.cat([fine, cells.square(), smooth(cells, 2).square()])


def deviations(noise: Tensor) -> Tensor:
    """From (8, h, w) variances, the (2, h, w) standard deviations of white noise like the luma's and the chroma's."""
    return torch.cat([(noise[PIXELS] + 4 * noise[PAIRS]) / 2, 2 * noise[CELLS][1:].sum(0, keepdim=True)]).sqrt_()


def cell_detail(level: Tensor) -> Tensor:
    """The local energy of the finest detail in a (1, h, w) map of cell means."""
    return smooth((level - smooth(level)).square_())


def texture(detail: Tensor, noise: Tensor) -> Tensor:
    """From 0 where the picture is flat to 1 where its `cell_detail` is far above the (8, h, w) noise."""
    return detail / (detail + 4 * noise[CELLS][:1])


def measure(picture: Planes, near: Planes, far: Planes) -> NoiseProfile:
    """From a picture and two others aligned to it: its neighbour, and one several frames away."""
    level = halve(halve(picture.luma))
    distant, adjacent = (smooth(band_energies(picture.minus(other)), 2, 2) / 2 for other in (far, near))
    lit = level > _BLACK
    busy = texture(cell_detail(level), NoiseProfile.plain(_tabulate(distant, level)).at(level))
    repeated = 1 - adjacent[PAIRS] / (distant[PAIRS] + 1e-12)
    # Detail is harder to align over a longer way, so only flat places can tell whether a codec copies the noise.
    copying = ((_median(repeated, lit & (busy <= _median(busy, lit, 1)), 0) - 0.15) / 0.15).clamp(0, 1)
    energy = torch.lerp(torch.minimum(distant, 1.15 * adjacent), distant, copying)
    table = _tabulate(energy, level)
    ratio = energy[PIXELS] / NoiseProfile.plain(table).at(level)[PIXELS]
    textured = 1 + copying * (_median(ratio, lit & (busy > 0.5), 1).clamp(1, 2.2) - 1)
    persistent = copying * _median(repeated, lit, 0).clamp(0, 1)
    return NoiseProfile(table, textured, persistent)


def measure_still(picture: Planes) -> NoiseProfile:
    """From one picture: where it is flattest, its finest detail is noise, and the coarser bands follow from that."""
    bands = band_energies(picture)
    colour = halve(picture.chroma.square()) - bands[CELLS][1:]
    details = smooth(torch.cat([bands[:2] - bands[1:3], colour]), 2)
    # Few places are flat, so all levels share one measurement.
    fine, middle, blue, red = _quantile(details, bands[CELLS][:1] > _BLACK**2, 0.1) * 1.35
    cells = torch.stack([middle.minimum(fine), blue, red]) * _STILL_OCTAVE
    variances = torch.cat([fine + middle + cells[0], middle + cells[0], *cells, *(cells * _STILL_OCTAVE**2)])
    return NoiseProfile.plain(_rounded(variances[:, None].repeat(1, _LEVELS)))


def _row(level: Tensor, rows: int) -> Tensor:
    return (level.clamp(0, 0.999).sqrt() * rows).long()


def _median(values: Tensor, where: Tensor, default: float) -> Tensor:
    return values.where(where, torch.nan).nanmedian().nan_to_num(default)


def _quantile(maps: Tensor, where: Tensor, share: float) -> Tensor:
    """(C, 1) quantiles of (C, ...) maps under a mask, or 0 where it is empty."""
    chosen = maps.where(where, torch.nan).flatten(1)
    return chosen[:, :: 1 + chosen.shape[1] // 20_000].nanquantile(share, 1, keepdim=True).nan_to_num().clamp_min(0)


def _rounded(table: Tensor) -> Tensor:
    return table + _ROUNDING * _WHITE[:, None].to(table)


def _tabulate(energy: Tensor, level: Tensor) -> Tensor:
    """A low quantile for each level, since whatever was badly aligned can only add to the energy."""
    step = 1 + level.numel() // 20_000
    energy, level = energy.flatten(1)[:, ::step], level.flatten()[::step]
    lit, rows = level > _BLACK, _row(level, _LEVELS)
    overall = _quantile(energy, lit, _LOW)
    table = overall.repeat(1, _LEVELS)
    known = (torch.bincount(rows[lit], minlength=_LEVELS) >= max(30, len(level) // 50)).nonzero().flatten()
    if len(known):
        measured = torch.stack([energy[:, lit & (rows == row)].quantile(_LOW, 1) for row in known], 1)
        table = measured[:, (torch.arange(_LEVELS, device=rows.device)[:, None] - known).abs().argmin(1)]
    # A level that only a moving thing has would take that thing's motion for noise.
    return _rounded(torch.minimum(table, 3 * overall) * 1.15)

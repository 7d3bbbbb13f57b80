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


@dataclass(frozen=True)
class NoiseProfile:
    table: Tensor  # (8, 16): variance by band and level
    textured: Tensor  # (): how many times more it is amid detail, where a codec's errors are larger
    persistent: Tensor  # (): the share of it that the next frame repeats

    @classmethod
    def plain(cls, table: Tensor) -> "NoiseProfile":
        return cls(table, table.new_ones(()), table.new_zeros(()))

    def at(self, level: Tensor) -> Tensor:
        """(8, h, w) variances for a (1, h, w) map of luma."""
        fine = resize(self.table, (len(self.table), 8 * _LEVELS))
        rows = _row(level, 8 * _LEVELS).flatten()
        return fine.gather(1, rows.expand(len(fine), -1)).view(-1, *level.shape[1:])

    def flat(self) -> Tensor:
        return torch.cat([self.table.flatten(), self.textured[None], self.persistent[None]])

    @classmethod
    def from_flat(cls, values: Tensor) -> "NoiseProfile":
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
    busy = texture(cell_detail(level), NoiseProfile.plain(_tabulate(distant, level, 0.4)).at(level))
    calm = lit & (busy <= _median(busy, lit, 1))
    renewed = _median(adjacent[PAIRS] / (distant[PAIRS] + 1e-12), calm, 1).clamp(0.05, 1)
    # The distant frame shows noise that a codec copies, but is harder to align; each bounds the other.
    energy = torch.minimum(distant, 1.1 * adjacent / renewed)
    table = _tabulate(energy, level, 0.4) * 1.15
    ratio = energy[PIXELS] / NoiseProfile.plain(table).at(level)[PIXELS]
    persistent = 1 - renewed
    # Without a codec's copying, more difference amid detail is only imperfect alignment.
    textured = _median(ratio, lit & (busy > 0.5), 1).clamp(min=1).minimum(1 + (3 * persistent - 0.45).clamp(0, 1.2))
    return NoiseProfile(table, textured, persistent)


def shifted(picture: Planes) -> Planes:
    return Planes(picture.luma.roll((4, 4), (1, 2)), picture.chroma.roll((2, 2), (1, 2)))


def measure_still(picture: Planes) -> NoiseProfile:
    """From one picture: where it is flattest, it differs from a shifted copy of itself by noise alone."""
    energy = smooth(band_energies(picture.minus(shifted(picture))), 2, 2) / 2
    table = _tabulate(energy, halve(halve(picture.luma)), 0.1) * 1.3
    # Shading differs from its shifted copy too, and only in the coarse bands.
    table[5] = torch.minimum(table[5], 4 * _WHITE[5] * table[0])
    return NoiseProfile.plain(table)


def _row(level: Tensor, rows: int) -> Tensor:
    return (level.clamp(0, 0.999).sqrt() * rows).long()


def _median(values: Tensor, where: Tensor, default: float) -> Tensor:
    return values.where(where, torch.nan).nanmedian().nan_to_num(default)


def _tabulate(energy: Tensor, level: Tensor, quantile: float) -> Tensor:
    """A low quantile for each level, since whatever was badly aligned can only add to the energy."""
    step = 1 + level.numel() // 20_000
    energy, level = energy.flatten(1)[:, ::step], level.flatten()[::step]
    lit = level > _BLACK
    overall = energy.where(lit, torch.nan).nanquantile(quantile, 1, keepdim=True).nan_to_num()
    rows = _row(level, _LEVELS)
    table = overall.repeat(1, _LEVELS)
    common = torch.bincount(rows[lit], minlength=_LEVELS) >= max(30, len(level) // 50)
    known = common.nonzero().flatten()
    if len(known):
        measured = torch.stack([energy[:, lit & (rows == row)].quantile(quantile, 1) for row in known], 1)
        table = measured[:, (torch.arange(_LEVELS, device=rows.device)[:, None] - known).abs().argmin(1)]
    # A level that only a moving thing has would take that thing's motion for noise.
    return torch.minimum(table, 3 * overall) + _ROUNDING * _WHITE[:, None].to(table)

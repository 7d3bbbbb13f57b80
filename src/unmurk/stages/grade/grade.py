"""What the grade's controls do to R'G'B'."""

from dataclasses import dataclass, replace

import numpy as np

from unmurk.filters import Size, floats, size_of
from unmurk.frames import BT709_FLOATS, ColourMatrix, Frame
from unmurk.kernels import grade as kernels
from unmurk.kernels.compiling import Floats
from unmurk.settings import Dark, Settings

_GAMMA = 2.2
# Stops of R, G and B for a setting of 1: red against blue, and both against green.
_WARM, _MAGENTA = np.array([0.5, 0, -0.5]), np.array([0.5, 0, 0.5])
_PLAIN_GAIN = 0.03  # from this change of any gain on, what was blown out is kept wholly neutral
_LUMA = BT709_FLOATS.from_rgb[0]


@dataclass(frozen=True)
class Grade:
    """In this order, with G the greatest gain, c the contrast and s the saturation:

    1. z = gain · x, and z / ⁴√(1 + (1 − G⁻⁴) z⁴) where G > 1. One shoulder for all channels keeps a grey grey.
    2. c t / √(1 + (c² − 1) t²) where c > 1, or else c t, for the share t of the way from mid-grey to black or white.
    3. The same with s, for the share of the way from grey to the edge of the gamut.

    So nothing that lay within black and white leaves them.
    """

    exposure: float = 0  # stops
    balance: tuple[float, ...] = (1, 1, 1)  # gains of R', G' and B'
    contrast: float = 1
    saturation: float = 1

    @classmethod
    def of(cls, settings: Settings) -> Grade:
        # Dark plans its exposure with its tone, so that the denoiser knows the gain that will follow it.
        exposure = 0 if isinstance(settings, Dark) else settings.exposure
        grade = cls(exposure, contrast=settings.contrast, saturation=settings.saturation)
        if not (settings.warmth or settings.tint):
            return grade
        gains = 2 ** ((settings.warmth * _WARM + settings.tint * _MAGENTA) / _GAMMA)
        return grade.balanced(gains / (_LUMA @ gains))

    def __bool__(self) -> bool:
        return self != Grade()

    def balanced(self, gains: Floats) -> Grade:
        return replace(self, balance=tuple((self.balance * gains).tolist()))

    def for_kernels(self, matrix: ColourMatrix, chroma_size: Size) -> kernels.Grading:
        gains = 2 ** (self.exposure / _GAMMA) * np.array(self.balance)
        shoulder, whitening = max(0, 1 - gains.max() ** -4), min(1, abs(gains - 1).max() / _PLAIN_GAIN)
        return kernels.Grading(
            floats([*gains, matrix.from_rgb[0] @ gains]),
            np.float32(shoulder),
            np.float32(whitening),
            np.float32(self.contrast),
            np.float32(self.saturation),
            matrix.to_rgb,
            matrix.from_rgb,
            np.empty(chroma_size, np.float32),
        )

    def applied(self, made: Frame, given: Frame, strength: float) -> Frame:
        """To `strength` of `made` and the rest of `given`, in the one pass that mixes them."""
        assert made.size == given.size and made.subsampling == given.subsampling
        result, grading = made.blank(), self.for_kernels(made.matrix, size_of(made.stored_chroma))
        first, second = (
            (frame.stored_luma[0], frame.stored_chroma, floats(frame.reading() * share))
            for frame, share in ((made, strength), (given, 1 - strength))
        )
        planes = result.stored_luma[0], result.stored_chroma
        kernels.blend_and_grade(first, second, made.subsampling[0], grading, result.storing(), *planes)
        return result

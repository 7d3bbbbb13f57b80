"""Likeness to a reference: PSNR and SSIM by scikit-image, and VMAF by the libvmaf inside PyAV."""

import math
from collections.abc import Iterable

from skimage.metrics import mean_squared_error, structural_similarity

from unmurk.frames import Frame
from unmurk.media.vmaf import mean_vmaf

Pairs = Iterable[tuple[Frame, Frame]]  # each frame with its reference
_BEST_PSNR = 100  # for equal clips, since JSON has no infinity
_VMAF_SIDE = 48


def psnr(pairs: Pairs) -> float:
    """-10 log₁₀ of the squared error of R'G'B' in [0, 1], averaged over all frames."""
    errors = [mean_squared_error(*(frame.rgb().clip(0, 1) for frame in pair)) for pair in pairs]
    return -10 * math.log10(max(sum(errors) / len(errors), 10 ** (-_BEST_PSNR / 10)))


def ssim(pairs: Pairs) -> float:
    """The frames' mean, on BT.709 luma with the Gaussian window of Wang et al. 2004."""
    lumas = ([Frame.from_rgb(frame.rgb().clip(0, 1)).luma()[0] for frame in pair] for pair in pairs)
    how = {"data_range": 1, "gaussian_weights": True, "use_sample_covariance": False}
    scores = [float(structural_similarity(*pair, **how)) for pair in lumas]
    return sum(scores) / len(scores)


def vmaf(pairs: Pairs, size: tuple[int, int]) -> float:
    """The frames' mean by the model vmaf_v0.6.1, at their own size. NaN for frames too small for its pyramid."""
    if min(size) < _VMAF_SIDE:
        return math.nan
    return mean_vmaf(pairs, size)

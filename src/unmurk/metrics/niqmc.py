"""NIQMC (Gu et al. 2017): contrast as the information in a picture's salient parts, and the evenness of its tones."""

import numpy as np
from scipy.spatial.distance import jensenshannon
from scipy.stats import entropy

from unmurk.metrics.prediction import autoregressive, bilateral, saliency
from unmurk.metrics.statistics import Floats, Picture, resized

_SHARES = (0.2, 0.4, 0.6, 0.8, 1.0)
_STEP, _GLOBAL_WEIGHT = 7, 2.2


def niqmc(picture: Picture) -> float:
    """L - 2.2 G, in bits, so at most 6.

    L is the greatest entropy, in 64 bins, of the predicted grey of every seventh row and column, among its most
    salient 20%, 40%, … 100%. G is the Jensen-Shannon divergence of the grey's 128 bins from a flat histogram.
    """
    grey = np.round(picture @ np.array([0.298936, 0.587043, 0.114021]))
    predicted = 0.8 * bilateral(grey[..., None], 1, 3, 25.5, _STEP)[..., 0] + 0.2 * autoregressive(grey, 3, _STEP)
    ranked = predicted.round().ravel()[np.argsort(-resized(saliency(picture), *predicted.shape).ravel(), kind="stable")]
    local = max(entropy(1 + 256 * _counts(ranked[: round(share * len(ranked))], 4), base=2) for share in _SHARES)
    return float(local - _GLOBAL_WEIGHT * jensenshannon(1 + 2 * _counts(grey, 2), np.ones(128), base=2) ** 2)


def _counts(levels: Floats, spacing: int) -> Floats:
    """A histogram whose bins are centred on 0, `spacing`, …. A level midway counts to the lower, as in MATLAB."""
    bins = 256 // spacing
    return np.bincount(np.ceil(levels.ravel() / spacing - 0.5).clip(0, bins - 1).astype(int), minlength=bins) * 1.0

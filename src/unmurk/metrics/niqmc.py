"""Contrast as information, after NIQMC (Gu et al. 2017). It is not checked against its authors' values."""

import cv2
import numpy as np
from scipy.spatial.distance import jensenshannon
from scipy.stats import entropy

from unmurk.metrics.statistics import Picture

_SHARES = (0.2, 0.4, 0.6, 0.8, 1.0)
_BINS, _GLOBAL_WEIGHT = 128, 2.2


def niqmc(picture: Picture) -> float:
    """L - 2.2 G, in bits.

    L is the greatest entropy of the grey levels among the 20%, 40%, … 100% of pixels that their neighbours predict
    worst, and G is the Jensen-Shannon divergence of the histogram from a flat one. The paper predicts with an
    autoregressive model as well as the bilateral filter, and chooses the share by saliency.
    """
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    surprise = abs(grey - cv2.bilateralFilter(grey.astype(np.float32), 3, 25, 3))
    ranked = grey.ravel()[np.argsort(-surprise.ravel(), kind="stable")]
    local = max(entropy(np.bincount(ranked[: round(share * grey.size)]), base=2) for share in _SHARES)
    histogram, _ = np.histogram(grey, _BINS, (0, 256))
    return float(local - _GLOBAL_WEIGHT * jensenshannon(histogram, np.ones(_BINS), base=2) ** 2)

"""NIQE (Mittal, Soundararajan and Bovik 2013): how far a picture's statistics lie from those of pristine ones."""

import numpy as np

from unmurk.metrics.statistics import Floats, Picture, blocks, contrast_features, distance, normalised, resized

BLOCK = 96


def niqe(picture: Picture, mean: Floats, covariance: Floats) -> float:
    """On BT.601 luma in studio range, at the picture's own size. NaN unless two whole blocks have detail."""
    height, width = (side // BLOCK * BLOCK for side in picture.shape[:2])
    if not height * width:
        return np.nan
    luma = np.round(picture[:height, :width] @ np.array([65.481, 128.553, 24.966]) / 255 + 16)
    scales = (luma, BLOCK), (resized(luma.astype(np.float32), height // 2, width // 2), BLOCK // 2)
    with np.errstate(all="ignore"):
        features = np.column_stack(
            [f for plane, side in scales for f in contrast_features(blocks(normalised(plane, 7), side))]
        )
        known = np.nansum(features, 0) / np.isfinite(features).sum(0)
    return distance(known - mean, features, covariance)

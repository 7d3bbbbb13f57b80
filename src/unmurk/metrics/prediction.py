"""Predict pixels from their surroundings, as Gu et al.'s free-energy measures do. What is missed draws the eye."""

import warnings

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage
from skimage.color import lab2rgb, rgb2lab

from unmurk.metrics.statistics import Floats, Picture, resized

_SALIENCY_HEIGHT, _NARROWEST, _WIDEST = 47, 12, 750
_ILL_CONDITIONED = 1e7


def autoregressive(plane: Floats, reach: int, step: int = 1) -> Floats:
    """Every `step`th pixel as a mix of its 8 neighbours, fitted by least squares on the pixels within `reach`."""
    patches = sliding_window_view(np.pad(plane, reach + 1, "symmetric"), (3, 3))
    around = sliding_window_view(patches, (2 * reach + 1,) * 2, (0, 1))[::step, ::step]
    count = (2 * reach + 1) ** 2
    rows = []
    for row in around:
        samples = row.reshape(-1, 9, count)
        own, others = np.delete(samples[..., count // 2], 4, 1), np.delete(samples, count // 2, 2)
        neighbours = np.delete(others, 4, 1)
        normal = neighbours @ neighbours.mT
        posed = np.linalg.cond(normal, 1) <= _ILL_CONDITIONED
        weights = np.full(own.shape, 1 / 8)
        weights[posed] = np.linalg.solve(normal[posed], (neighbours @ others[:, 4, :, None])[posed])[..., 0]
        rows.append((weights * own).sum(1))
    return np.array(rows)


def bilateral(image: Floats, reach: int, space: float, tone: float, step: int = 1) -> Floats:
    """Every `step`th pixel of (H, W, C), under Gaussian weights of distance and of difference in colour."""
    padded = np.pad(image, ((reach, reach), (reach, reach), (0, 0)), constant_values=np.nan)
    windows = sliding_window_view(padded, (2 * reach + 1,) * 2, (0, 1))[::step, ::step]
    offsets = np.arange(-reach, reach + 1) ** 2
    unlike = ((windows - image[::step, ::step, :, None, None]) ** 2).sum(2, keepdims=True)
    weights = np.exp(-unlike / (2 * tone**2) - (offsets[:, None] + offsets) / (2 * space**2))
    return np.asarray(np.nansum(weights * windows, (3, 4)) / np.nansum(weights, (3, 4)))


def saliency(picture: Picture) -> Floats:
    """FES (Gu et al. 2015), 47 pixels high: the local entropy of the prediction's error in L, a and b."""
    width = min(max(-(-picture.shape[1] * _SALIENCY_HEIGHT // picture.shape[0]), _NARROWEST), _WIDEST)
    small = np.dstack([resized(plane, _SALIENCY_HEIGHT, width) for plane in picture.transpose(2, 0, 1)])
    mixed = np.dstack([autoregressive(plane, 2) for plane in small.transpose(2, 0, 1)])
    with warnings.catch_warnings(action="ignore"):  # of colours that it clips
        smoothed = lab2rgb(bilateral(rgb2lab(small / 255), 3, 2, 20)) * 255
    errors = _lab_levels((mixed + 0.3 * smoothed) / 1.3) - _lab_levels(small)
    maps = [ndimage.gaussian_filter(_local_entropy(error), 10, radius=2) for error in errors.transpose(2, 0, 1)]
    return np.average([((each - each.min()) / (np.ptp(each) or 1)) ** 2 for each in maps], 0, (1.5, 1, 1))


def _lab_levels(rgb: Floats) -> Floats:
    """CIELAB in 8-bit steps."""
    return np.asarray(rgb2lab(rgb.round().clip(0, 255) / 255) * (2.55, 1, 1)).round()


def _local_entropy(errors: Floats) -> Floats:
    """Of each 7×7 window's histogram from -255 to 255, in which a pixel counts 255 and an empty bin 1."""
    windows = sliding_window_view(np.pad(errors, 3, "symmetric"), (7, 7)).reshape(*errors.shape, 49)
    alike = (windows[..., None] == windows[..., None, :]).sum(-1)
    counts, total = 1 + 255 * alike, 511 + 255 * 49
    return np.asarray(np.log2(total) - (counts * np.log2(counts) / alike).sum(-1) / total)

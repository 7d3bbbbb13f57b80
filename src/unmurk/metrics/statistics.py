"""Natural scene statistics, which NIQE and IL-NIQE share. A fit takes (..., N) samples, and is NaN if they are flat."""

from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from scipy.special import gamma

Picture = NDArray[np.uint8]
Floats = NDArray[np.floating[Any]]

_SHAPES = np.arange(0.2, 10.0005, 0.001)
_RATIOS = gamma(2 / _SHAPES) ** 2 / (gamma(1 / _SHAPES) * gamma(3 / _SHAPES))
_NEIGHBOURS = ((0, 1), (1, 0), (1, 1), (1, -1))


def resized(plane: NDArray[Any], height: int, width: int) -> Floats:
    """As MATLAB's `imresize`: Keys' cubic, mirrored at the edges, down the columns first.

    8-bit levels are rounded after each pass; anything else is float32.
    """
    margin = 2 * (max(plane.shape) // min(height, width) + 1)
    image = Image.fromarray(np.pad(plane, margin, "symmetric").T)
    box = (margin, margin, margin + plane.shape[0], margin + plane.shape[1])
    return np.asarray(image.resize((height, width), Image.Resampling.BICUBIC, box), np.float64).T.copy()


def blocks(plane: NDArray[Any], side: int) -> Floats:
    """(count, side, side): the whole blocks of an (H, W) plane."""
    rows, columns = (length // side for length in plane.shape)
    whole = plane[: rows * side, : columns * side]
    return whole.reshape(rows, side, columns, side).swapaxes(1, 2).reshape(-1, side, side)


def normalised(plane: Floats, taps: int) -> Floats:
    """(I - μ) / (σ + 1), with μ and σ under a Gaussian window of deviation taps / 6."""
    mean, square = (
        cv2.GaussianBlur(each, (taps, taps), taps / 6, borderType=cv2.BORDER_REPLICATE) for each in (plane, plane**2)
    )
    # Rounded, or the signs of a flat area's rounding errors would count as texture.
    return np.asarray(np.round(plane - mean, 9) / (np.sqrt(abs(square - mean**2)) + 1))


def fit_asymmetric(samples: Floats) -> tuple[Floats, Floats, Floats]:
    """An asymmetric generalised Gaussian's shape α, and its left and right scales, by matching moments."""
    squares = samples**2
    left, right = (np.sqrt((squares * side).sum(-1) / side.sum(-1)) for side in (samples < 0, samples > 0))
    skew = left / right
    ratio = abs(samples).mean(-1) ** 2 / squares.mean(-1) * (skew**3 + 1) * (skew + 1) / (skew**2 + 1) ** 2
    shape = np.interp(ratio, _RATIOS, _SHAPES)
    scale = np.sqrt(gamma(1 / shape) / gamma(3 / shape))
    return shape, left * scale, right * scale


def fit_symmetric(samples: Floats) -> list[Floats]:
    """The shape, and the mean of the two scales."""
    shape, left, right = fit_asymmetric(samples)
    return [shape, (left + right) / 2]


def fit_weibull(samples: Floats) -> list[Floats]:
    """The most likely scale λ and shape k: Newton's method on Σ xᵏ ln x / Σ xᵏ - 1/k = mean ln x."""
    centre = np.log(samples).mean(-1, keepdims=True)
    logs = np.log(samples) - centre
    shape = 1.28 / logs.std(-1, keepdims=True)
    for _ in range(6):
        weights = np.exp(shape * logs)
        first, second = (
            (weights * each).sum(-1, keepdims=True) / weights.sum(-1, keepdims=True) for each in (logs, logs**2)
        )
        shape = np.maximum(shape - (first - 1 / shape) / (second - first**2 + 1 / shape**2), shape / 2)
    scale = np.exp(centre) * np.exp(shape * logs).mean(-1, keepdims=True) ** (1 / shape)
    return [scale[..., 0], shape[..., 0]]


def contrast_features(patches: Floats) -> list[Floats]:
    """18 figures for each of (count, side, side) normalised blocks: their own, and their neighbours' products'."""
    features = fit_symmetric(patches.reshape(len(patches), -1))
    for step in _NEIGHBOURS:
        shape, left, right = fit_asymmetric((patches * np.roll(patches, step, (1, 2))).reshape(len(patches), -1))
        features += [shape, (right - left) * gamma(2 / shape) / gamma(1 / shape), left, right]
    return features


def distance(offsets: Floats, features: Floats, pristine: Floats) -> float:
    """The mean of √(dᵀ ((Σ_pristine + Σ_features) / 2)⁻¹ d) over the rows d of `offsets`; NaN if it is flat."""
    usable = features[np.isfinite(features).all(1)]
    if len(usable) < 2:
        return np.nan
    # NumPy's takes every core whatever else runs, and on a busy machine its threads wait seconds for each other.
    covariance = torch.from_numpy((pristine + np.cov(usable, rowvar=False)) / 2)
    inverse = torch.linalg.pinv(covariance, rtol=1e-15, hermitian=True).numpy()
    return float(np.sqrt((offsets @ inverse * offsets).sum(-1)).mean())

"""UIQM (Panetta, Gao and Agaian 2016) and UCIQE (Yang and Sowmya 2015). Each docstring states its convention."""

import cv2
import numpy as np
from scipy.special import xlogy
from scipy.stats import trim_mean
from skimage.color import rgb2lab

from unmurk.metrics.statistics import Floats, Picture, blocks

_BLOCK = 8
_LUMA = np.array([0.299, 0.587, 0.114])


def uiqm(picture: Picture) -> float:
    """0.0282 UICM + 0.2953 UISM + 3.5753 UIConM, on levels from 0 to 255 and blocks of 8×8."""
    rgb = picture.astype(float)
    return 0.0282 * colourfulness(rgb) + 0.2953 * sharpness(rgb) + 3.5753 * contrast(rgb)


def colourfulness(rgb: Floats) -> float:
    """UICM = -0.0268 |μ| + 0.1586 √Σσ² of R - G and (R + G)/2 - B. μ leaves out a tenth at each end."""
    opponents = rgb.reshape(-1, 3) @ np.array([[1, -1, 0], [0.5, 0.5, -1]]).T
    mean = trim_mean(opponents, 0.1)
    return float(-0.0268 * np.hypot(*mean) + 0.1586 * np.sqrt(((opponents - mean) ** 2).mean(0).sum()))


def sharpness(rgb: Floats) -> float:
    """UISM: the blocks' mean of 2 ln(max / min) of each channel times its Sobel magnitude, weighted as luma.

    A block whose least value is 0 counts as 0.
    """
    measures = []
    for plane in rgb.transpose(2, 0, 1).copy():
        low, high = _extremes(plane * np.hypot(cv2.Sobel(plane, -1, 1, 0), cv2.Sobel(plane, -1, 0, 1)))
        measures.append(2 * np.log(high[low > 0] / low[low > 0]).sum() / len(low))
    return float(_LUMA @ measures)


def contrast(rgb: Floats) -> float:
    """UIConM: the blocks' mean of -c ln c, where c = (max - min) / (max + min) of luma, in ordinary arithmetic."""
    low, high = _extremes(rgb @ _LUMA)
    michelson = (high - low) / np.maximum(high + low, 1e-9)
    return float(-xlogy(michelson, michelson).mean())


def uciqe(picture: Picture) -> float:
    """0.4680 σ(C) + 0.2745 (L's 99th - 1st percentile) + 0.2576 mean(C / √(C² + L²)), in CIELAB divided by 100."""
    lightness, a, b = rgb2lab(picture).transpose(2, 0, 1) / 100
    chroma, (low, high) = np.hypot(a, b), np.percentile(lightness, [1, 99])
    saturation = chroma / np.maximum(np.hypot(chroma, lightness), 1e-9)
    return float(0.4680 * chroma.std() + 0.2745 * (high - low) + 0.2576 * saturation.mean())


def _extremes(plane: Floats) -> tuple[Floats, Floats]:
    tiles = blocks(plane, _BLOCK)
    return tiles.min((1, 2)), tiles.max((1, 2))

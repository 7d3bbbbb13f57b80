"""IL-NIQE (Zhang, Zhang and Bovik 2015): NIQE with colour, gradient and frequency, scored block by block."""

import math
from collections.abc import Iterator

import cv2
import numpy as np
from scipy import fft, ndimage

from unmurk.metrics.statistics import (
    Floats,
    Picture,
    blocks,
    contrast_features,
    distance,
    fit_symmetric,
    fit_weibull,
    normalised,
    resized,
)

_SIDE, _BLOCK = 524, 84
_OPPONENT = np.array([[0.3, 0.04, -0.35], [0.34, -0.6, 0.17], [0.06, 0.63, 0.27]])
_LOG_OPPONENT = np.array([[1, 1, 1], [1, 1, -2], [1, -1, 0]]) / np.sqrt([[3], [6], [2]])
_LARGEST_FEATURE = 10_000


def ilniqe(picture: Picture, mean: Floats, covariance: Floats, centre: Floats, axes: Floats) -> float:
    """The picture is resized to 524×524. `centre` and `axes` take a block's 468 features to the model's own."""
    if not np.ptp(picture, axis=(0, 1)).any():
        return np.nan
    used = _SIDE // _BLOCK * _BLOCK
    rgb = np.stack([resized(plane, _SIDE, _SIDE)[:used, :used] for plane in picture.transpose(2, 0, 1)])
    bell = cv2.getGaussianKernel(6, 0.9)
    half = ndimage.correlate(rgb, (bell @ bell.T)[None], mode="nearest", origin=(0, -1, -1))[:, ::2, ::2]
    with np.errstate(all="ignore"):
        features = np.column_stack([*_features(rgb, 1), *_features(half, 2)]).clip(max=_LARGEST_FEATURE)
        reduced = (features - centre.T) @ axes
        usable = np.isfinite(reduced).all(1)
        reduced[~usable] = reduced[usable].sum(0) / usable.sum()
    return distance(reduced - mean, reduced[usable], covariance)


def _features(rgb: Floats, scale: int) -> Iterator[Floats]:
    """234 figures for each block, in the model's order."""
    side, opponent = _BLOCK // scale, np.tensordot(_OPPONENT, rgb, 1)

    def samples(plane: Floats) -> Floats:
        return blocks(plane, side).reshape(-1, side * side)

    def magnitudes(gradients: list[list[Floats]]) -> Iterator[Floats]:
        for x, y in gradients:
            yield from fit_weibull(samples(np.sqrt(x**2 + y**2) + np.finfo(float).eps))

    responses = list(_log_gabor(opponent[2], shortest=2.4 / scale**0.87))
    of_colours, of_responses = (
        [_gradient(plane, 1.66 / scale**0.28) for plane in each] for each in (opponent, responses)
    )
    yield from contrast_features(blocks(normalised(opponent[2], 5), side))
    yield from magnitudes(of_colours)
    logs = np.log(rgb + 1e-5)
    for plane in np.tensordot(_LOG_OPPONENT, logs - logs.mean((1, 2), keepdims=True), 1):
        yield from (samples(plane).mean(1), samples(plane).var(1, ddof=1))
    for planes in (*of_colours, responses, *of_responses):
        for plane in planes:
            yield from fit_symmetric(samples(plane))
    yield from magnitudes(of_responses)


def _gradient(plane: Floats, sigma: float) -> list[Floats]:
    """Convolutions with x·exp(-r²/2σ²) and y·exp(-r²/2σ²), with zeros past the edge."""
    taps = np.arange(-math.ceil(3 * sigma), math.ceil(3 * sigma) + 1)
    bell = np.exp(-(taps**2) / (2 * sigma**2))
    kernels = (-taps * bell, bell), (bell, -taps * bell)
    return [np.asarray(cv2.sepFilter2D(plane, -1, x, y, borderType=cv2.BORDER_CONSTANT), float) for x, y in kernels]


def _log_gabor(plane: Floats, shortest: float) -> Iterator[Floats]:
    """The real and imaginary responses at three wavelengths and four orientations."""
    x, y = np.meshgrid(fft.fftfreq(plane.shape[1]), fft.fftfreq(plane.shape[0]))
    radius, angle, spectrum = np.hypot(x, y), np.arctan2(-y, x), fft.fft2(plane)
    turns = [(angle - turn * np.pi / 4 + np.pi) % (2 * np.pi) - np.pi for turn in range(4)]
    fans = [np.exp(-(turn**2) / (2 * (np.pi / 4 / 1.1) ** 2)) for turn in turns]
    for wavelength in shortest * 1.31 ** np.arange(3):
        ring = spectrum * np.exp(-(np.log(radius * wavelength) ** 2) / (2 * np.log(0.55) ** 2))
        for fan in fans:
            response = fft.ifft2(ring * fan)
            yield from (response.real.copy(), response.imag.copy())

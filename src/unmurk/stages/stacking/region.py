"""Stack one flat thing on a finer grid.

The result is a weighted mean of the frames' own pixels under one linear filter, so it can invent nothing.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from unmurk.analysis.noise import PIXELS, ROUNDING
from unmurk.filters import floats, median, mix_channels, resize, size_of, smooth
from unmurk.frames import BT709_FLOATS, Frame
from unmurk.kernels.compiling import Floats
from unmurk.stage import Item
from unmurk.stages.denoise.conditions import Conditions
from unmurk.stages.stacking.tracking import Homography, Region, scaling, seen_through, track

_LENS = 0.25  # pixels: the standard deviation of the least blur that a lens adds
_OUTLIER = 4  # times the usual error's energy, a place shows something else
_SPECTRUM_FALLS = 2.4  # the power of frequency by which a picture's energy falls
_DOUBT, _DOUBT_ALONE = 0.004, 0.15  # of the blur's model, as a share of the signal: in any stack, and in one frame


def stack_region(items: Sequence[Item], middle: int, region: Region, zoom: int) -> tuple[Frame, list[int]]:
    """The region of a shot's `middle`th frame, `zoom` times as fine, and the numbers of the frames that are in it."""
    places = track([item.frame.stored_luma[0] for item in items], middle, region)
    size = region.height, region.width
    # The frames nearest in time say what is there, where something has moved across it since.
    near = sorted(places, key=lambda index: abs(index - middle))[:7]
    template = np.median([_view(items[index], places[index], size)[0] for index in near], 0)
    total, weights = floats(0), floats(1e-6)
    for index, place in places.items():
        luma = _view(items[index], place, size)[0]
        gain = median(smooth(template) / np.maximum(smooth(luma), 1e-3))
        error = smooth(np.square(luma * gain - template), 4)
        fits = 1 / (1 + np.square(np.square(error / (_OUTLIER * median(error) + ROUNDING))))
        # A frame's own pixels, as squares: interpolating them would blur away what the others could add.
        how = cv2.INTER_NEAREST if zoom > 1 else cv2.INTER_CUBIC
        fine = _view(items[index], place @ scaling(1 / zoom, 1 / zoom), (size[0] * zoom, size[1] * zoom), how)
        weight = resize(fits + 1e-3 * (index == middle), size_of(fine))
        total, weights = total + fine * (weight * gain), weights + weight
    mean, noise = floats(total / weights), items[middle][Conditions].noise
    copies = 1 + (len(places) - 1) * (1 - noise.persistent)
    variance = float(noise.at(floats([template.mean()]))[PIXELS, 0]) / copies
    doubt = _DOUBT + _DOUBT_ALONE / len(places)
    luma, chroma = (_sharpened(planes, zoom, variance, doubt, side) for planes, side in ((mean[:1], 1), (mean[1:], 2)))
    return Frame(luma, chroma), sorted(items[index].number for index in places)


def _view(item: Item, place: Homography, size: tuple[int, int], how: int = cv2.INTER_CUBIC) -> Floats:
    """(3, h, w) Y'CbCr: what a frame, without its flicker, shows through a homography."""
    frame, (down, across) = item.frame, item.frame.subsampling
    luma = seen_through(frame.stored_luma[0], place, size, how)
    chroma = (seen_through(plane, scaling(1 / across, 1 / down) @ place, size, how) for plane in frame.stored_chroma)
    matrix = BT709_FLOATS.from_rgb @ (item[Conditions].gains[:, None] * frame.matrix.stored_to_rgb)
    return mix_channels(matrix, floats([luma, *chroma, np.ones(size)]))


def _sharpened(planes: Floats, zoom: int, variance: float, doubt: float, side: int) -> Floats:
    """Wiener's filter for the blur of a lens and of pixels `side` wide, which counts twice where they were enlarged.

    `variance` is that of the noise in one of a frame's pixels, after stacking.
    """
    height, width = size_of(planes)
    mirrored = np.pad(planes, [(0, 0), (0, height), (0, width)], "symmetric")
    spectrum = np.fft.rfft2(mirrored)
    down, across = np.fft.fftfreq(2 * height)[:, None] * zoom, np.fft.rfftfreq(2 * width) * zoom  # cycles a pixel
    frequency, box = np.hypot(down, across).clip(1e-3), np.sinc(down * side) * np.sinc(across * side)
    enlarging = box if zoom > 1 else 1
    blur = enlarging * (box * np.exp(-2 * (np.pi * _LENS * frequency) ** 2) if zoom > 1 else 1)
    power = np.square(abs(spectrum)).mean(0) / mirrored[0].size
    noise = variance * (zoom * side) ** 2 * (np.square(enlarging) + 0.05)
    band = (frequency > 0.08 / side) & (frequency < 0.3 / side)
    level = np.maximum(power - noise, 0) * frequency**_SPECTRUM_FALLS / np.maximum(np.square(blur), 0.1)
    signal = (level[band].mean() if band.any() else 1) * frequency**-_SPECTRUM_FALLS + 1e-12
    restored = np.fft.irfft2(
        spectrum * (blur * signal / ((np.square(blur) + doubt * frequency.clip(max=0.5) * 2) * signal + noise)),
        size_of(mirrored),
    )
    return floats(restored[:, :height, :width])

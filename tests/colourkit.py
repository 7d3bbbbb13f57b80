"""Small scenes and .cube files, and the grade's plain formula."""

from itertools import product

import cv2
import numpy as np

LUMA = np.array([0.2126, 0.7152, 0.0722])
SLATE = "0.25,0.75"  # where `scene` has one


def scene(seed=0, frames=6, cast=(0.6, 0.9, 0.8)):
    """(T, 48, 64, 3) floats, with a grey slate at the lower left."""
    picture = cv2.resize(np.random.default_rng(seed).random((12, 16, 3), np.float32), (64, 48)) * 0.7 + 0.1
    picture[28:44, 8:24] = 0.6
    return np.stack([picture * np.float32(cast)] * frames)


def cast_of_slate(frames):
    """By frame, the spread of its channels."""
    return np.ptp(np.asarray(frames)[:, 34:38, 14:18].mean((1, 2)), axis=1)


def cube(function, size=5, header=""):
    rows = (function(np.array(bgr[::-1])) for bgr in product(np.linspace(0, 1, size), repeat=3))
    return f"{header}LUT_3D_SIZE {size}\n" + "".join(f"{r:.6f} {g:.6f} {b:.6f}\n" for r, g, b in rows)


def plain_grade(rgb, grade):
    """Of (3, h, w)."""

    def eased(share, gain):
        return gain / np.sqrt(1 + max(gain**2 - 1, 0) * np.minimum(share**2, 1))

    gains = 2 ** (grade.exposure / 2.2) * np.array(grade.balance)
    lifted = rgb * gains[:, None, None]
    above = lifted / (1 + max(0, 1 - gains.max() ** -4) * lifted**4) ** 0.25 - 0.46
    toned = 0.46 + above * eased(above / np.where(above > 0, 0.54, 0.46), grade.contrast)
    toned += min(1, abs(gains - 1).max() / 0.03) * rgb.min(0).clip(0, 1) ** 32 * (toned.max(0) - toned)
    luma = np.tensordot(LUMA, toned, 1)
    up, down = (toned.max(0) - luma) / (1 - luma).clip(1e-4), (luma - toned.min(0)) / luma.clip(1e-4)
    return luma + (toned - luma) * eased(np.maximum(up, down), grade.saturation)

"""A picture's own colours to sRGB and back, so that one scene gets one correction however it was saved.

Colours that sRGB cannot show lie below 0 or above 1, with its curve mirrored about 0, and so survive the round trip.
"""

import struct
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import cv2
import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL.ExifTags import IFD, Interop

from unmurk.media.photo.tags import Tags
from unmurk.media.pixels import BT2020, HLG, PQ

SRGB_RANGE = (-1.0, 2.0)  # holds all of ProPhoto RGB, the widest space in use
_STEPS = 1 << 16
_STRIP = 1 << 14  # pixels at a time, which stay in the cache
_D65 = (0.3127, 0.3290)
# x and y of red, green and blue, by their code in ITU-T H.273.
_BT709 = (0.64, 0.33, 0.3, 0.6, 0.15, 0.06)
_PRIMARIES = {BT2020: (0.708, 0.292, 0.17, 0.797, 0.131, 0.046), 12: (0.68, 0.32, 0.265, 0.69, 0.15, 0.06)}
_LINEAR = 8  # the transfer's code
_SCREEN_GAMMAS = (1.8, 2.6)  # programs state any of these for what every screen shows as sRGB
_SAME = 0.002  # in linear light: the makers' sRGB profiles differ by less


@dataclass(frozen=True, eq=False)
class ColourSpace:
    curves: NDArray[np.float32]  # (_STEPS, 1, 3): each channel's linear light, by its 16-bit level
    inverse_curves: NDArray[np.float32]  # likewise its level in [0, 1], by the square root of its light
    matrix: NDArray[np.float64]  # from its linear light to sRGB's

    def to_srgb(self, picture: NDArray[Any]) -> NDArray[np.float32]:
        """From (H, W, 3) of 8 or 16 bits."""
        curves = self.curves[::257].copy() if picture.dtype == np.uint8 else self.curves
        coded = np.empty(picture.shape, np.float32)
        for rows in _strips(picture):
            light = cv2.transform(cv2.LUT(np.ascontiguousarray(picture[rows]), curves), self.matrix)
            size = np.abs(light)
            # The curve is a line near black, and lies below that line from there on.
            np.minimum(size * 12.92, cv2.pow(size.clip(min=0.0031308), 1 / 2.4) * 1.055 - 0.055, out=size)
            np.copysign(size, light, out=coded[rows])
        return coded

    def from_srgb(self, picture: NDArray[np.float32], dtype: type[np.unsignedinteger]) -> NDArray[Any]:
        levels, own = np.rint(self.inverse_curves * np.iinfo(dtype).max).astype(dtype), np.empty(picture.shape, dtype)
        inverse = np.linalg.inv(self.matrix)
        for rows in _strips(picture):
            light = cv2.transform(_srgb_light(picture[rows]), inverse).clip(0, 1)
            own[rows] = cv2.LUT((np.sqrt(light) * (_STEPS - 1) + 0.5).astype(np.uint16), levels)
        return own


def colour_space(tags: Tags) -> ColourSpace | None:
    """None for sRGB, for HDR, and for a description that cannot be used."""
    return _measure(profile) if not is_hdr(tags) and (profile := profile_of(tags)) else None


def is_hdr(tags: Tags) -> bool:
    return bool(tags.cicp and tags.cicp[1] in (HLG, PQ))


def profile_of(tags: Tags) -> bytes:
    """The file's ICC profile, or one that says what its other tags do. Empty for plain sRGB."""
    if tags.profile or is_hdr(tags):
        return tags.profile
    white, primaries, gamma, chunks = _D65, _BT709, None, dict(tags.chunks)
    if tags.cicp:
        primaries, gamma = _PRIMARIES.get(tags.cicp[0], _BT709), 1.0 if tags.cicp[1] == _LINEAR else None
    elif tags.exif.get(IFD.Exif, {}).get(IFD.Interop, {}).get(Interop.InteropIndex) in ("R03", b"R03"):
        return bytes(imagecodecs.cms_profile("adobergb"))  # cameras say it in this way alone
    elif b"sRGB" not in chunks:
        if len(points := chunks.get(b"cHRM", b"")) == 32 and all(numbers := struct.unpack(">8I", points)):
            x, y, *rest = (number / 1e5 for number in numbers)
            white, primaries = (x, y), tuple(rest)
        if inverse := int.from_bytes(chunks.get(b"gAMA", b"")):
            gamma = None if _SCREEN_GAMMAS[0] < 1e5 / inverse < _SCREEN_GAMMAS[1] else 1e5 / inverse
    if (white, primaries, gamma) == (_D65, _BT709, None):
        return b""
    curve: dict[str, Any] = {"gamma": gamma} if gamma else {"transferfunction": "srgb"}
    try:
        return bytes(imagecodecs.cms_profile("rgb", whitepoint=white, primaries=primaries, **curve))
    except imagecodecs.CmsError:
        return b""


@lru_cache(maxsize=8)
def _measure(profile: bytes) -> ColourSpace | None:
    """Little CMS converts a ramp of each channel. Tables made of that are many times faster than it is on floats."""
    levels = np.linspace(0, 1, _STEPS, dtype=np.float32)
    ramps = levels[None, :, None] * np.eye(3, dtype=np.float32)[:, None]
    linear, intent = imagecodecs.cms_profile("linearrgb"), imagecodecs.CMS.INTENT.RELATIVE_COLORIMETRIC
    try:
        light = imagecodecs.cms_transform(ramps, profile, linear, colorspace="rgb", planar=False, intent=intent)
    except imagecodecs.CmsError, ValueError:
        return None
    light = (light - light[:, :1]).astype(np.float64)
    primaries = light[:, -1]
    if not np.linalg.det(primaries) > _SAME:
        return None
    curves = np.maximum.accumulate(np.einsum("cnk,ck->nc", light, primaries) / (primaries**2).sum(1))
    matrix = primaries.T / primaries.sum(0)[:, None]  # white stays white
    if max(abs(matrix - np.eye(3)).max(), abs(curves - _srgb_light(levels[:, None])).max()) < _SAME:
        return None
    inverse = np.stack([np.interp(levels, np.sqrt(curve), levels) for curve in curves.T], axis=1)
    inverse[0] = 0  # where a curve starts flat, black is its first level
    return ColourSpace(np.ascontiguousarray(curves[:, None], np.float32), inverse[:, None].astype(np.float32), matrix)


def _srgb_light(coded: NDArray[np.float32]) -> NDArray[np.float32]:
    size = np.abs(coded)
    light = cv2.pow((size + np.float32(0.055)) / np.float32(1.055), 2.4)
    return np.asarray(np.where(size <= 0.04045, coded / np.float32(12.92), np.copysign(light, coded)), np.float32)


def _strips(picture: NDArray[Any]) -> list[slice]:
    step = max(1, _STRIP // picture.shape[1])
    return [slice(top, top + step) for top in range(0, len(picture), step)]

"""Pixel aspect in Matroska.

Its muxer reads the aspect from a field that PyAV cannot set, and FFV1 and ProRes have no other place for it. So the
stream is given a rotation, which holds 14 bytes of the header, and the display's shape is written over those.
"""

import struct
from fractions import Fraction
from pathlib import Path

import av

from unmurk.media.pixels import Pixels

MUXER_OPTIONS = {"write_crc32": "0"}
_ROTATION = bytes.fromhex("76708b 767588") + struct.pack(">d", 90)  # Projection, holding ProjectionPoseRoll
_UNKNOWN_UNIT, _RATIO_UNIT = bytes.fromhex("54b28104"), bytes.fromhex("54b28103")  # DisplayUnit
_WIDTH, _HEIGHT = bytes.fromhex("54b084"), bytes.fromhex("54ba84")  # DisplayWidth, DisplayHeight
_HEADER_BYTES = 1 << 16


def reserve_aspect(stream: av.VideoStream) -> None:
    stream.set_display_rotation(90)


def write_aspect(path: Path, pixels: Pixels) -> None:
    wide = pixels.width * Fraction(pixels.aspect or 1)
    with path.open("r+b") as file:
        header = file.read(_HEADER_BYTES)
        rotation = header.index(_ROTATION)
        width, height = round(wide), pixels.height  # WebM has no unit but pixels
        if (unit := header.rfind(_UNKNOWN_UNIT, 0, rotation)) >= 0:
            width, height = (wide / pixels.height).as_integer_ratio()
            file.seek(unit)
            file.write(_RATIO_UNIT)
        file.seek(rotation)
        file.write(_WIDTH + width.to_bytes(4) + _HEIGHT + height.to_bytes(4))

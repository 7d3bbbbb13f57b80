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
_HEADER_BYTES = 1 << 16


def reserve_aspect(stream: av.VideoStream) -> None:
    stream.set_display_rotation(90)


def write_aspect(path: Path, pixels: Pixels) -> None:
    width, height = (Fraction(pixels.width, pixels.height) * (pixels.aspect or 1)).as_integer_ratio()
    shape = b"\x54\xb0\x84" + width.to_bytes(4) + b"\x54\xba\x84" + height.to_bytes(4)  # DisplayWidth, DisplayHeight
    with path.open("r+b") as file:
        header = file.read(_HEADER_BYTES)
        rotation = header.index(_ROTATION)
        for place, element in ((rotation, shape), (header.rindex(_UNKNOWN_UNIT, 0, rotation), _RATIO_UNIT)):
            file.seek(place)
            file.write(element)

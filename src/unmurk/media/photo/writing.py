"""Write a picture file, with as many of its tags as the format holds."""

import os
import struct
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image
from PIL.ExifTags import IFD, Base

from unmurk.media.photo import png
from unmurk.media.photo.colour import is_hdr, profile_of
from unmurk.media.photo.tags import Tags, as_photoshop_resource

FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".tif": "TIFF", ".tiff": "TIFF", ".webp": "WebP"}
LONGEST_WEBP_SIDE = 16383
_QUALITY = 95
_SEGMENT_BYTES = 65500  # what a JPEG's segment holds beside its own name
_APP13 = 0xED
_ENTRY_BYTES = 12  # in a TIFF directory


def fit_tags(tags: Tags, form: str) -> tuple[Tags, list[str]]:
    """Those that the format holds, and the names of the rest."""
    lost = []
    if form != "PNG":
        lost += ["the HDR tags"] if is_hdr(tags) and not tags.profile else []
        lost += ["the PNG's text"] if any(kind in png.TEXT_KINDS for kind, _ in tags.chunks) else []
        tags = replace(tags, profile=profile_of(tags))
    elif not (tags.cicp or tags.chunks):
        tags = replace(tags, profile=profile_of(tags))
    if form != "JPEG" and tags.segments:
        lost.append("the JPEG's comment or extended XMP")
    if tags.iptc and (form == "WebP" or (form == "JPEG" and len(tags.iptc) > _SEGMENT_BYTES)):
        tags, lost = replace(tags, iptc=b""), [*lost, "the IPTC tags"]
    if form == "JPEG" and len(tags.xmp) > _SEGMENT_BYTES:
        tags, lost = replace(tags, xmp=b""), [*lost, "the XMP tags"]
    if form == "JPEG" and len(tags.exif_bytes()) > _SEGMENT_BYTES:
        inner = {tag: value for tag, value in tags.exif.get(IFD.Exif, {}).items() if tag != Base.MakerNote}
        tags, what = replace(tags, exif=tags.exif | {IFD.Exif: inner}), "the maker's note"
        if len(tags.exif_bytes()) > _SEGMENT_BYTES:
            tags, what = replace(tags, exif={Base.Software: tags.exif[Base.Software]}), "the EXIF tags"
        lost.append(what)
    return tags, lost


def encode(path: Path, picture: NDArray[Any], tags: Tags, form: str) -> None:
    """`picture` is (H, W, C) of grey, RGB or RGBA, and `tags` come from `fit_tags`."""
    grey = picture.shape[2] == 1 and form != "WebP"  # which stores grey as colour
    if tags.profile[16:20] != (b"GRAY" if grey else b"RGB "):
        tags = replace(tags, profile=b"")
    if form == "PNG":
        _encode_png(path, picture, tags)
    elif form == "TIFF":
        _encode_tiff(path, picture, tags)
    else:
        iptc = [(_APP13, b"Photoshop 3.0\0" + as_photoshop_resource(tags.iptc))] if tags.iptc else []
        extra = b"".join(
            struct.pack(">BBH", 0xFF, code, len(data) + 2) + data for code, data in (*iptc, *tags.segments)
        )
        blocks = {"exif": b"Exif\0\0" + tags.exif_bytes(), "xmp": tags.xmp, "icc_profile": tags.profile, "extra": extra}
        Image.fromarray(picture.squeeze()).save(path, form, quality=_QUALITY, **blocks)


def _encode_png(path: Path, picture: NDArray[Any], tags: Tags) -> None:
    """By OpenCV, which has 16 bits and is several times faster than Pillow."""
    bgr = picture.take([2, 1, 0, 3][: picture.shape[2]], axis=2) if picture.shape[2] > 1 else picture
    coded = memoryview(np.ravel(cv2.imencode(".png", bgr)[1]).data)
    chunks = [(b"eXIf", tags.exif_bytes()), *tags.chunks]
    if tags.cicp and tags.cicp != (2, 2):  # unspecified
        chunks.append((b"cICP", bytes([*tags.cicp, 0, 1])))  # RGB, full range
    if tags.profile:
        chunks.append((b"iCCP", b"ICC profile\0\0" + zlib.compress(tags.profile)))
    if tags.xmp:
        chunks.append((b"iTXt", png.XMP_KEYWORD + bytes(5) + tags.xmp))
    if tags.iptc:
        chunks.append(png.to_raw_profile("iptc", as_photoshop_resource(tags.iptc)))
    with path.open("wb") as file:
        file.writelines([coded[: png.HEADER_BYTES], *(png.pack(*chunk) for chunk in chunks), coded[png.HEADER_BYTES :]])


def _encode_tiff(path: Path, picture: NDArray[Any], tags: Tags) -> None:
    blocks = ((Base.XMLPacket, "B", tags.xmp), (Base.IPTCNAA, 7, tags.iptc))  # 7 is the type UNDEFINED
    tifffile.imwrite(
        path,
        picture.squeeze(),
        byteorder="<" if tags.byte_order == "<" else ">",
        photometric="minisblack" if picture.shape[2] == 1 else "rgb",
        compression="zlib",
        compressionargs={"level": 1},
        predictor=True,
        iccprofile=tags.profile or None,
        extratags=[(code, kind, len(data), data, True) for code, kind, data in blocks if data],
        metadata=None,
    )
    _add_exif(path, tags)


def _add_exif(path: Path, tags: Tags) -> None:
    """tifffile cannot write EXIF's directories. So they follow its file, and then a first directory that has both."""
    order = tags.byte_order

    def entries(directory: bytes) -> dict[int, bytes]:
        (count,) = struct.unpack_from(f"{order}H", directory)
        listed = [directory[2 + _ENTRY_BYTES * n :][:_ENTRY_BYTES] for n in range(count)]
        return {struct.unpack_from(f"{order}H", entry)[0]: entry for entry in listed}

    with path.open("r+b") as file:
        file.seek(struct.unpack(f"{order}4xI", file.read(8))[0])
        own = entries(file.read(4096))
        file.write(bytes(file.seek(0, os.SEEK_END) % 2))  # directories start at even offsets
        file.write(exif := tags.exif_bytes(file.tell())[8:])
        file.write(bytes(file.tell() % 2))
        start, merged = file.tell(), sorted((own | entries(exif)).items())
        file.write(struct.pack(f"{order}H", len(merged)) + b"".join(entry for _, entry in merged) + bytes(4))
        file.seek(4)
        file.write(struct.pack(f"{order}I", start))

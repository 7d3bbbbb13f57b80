"""What a picture file says beside its samples, and the part of that which is safe to share."""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Self
from xml.dom import XMLNS_NAMESPACE, minidom
from xml.parsers.expat import ExpatError

from PIL import Image
from PIL.ExifTags import IFD, Base

from unmurk.media.photo import png

type Directory = dict[int, Any]  # EXIF's tags by number; a directory within it is another dict

# They say how the input's samples, thumbnail or other blocks were stored, and would be false of the output.
_STORAGE = {
    *range(254, 269), 273, 274, *range(277, 282), 284, *range(288, 294), 297, 301, *range(317, 348), *range(512, 533),
    700, 32997, 32998, 33723, 34377, 34675, 37724, 50838, 50839,
}  # fmt: skip
# Makers invent their own tags for place and device, so stripping keeps only what is known to be neither.
_SHAREABLE_EXIF = {
    Base.Artist, Base.Copyright, Base.DateTime, Base.XResolution, Base.YResolution, Base.ResolutionUnit, IFD.Exif,
    Base.DateTimeOriginal, Base.OffsetTimeOriginal, Base.ColorSpace,
}  # fmt: skip
_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_SHAREABLE_XMP = {
    _RDF: "about",
    "http://purl.org/dc/elements/1.1/": "title|creator|rights",
    "http://ns.adobe.com/xap/1.0/": "CreateDate|Rating",
    "http://ns.adobe.com/xap/1.0/rights/": "Marked|UsageTerms|WebStatement",
    "http://ns.adobe.com/photoshop/1.0/": "DateCreated|Credit",
    "http://ns.google.com/photos/1.0/panorama/": "ProjectionType|UsePanoramaViewer|CroppedArea.*|FullPano.*",
}
# Character set, version, title, date, time, by-line, credit and copyright.
_SHAREABLE_IPTC = {(1, 90), (2, 0), (2, 5), (2, 55), (2, 60), (2, 80), (2, 110), (2, 116)}
_SHAREABLE_TEXT = (b"Title", b"Author", b"Copyright", b"Creation Time")
IPTC_RESOURCE = 0x0404  # its number among Photoshop's resources


@dataclass(frozen=True)
class Tags:
    exif: Directory = field(default_factory=dict)
    byte_order: str = "<"  # kept, since a maker's note is opaque and in the EXIF's order
    xmp: bytes = b""
    iptc: bytes = b""
    profile: bytes = b""  # ICC
    cicp: tuple[int, int] | None = None  # primaries and transfer, as in ITU-T H.273
    chunks: tuple[png.Chunk, ...] = ()  # those that only a PNG can hold
    segments: tuple[tuple[int, bytes], ...] = ()  # likewise for a JPEG: the marker and the data
    uncarried: tuple[str, ...] = ()  # what no output can hold

    @property
    def taken(self) -> datetime | None:
        """When a camera took it."""
        time = self.exif.get(IFD.Exif, {}).get(Base.DateTimeOriginal)
        # Without a camera's name, DateTime is only when some program saved the file.
        if not time and (Base.Make in self.exif or Base.Model in self.exif):
            time = self.exif.get(Base.DateTime)
        try:
            return datetime.strptime(str(time)[:19], "%Y:%m:%d %H:%M:%S")
        except ValueError:
            return None

    def for_output(self, stamp: str, *, strip: bool) -> Self:
        """Of an upright picture."""
        exif = {tag: value for tag, value in self.exif.items() if tag not in _STORAGE}
        xmp = re.sub(rb"""(tiff:Orientation(?:=["']|>))\d""", rb"\g<1>1", self.xmp)
        tags = replace(self, exif=exif, xmp=xmp)
        tags = tags._stripped() if strip else tags
        return replace(tags, exif=_writable(tags.exif) | {Base.Software: stamp})

    def exif_bytes(self, offset: int = 8) -> bytes:
        """A TIFF header, then the directories as they would be written at `offset`."""
        return _serialised(self.exif, self.byte_order, offset)

    def _stripped(self) -> Self:
        chunks = [c for c in self.chunks if c[0] not in png.TEXT_KINDS or png.keyword(c[1]) in _SHAREABLE_TEXT]
        return replace(
            self,
            exif=_shareable_exif(self.exif),
            xmp=_shareable_xmp(self.xmp),
            iptc=b"".join(_shareable_iptc(self.iptc)),
            chunks=tuple(chunks),
            segments=(),
        )


def directory_of(exif: Image.Exif) -> Directory:
    """With the directories within it in place of their offsets."""
    found: Directory = {tag: value for tag, value in exif.items() if tag not in (IFD.Exif, IFD.GPSInfo, IFD.Interop)}
    found |= {tag: dict(inner) for tag in (IFD.Exif, IFD.GPSInfo) if (inner := exif.get_ifd(tag))}
    if found.get(IFD.Exif, {}).pop(IFD.Interop, None) and (inner := exif.get_ifd(IFD.Interop)):
        found[IFD.Exif][IFD.Interop] = dict(inner)
    return found


def as_photoshop_resource(iptc: bytes) -> bytes:
    return struct.pack(">4sHHI", b"8BIM", IPTC_RESOURCE, 0, len(iptc)) + iptc + bytes(len(iptc) % 2)


def _serialised(directory: Directory, byte_order: str = "<", offset: int = 8) -> bytes:
    exif = Image.Exif()
    exif.endian = byte_order
    exif.update(directory)
    return exif.tobytes(offset).removeprefix(b"Exif\0\0")


def _writable(directory: Directory, within: tuple[int, ...] = ()) -> Directory:
    """Pillow writes each tag in its standard type, and cameras do not: a resolution may be text."""
    kept: Directory = {}
    for tag, value in directory.items():
        if isinstance(value, dict):
            kept[tag] = _writable(value, (*within, tag))
            continue
        # Pillow reads text as Latin-1 but writes only ASCII, so the bytes themselves go back.
        for convert in (
            lambda v: v.encode("latin-1") if isinstance(v, str) and not v.isascii() else v,
            float,
            int,
            str,
        ):
            with suppress(TypeError, ValueError, ArithmeticError, AttributeError, struct.error):
                trial = {tag: convert(value)}
                for outer in reversed(within):
                    trial = {outer: trial}
                _serialised(trial)
                kept[tag] = convert(value)
                break
    return kept


def _shareable_exif(directory: Directory) -> Directory:
    kept = {tag: value for tag, value in directory.items() if tag in _SHAREABLE_EXIF}
    return {tag: _shareable_exif(value) if isinstance(value, dict) else value for tag, value in kept.items()}


def _shareable_xmp(xmp: bytes) -> bytes:
    def shareable(node: minidom.Element | minidom.Attr) -> bool:
        if node.namespaceURI == XMLNS_NAMESPACE:
            return node.nodeValue in _SHAREABLE_XMP
        return bool(re.fullmatch(_SHAREABLE_XMP.get(node.namespaceURI or "", ""), node.localName or "?"))

    try:
        (rdf,) = minidom.parseString(xmp.strip(b"\0")).getElementsByTagNameNS(_RDF, "RDF")
    except ExpatError, ValueError:
        return b""
    for description in [node for node in rdf.childNodes if isinstance(node, minidom.Element)]:
        for attribute in [each for each in description.attributes.values() if not shareable(each)]:
            description.removeAttributeNode(attribute)
        description.childNodes[:] = [
            node for node in description.childNodes if isinstance(node, minidom.Element) and shareable(node)
        ]
    if isinstance(root := rdf.parentNode, minidom.Element):  # it may declare namespaces too
        for name, value in root.attributes.items():
            if value in _SHAREABLE_XMP:
                rdf.setAttribute(name, value)
    return f'<x:xmpmeta xmlns:x="adobe:ns:meta/">{rdf.toxml()}</x:xmpmeta>'.encode()


def _shareable_iptc(iptc: bytes) -> Iterator[bytes]:
    """Each data set is 0x1C, two numbers that name it, a length of two bytes, and its value."""
    while len(iptc) >= 5 and iptc[0] == 0x1C:
        end = 5 + int.from_bytes(iptc[3:5])
        if (iptc[1], iptc[2]) in _SHAREABLE_IPTC:
            yield iptc[:end]
        iptc = iptc[end:]

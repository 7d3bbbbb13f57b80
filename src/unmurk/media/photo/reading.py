"""Read a picture file with the library made for its format."""

import io
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import imagecodecs
import numpy as np
import pillow_heif
import tifffile
from numpy.typing import NDArray
from PIL import Image, ImageCms, ImageFile
from PIL.ExifTags import Base
from tifffile import EXTRASAMPLE, PHOTOMETRIC, SAMPLEFORMAT

from unmurk.errors import UnmurkError
from unmurk.media.boxes import read_boxes
from unmurk.media.orientation import Orientation
from unmurk.media.photo import png
from unmurk.media.photo.tags import IPTC_RESOURCE, Directory, Tags, directory_of
from unmurk.media.pixels import check_size, too_large

RAW_SUFFIXES = (".dng", ".nef", ".cr2", ".cr3", ".arw", ".orf", ".rw2", ".pef", ".raf", ".gpr")
# What the libraries raise on a damaged file.
_DAMAGE = (
    OSError,
    SyntaxError,
    ValueError,
    TypeError,
    RuntimeError,
    EOFError,
    LookupError,
    ArithmeticError,
    struct.error,
)
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"mif1")
_KEPT_CHUNKS = (b"gAMA", b"cHRM", b"sRGB", b"mDCV", b"cLLI", b"pHYs", *png.TEXT_KINDS)
_XMP_EXTENSION = b"http://ns.adobe.com/xmp/extension/\0"
_APP1, _COMMENT = 0xE1, 0xFE  # JPEG's markers

type Library = Literal["pillow", "tifffile", "png", "avif", "heif"]


@dataclass(frozen=True)
class Header:
    library: Library  # the one that decodes it; Pillow has no more than 8 bits of colour
    stored_size: tuple[int, int]
    deep: bool
    grey: bool
    transparent: bool
    tags: Tags

    @property
    def orientation(self) -> Orientation | None:
        return Orientation.from_exif(self.tags.exif.get(Base.Orientation))

    @property
    def size(self) -> tuple[int, int]:
        """Upright."""
        return (self.orientation or Orientation()).turn_size(self.stored_size)


def read_header(path: Path) -> Header | None:
    """None for what is not a single picture."""
    if path.suffix.lower() in RAW_SUFFIXES:
        raise UnmurkError(f"{path}: camera raw files are not supported; export it as a 16-bit TIFF")
    if path.suffix.lower() in (".mjpg", ".mjpeg"):
        return None
    try:
        with path.open("rb") as file, _quietly():
            head = file.read(64)
            if head.startswith(_TIFF_STARTS):
                header: Header | None = _tiff_header(path)
            elif head[4:8] == b"ftyp" and head[8:12] in _HEIF_BRANDS and b"avif" not in head:
                header = _heif_header(path)
            elif head[4:8] == b"ftyp" and b"avif" not in head:
                return None  # a video, which Pillow would read whole
            else:
                header = _pillow_header(path, file)
    except Image.DecompressionBombError as error:
        raise too_large(path) from error
    except _DAMAGE:
        return None
    if header:
        check_size(path, *header.stored_size)
    return header


def decode(path: Path, header: Header) -> NDArray[Any] | None:
    """Upright (H, W, C): grey, RGB or RGBA, in 8 or 16 bits. None if it is damaged."""
    try:
        with _quietly():
            picture = np.atleast_3d(_DECODERS[header.library](path))
    except _DAMAGE:
        return None
    if picture.shape[2] == 2:
        picture = picture[..., [0, 0, 0, 1]]
    if turn := header.orientation:
        picture = picture.swapaxes(0, 1) if turn.transpose else picture
        picture = picture[:: -1 if turn.flip else 1, :: -1 if turn.mirror else 1]
    return np.require(picture, requirements=["C", "W"])


@contextmanager
def _quietly() -> Iterator[None]:
    """Pillow warns of odd tags, and of sizes that our own limit refuses."""
    with warnings.catch_warnings():
        for category in (UserWarning, Image.DecompressionBombWarning):
            warnings.filterwarnings("ignore", category=category, module="PIL")
        yield


def _several(path: Path) -> UnmurkError:
    return UnmurkError(f"{path}: a file of several pictures is not supported; use a folder of frames")


def _with_exif(tags: Tags, block: bytes | None) -> Tags:
    with suppress(*_DAMAGE):  # the picture is good without them
        exif = Image.Exif()
        exif.load(block or b"")
        return replace(tags, exif=directory_of(exif), byte_order=exif.endian or "<")
    return replace(tags, uncarried=(*tags.uncarried, "the EXIF tags: they are damaged"))


def _opened(path: Path) -> ImageFile.ImageFile:
    return Image.open(path, formats=("JPEG", "PNG", "WEBP", "BMP", "AVIF"))


def _pillow_header(path: Path, file: io.BufferedReader) -> Header | None:
    with _opened(path) as image:
        info, library, deep = image.info, "pillow", False
        # A JPEG's further pictures are previews and gain maps. Other animations are read as video.
        if image.format != "MPO" and getattr(image, "is_animated", False):
            if image.format == "WEBP":
                raise _several(path)
            return None
        profile = (image.mode != "CMYK" and info.get("icc_profile")) or b""
        tags = _with_exif(Tags(xmp=info.get("xmp") or b"", profile=profile), info.get("exif"))
        if image.format == "PNG":
            tags, deep = _png_tags(list(png.read_chunks(file))), ";16" in str(image.tile[0].args)
            library = "png" if deep else library
        elif image.format == "AVIF":
            about = imagecodecs.avif_info(path.read_bytes())
            tags = replace(tags, cicp=(int(about["primaries"]), int(about["transfer"])))
            library, deep = ("avif", True) if about["bitspersample"] > 8 else (library, False)
        elif image.format in ("JPEG", "MPO"):
            tags = _with_jpeg_segments(tags, image)
        transparent = image.has_transparency_data
        grey = image.mode in ("1", "L", "I;16") and not transparent
        return Header(library, (image.height, image.width), deep, grey, transparent, tags)  # type: ignore[arg-type]


def _with_jpeg_segments(tags: Tags, image: Any) -> Tags:
    segments = [
        (_COMMENT if name == "COM" else _APP1, data)
        for name, data in image.applist
        if name == "COM" or (name == "APP1" and data.startswith(_XMP_EXTENSION))
    ]
    iptc = image.info.get("photoshop", {}).get(IPTC_RESOURCE, b"")
    further = ("its further pictures, such as a preview or an HDR gain map",) if image.format == "MPO" else ()
    return replace(tags, iptc=iptc, segments=tuple(segments), uncarried=tags.uncarried + further)


def _png_tags(chunks: list[png.Chunk]) -> Tags:
    texts = {png.keyword(data): png.text(kind, data) for kind, data in chunks if kind in png.TEXT_KINDS}
    exif, iptc, xmp = (
        png.from_raw_profile(texts.get(b"Raw profile type " + name, b"")) for name in (b"exif", b"iptc", b"xmp")
    )
    if (start := iptc.find(b"8BIM" + IPTC_RESOURCE.to_bytes(2))) >= 0:
        iptc = iptc[start + 12 :][: int.from_bytes(iptc[start + 8 : start + 12])]
    by_kind = dict(chunks)
    tags = Tags(
        xmp=texts.get(png.XMP_KEYWORD, xmp),
        iptc=iptc,
        profile=png.text(b"iCCP", by_kind.get(b"iCCP", b"")),
        cicp=(code[0], code[1]) if len(code := by_kind.get(b"cICP", b"")) == 4 else None,
        chunks=tuple(
            (kind, data)
            for kind, data in chunks
            if kind in _KEPT_CHUNKS and not data.startswith((png.XMP_KEYWORD, b"Raw profile type "))
        ),
    )
    return _with_exif(tags, by_kind.get(b"eXIf", exif))


def _decode_pillow(path: Path) -> NDArray[Any]:
    with _opened(path) as image:
        return _samples(image, image.info.get("icc_profile"))


def _samples(image: Image.Image, profile: bytes | None) -> NDArray[Any]:
    if image.mode == "CMYK" and profile:
        with suppress(ImageCms.PyCMSError):
            srgb = ImageCms.createProfile("sRGB")
            return np.array(ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB"))
    return np.array(
        image.convert("RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB")
    )


def _to_16_bits(samples: NDArray[Any], bits: int) -> NDArray[Any]:
    return samples if bits == 16 else np.rint(samples * np.float32(65535 / (2**bits - 1))).astype(np.uint16)


def _decode_avif(path: Path) -> NDArray[Any]:
    data = path.read_bytes()
    return _to_16_bits(imagecodecs.avif_decode(data), imagecodecs.avif_info(data)["bitspersample"])


def _heif_header(path: Path) -> Header:
    file = pillow_heif.open_heif(path, convert_hdr_to_8bit=False)
    info, code = file.info, file.info.get("nclx_profile")
    further = len(file) > 1 or info.get("aux") or info.get("depth_images")
    tags = Tags(
        xmp=info.get("xmp") or b"",
        profile=info.get("icc_profile") or b"",
        cicp=code and (code["color_primaries"], code["transfer_characteristics"]),
        uncarried=("its further pictures, such as a depth map or an HDR gain map",) if further else (),
    )
    tags = _with_exif(tags, info.get("exif"))
    tags.exif.pop(Base.Orientation, None)  # it only repeats the turn that libheif makes
    grey = file.mode.startswith(("L", "I")) and not file.has_alpha
    return Header("heif", (file.size[1], file.size[0]), info["bit_depth"] > 8, grey, file.has_alpha, tags)


def _decode_heif(path: Path) -> NDArray[Any]:
    if read_boxes(path).cut_short:  # libheif would leave the missing tiles blank
        raise EOFError
    file = pillow_heif.open_heif(path, convert_hdr_to_8bit=False)
    samples = np.array(file)
    return _unmultiplied(samples) if file.premultiplied_alpha else samples


def _unmultiplied(samples: NDArray[Any]) -> NDArray[Any]:
    top, alpha = np.iinfo(samples.dtype).max, samples[..., -1:]
    colour = np.rint(samples[..., :-1] * (np.float32(top) / alpha.clip(min=1))).clip(max=top)
    return np.dstack([colour.astype(samples.dtype), alpha])


def _tiff_header(path: Path) -> Header:
    with tifffile.TiffFile(path) as file:
        page = file.pages.first
        # Smaller pages are previews.
        if page.imagedepth > 1 or (file.pages.is_multipage and file.pages[1].shape == page.shape):
            raise _several(path)
        grey = page.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
        colours = 1 if grey or page.photometric == PHOTOMETRIC.PALETTE else 3
        colours += page.photometric == PHOTOMETRIC.SEPARATED
        deep, extra = page.bitspersample > 8, page.samplesperpixel - colours
        plain = grey or page.photometric == PHOTOMETRIC.RGB
        if page.sampleformat != SAMPLEFORMAT.UINT or page.bitspersample > 16 or extra > 1 or (deep and not plain):
            raise UnmurkError(f"{path}: this kind of TIFF is not supported; use 8 or 16 bits of RGB or grey")
        size = page.imagelength, page.imagewidth
        return Header("tifffile", size, deep, grey and not extra, extra > 0, _tiff_tags(path, file))


def _tiff_tags(path: Path, file: tifffile.TiffFile) -> Tags:
    page, exif = file.pages.first, Image.Exif()
    exif.bigtiff, exif.endian = file.is_bigtiff, file.byteorder
    with path.open("rb") as stream:

        def raw(code: int) -> bytes:
            if not (tag := page.tags.get(code)):
                return b""
            stream.seek(tag.valueoffset)
            return stream.read(tag.valuebytecount)

        exif.load_from_fp(stream, page.offset)
        directory: Directory = directory_of(exif)
        if page.is_shaped or page.is_ome:  # it describes the input's array
            directory.pop(Base.ImageDescription, None)
        profile = b"" if page.photometric == PHOTOMETRIC.SEPARATED else raw(Base.InterColorProfile)
        return Tags(directory, file.byteorder, raw(Base.XMLPacket), raw(Base.IPTCNAA), profile)


def _decode_tiff(path: Path) -> NDArray[Any]:
    with tifffile.TiffFile(path) as file:
        page = file.pages.first
        if page.photometric not in (PHOTOMETRIC.RGB, PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE):
            with Image.open(path, formats=["TIFF"]) as image:
                image.getexif().pop(Base.Orientation, None)  # or Pillow turns it too
                return _samples(image, page.iccprofile)
        samples = np.atleast_3d(np.moveaxis(page.asarray(), 0, -1) if page.axes[0] == "S" else page.asarray())
    bits = page.bitspersample
    samples = _to_16_bits(samples, bits) if bits > 8 else samples.astype(np.uint8) * np.uint8(255 // (2**bits - 1))
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        samples[..., 0] = ~samples[..., 0]
    return _unmultiplied(samples) if EXTRASAMPLE.ASSOCALPHA in page.extrasamples else samples


_DECODERS = {
    "pillow": _decode_pillow,
    "tifffile": _decode_tiff,
    "png": lambda path: imagecodecs.png_decode(path.read_bytes()),
    "avif": _decode_avif,
    "heif": _decode_heif,
}

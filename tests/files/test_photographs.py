"""Less usual picture files: their samples, tags and colours."""

import json
import shutil
import struct
import subprocess
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from filekit import shown
from PIL import Image, PngImagePlugin
from PIL.ExifTags import GPS, IFD, Base

from unmurk.media.photo import png
from unmurk.media.photo.tags import as_photoshop_resource

SRGB, P3, ADOBE = (imagecodecs.cms_profile(name) for name in ("srgb", "displayp3", "adobergb"))
XMP = b"""<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:tiff="http://ns.adobe.com/tiff/1.0/"
 xmlns:drone="http://example.invalid/Pocketdrone/" drone:Altitude="secret height" tiff:Orientation="6">
<dc:rights><rdf:Alt><rdf:li xml:lang="x-default">XMP owner</rdf:li></rdf:Alt></dc:rights>
<drone:Site>secret wreck</drone:Site></rdf:Description></rdf:RDF></x:xmpmeta>"""
IPTC = b"\x1c\x02\x74\x00\x0aIPTC owner" + b"\x1c\x02\x5a\x00\x0bsecret town"


def scene(dtype=np.uint8, size=(48, 64)):
    rows, columns = np.mgrid[: size[0], : size[1]] / np.array(size)[:, None, None]
    colours = np.dstack([0.1 + 0.3 * rows, 0.3 + 0.4 * columns, 0.7 - 0.3 * rows])
    return np.rint(colours * np.iinfo(dtype).max).astype(dtype)


def read(path):
    return tifffile.imread(path) if path.endswith(".tif") else cv2.imread(path, cv2.IMREAD_UNCHANGED)[..., ::-1]


def converted(picture, given, wanted):
    return imagecodecs.cms_transform(np.ascontiguousarray(picture), given, wanted, colorspace="rgb", planar=False)


def exiftool(path):
    if not shutil.which("exiftool"):
        pytest.skip("needs the exiftool command")
    return json.loads(subprocess.check_output(["exiftool", "-json", "-n", "-G0", path]))[0]


@pytest.mark.parametrize(
    "how", [{"tile": (16, 16)}, {"bigtiff": True}, {"compression": "lzw"}, {"byteorder": ">", "compression": "zstd"}]
)
def test_any_deep_tiff_comes_back_exactly(dark, how):
    tifffile.imwrite("in.tif", scene(np.uint16), **how)
    dark("in.tif")
    assert np.array_equal(read("in.unmurk.tif"), scene(np.uint16))


@pytest.mark.parametrize("mode", ["1", "P", "CMYK", "YCbCr"])
def test_other_kinds_of_tiff_are_turned_once(dark, mode):
    image = Image.fromarray(scene()).convert(mode)
    image.save("in.tif", tiffinfo={Base.Orientation: 6}, compression="tiff_lzw")
    dark("in.tif", "-o", "out.png")
    assert abs(np.int16(Image.open("out.png").convert("RGB")) - np.rot90(image.convert("RGB"), -1)).max() <= 2


def test_a_damaged_or_floating_tiff_is_refused(dark):
    tifffile.imwrite("in.tif", scene(np.uint16), compression="zlib")
    Path("in.tif").write_bytes(Path("in.tif").read_bytes()[:-200] + bytes(200))
    assert "damaged" in dark("in.tif", expect=1).err
    tifffile.imwrite("in.tif", np.float32(scene()), photometric="rgb")
    assert "kind of TIFF" in dark("in.tif", expect=1).err


@pytest.mark.parametrize("first", [".jpg", ".png", ".tif"])
@pytest.mark.parametrize("second", [".jpg", ".png", ".tif", ".webp"])
def test_tags_pass_between_formats_or_are_stripped(dark, first, second):
    exif = Image.Exif()
    exif.update({Base.Model: "secret camera", Base.Artist: "Zoë".encode(), Base.Orientation: 6})
    exif[IFD.GPSInfo] = {GPS.GPSLatitude: (48.0, 30.0, 0.0)}
    exif[IFD.Exif] = {Base.DateTimeOriginal: "2024:05:06 07:08:09", Base.ISOSpeedRatings: 800}
    resource = b"Photoshop 3.0\0" + as_photoshop_resource(IPTC)
    extra = struct.pack(">HH", 0xFFED, len(resource) + 2) + resource
    Image.fromarray(scene()).save("in.jpg", exif=exif, xmp=XMP, extra=extra)
    dark("in.jpg", "-o", f"first{first}")
    said = dark(f"first{first}", "-o", f"kept{second}", "--quiet").err
    dark(f"first{first}", "-o", f"bare{second}", "--strip-metadata")

    shared = {"EXIF:Artist": "Zoë", "EXIF:DateTimeOriginal": "2024:05:06 07:08:09", "XMP:Rights": "XMP owner"}
    private = {"EXIF:Model": "secret camera", "EXIF:GPSLatitude": 48.5, "XMP:Site": "secret wreck", "EXIF:ISO": 800}
    if second == ".webp":
        assert "left out the IPTC tags" in said
    else:
        shared["IPTC:CopyrightNotice"], private["IPTC:City"] = "IPTC owner", "secret town"
    kept, bare = exiftool(f"kept{second}"), exiftool(f"bare{second}")
    assert kept | shared | private | {"XMP:Orientation": 1} == kept and "EXIF:Orientation" not in kept
    assert bare | shared == bare and not private.keys() & bare.keys()
    assert not any(word in Path(f"bare{second}").read_bytes() for word in (b"secret", b"Pocketdrone"))


def test_exif_of_the_wrong_type_and_a_large_profile_are_kept(dark):
    exif = b"Exif\0\0II*\0" + struct.pack("<IHHHI4sI", 8, 1, Base.XResolution, 2, 3, b"72", 0)
    profile = SRGB + bytes(120_000)
    Image.fromarray(scene()).save("in.jpg", exif=exif, icc_profile=profile)
    dark("in.jpg")
    with Image.open("in.unmurk.jpg") as after:
        assert after.getexif()[Base.XResolution] == 72 and after.info["icc_profile"] == profile


def test_a_png_keeps_late_exif_and_its_own_chunks(dark):
    exif, info = Image.Exif(), PngImagePlugin.PngInfo()
    exif.update({Base.Make: "Cam", Base.Orientation: 6})
    chunks = {b"cICP": bytes([12, 13, 0, 1]), b"gAMA": (45455).to_bytes(4), b"tEXt": b"Title\0Reef"}
    for kind, data in chunks.items():
        info.add(kind, data)
    Image.fromarray(scene()).save("in.png", pnginfo=info)
    data = Path("in.png").read_bytes()
    Path("in.png").write_bytes(data[:-12] + png.pack(b"eXIf", exif.tobytes()[6:]) + data[-12:])
    dark("in.png")
    assert all(png.pack(*chunk) in Path("in.unmurk.png").read_bytes() for chunk in chunks.items())
    assert Image.open("in.unmurk.png").getexif()[Base.Make] == "Cam"
    assert np.array_equal(read("in.unmurk.png"), np.rot90(scene(), -1))


@pytest.mark.parametrize("profile", [P3, ADOBE], ids=["p3", "adobe"])
def test_a_scene_gets_one_correction_in_any_colour_space_and_its_preview_shows_it(cli, profile):
    for name, own in (("plain", SRGB), ("wide", profile)):
        tifffile.imwrite(f"{name}.tif", converted(scene(np.uint16), SRGB, own), iccprofile=own)
        cli("water", f"{name}.tif", "--preset", "fast")
    result = converted(read("wide.unmurk.tif"), profile, SRGB) / 257
    assert abs(result - read("plain.unmurk.tif") / 257).mean() < 0.5 < abs(result - scene()).mean()
    cli("preview", "water", "wide.tif", "--preset", "fast", "-o", "preview.png")
    assert read("preview.png")[:, 64:].mean((0, 1)) == pytest.approx(result.mean((0, 1)), abs=2)


@pytest.mark.parametrize("profile", [P3, ADOBE], ids=["p3", "adobe"])
def test_colours_beyond_srgb_survive(dark, profile):
    given = np.random.default_rng(0).integers(0, 256, (32, 32, 3), np.uint8)
    given[0, :3] = 255 * np.eye(3)
    Image.fromarray(given).save("in.png", icc_profile=profile)
    dark("in.png")
    assert abs(np.int16(read("in.unmurk.png")) - given).max() <= 1


def test_wide_frames_are_converted_for_a_video_and_a_grey_first_frame_is_only_itself(dark):
    Path("in").mkdir()
    Image.new("L", (32, 32), 90).save("in/0.png")
    Image.fromarray(converted(np.full((32, 32, 3), [40, 180, 70], np.uint8), SRGB, ADOBE)).save(
        "in/1.png", icc_profile=ADOBE
    )
    dark("in", "-o", "out.mkv", "--codec", "ffv1")
    assert shown("out.mkv").mean((2, 3)) == pytest.approx(np.array([[90, 90, 90], [40, 180, 70]]), abs=4)


@pytest.mark.parametrize("suffix", [".heic", ".avif"])
def test_a_phones_picture_is_read_upright_with_its_tags(dark, suffix):
    exif = Image.Exif()
    exif.update({Base.Model: "Phone", Base.Orientation: 6})
    image, how = Image.fromarray(scene(size=(128, 192))), {"exif": exif.tobytes(), "icc_profile": P3, "quality": 95}
    if suffix == ".heic":
        pillow_heif.from_pillow(image).save("in.heic", tile_size=64, **how)
        assert b"grid" in Path("in.heic").read_bytes()
    else:
        image.save("in.avif", **how)
    dark(f"in{suffix}")
    with Image.open("in.unmurk.jpg") as after:
        assert abs(np.int16(after) - np.rot90(image, -1)).mean() < 2
        assert after.info["icc_profile"] == P3 and after.getexif()[Base.Model] == "Phone"
        assert Base.Orientation not in after.getexif()
    Path(f"cut{suffix}").write_bytes(Path(f"in{suffix}").read_bytes()[:-300])
    assert "damaged" in dark(f"cut{suffix}", expect=1).err


@pytest.mark.parametrize("suffix", [".heic", ".avif"])
def test_a_phones_ten_bits_are_kept(dark, suffix):
    given = scene(np.uint16)
    if suffix == ".heic":
        pillow_heif.from_bytes("RGB;16", (64, 48), given.tobytes()).save("in.heic", quality=-1, chroma=444)
    else:
        Path("in.avif").write_bytes(imagecodecs.avif_encode(given >> 6, 100, bitspersample=10))
    dark(f"in{suffix}")
    assert abs(np.int32(read("in.unmurk.png")) - given).mean() < 100  # a level of eight bits is 257


def test_a_picture_too_wide_for_webp_is_refused_before_the_work(dark):
    Image.new("L", (16384, 16)).save("in.png")
    (line,) = dark("in.png", "-o", "out.webp", expect=1).lines
    assert "at most 16383" in line

from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from filekit import H264, PICTURE, ffmpeg, frame_times, shown, video
from PIL import ExifTags, Image, ImageCms, ImageOps

PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def picture(level=0, size=(32, 48)):
    rows, columns = np.mgrid[: size[0], : size[1]]
    return np.dstack([3 * rows, 2 * columns, np.full(size, 10 * level)]).astype(np.uint8)


def write_frames(folder, names):
    folder.mkdir(exist_ok=True)
    for level, name in enumerate(names):
        Image.fromarray(picture(level)).save(folder / name)
    return folder


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_still_is_shown_the_same_way(dark, suffix, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(picture()).save(
        f"in{suffix}", exif=exif, icc_profile=PROFILE, quality=95 if suffix != ".tif" else None
    )
    dark(f"in{suffix}")
    upright = Image.fromarray(picture())
    upright.getexif()[ExifTags.Base.Orientation] = orientation
    with Image.open(f"in.unmurk{suffix}") as after:
        assert after.info["icc_profile"] == PROFILE
        assert abs(np.int16(ImageOps.exif_transpose(after)) - np.int16(ImageOps.exif_transpose(upright))).mean() < 3


def test_exif_is_kept_or_stripped(dark):
    exif = Image.Exif()
    exif[ExifTags.Base.Model] = "Pocketcam"
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitude] = (48.0, 51.0, 30.0)
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "2024:05:06 07:08:09"
    Image.fromarray(picture()).save("in.jpg", exif=exif)
    for flags, private in (([], True), (["--strip-metadata"], False)):
        dark("in.jpg", "-o", "out.jpg", "--overwrite", *flags)
        with Image.open("out.jpg") as after:
            tags = after.getexif()
        assert (ExifTags.Base.Model in tags, bool(tags.get_ifd(ExifTags.IFD.GPSInfo))) == (private, private)
        assert tags.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] == "2024:05:06 07:08:09"


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_depth_grey_and_transparency_survive_exactly(dark, suffix, dtype, channels):
    given = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, (20, 30, channels), dtype)
    cv2.imwrite(f"in{suffix}", given, [cv2.IMWRITE_TIFF_COMPRESSION, 1] * (suffix == ".tif"))
    assert dark(f"in{suffix}", "--quiet").err == ""
    read = tifffile.imread if suffix == ".tif" else lambda name: cv2.imread(name, cv2.IMREAD_UNCHANGED)
    after = read(f"in.unmurk{suffix}")
    assert after.dtype == dtype and np.array_equal(after, read(f"in{suffix}"))


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_a_deep_tiff_in_planes_with_a_turn_and_a_thumbnail(dark, compression):
    given = np.random.default_rng(0).integers(0, 65535, (3, 20, 30), np.uint16)
    with tifffile.TiffWriter("in.tif") as file:
        turn = [(ExifTags.Base.Orientation, "H", 1, 6)]
        file.write(given, photometric="rgb", planarconfig="separate", compression=compression, extratags=turn)
        file.write(picture(size=(10, 15)), subfiletype=1)
    dark("in.tif")
    assert np.array_equal(tifffile.imread("in.unmurk.tif"), np.rot90(given.transpose(1, 2, 0), -1))


@pytest.mark.parametrize(("mode", "form"), [("CMYK", "JPEG"), ("P", "PNG"), ("LA", "PNG"), ("RGB", "BMP")])
def test_a_still_is_known_by_its_content(dark, mode, form):
    Image.fromarray(picture(9)).convert(mode).save("in.dat", form)
    dark("in.dat")
    with Image.open("in.dat") as before, Image.open("in.unmurk.png") as after:
        assert abs(np.int16(after.convert("RGB")) - np.int16(before.convert("RGB"))).max() <= 3


def test_frames_are_in_natural_order_and_strays_are_ignored(dark, tmp_path):
    names = [f"{number}.png" for number in range(1, 13)]
    folder = write_frames(tmp_path / "shot.v2", [*names, "thumbnail.jpg"])
    for stray in ("Thumbs.db", ".DS_Store", "._1.png", "notes.txt", "preview.mp4"):
        (folder / stray).write_bytes(b"\0\5\26\7")
    dark(folder, "-o", "out.mp4", "--fps", 29.97)
    assert shown("out.mp4")[:, 2].mean(axis=(1, 2)) == pytest.approx(10 * np.arange(12), abs=3)
    assert video("out.mp4")["r_frame_rate"] == "30000/1001"
    dark(folder)
    assert {path.name for path in Path("shot.v2.unmurk").glob("[!.]*")} == set(names)
    assert np.array_equal(cv2.imread("shot.v2.unmurk/10.png"), cv2.imread("shot.v2/10.png"))


@pytest.mark.parametrize(
    ("form", "depth", "dtype"), [("png", 8, np.uint8), ("png", 16, np.uint16), ("tiff", 16, np.uint16)]
)
def test_video_can_be_written_as_frames(dark, clip, form, depth, dtype):
    assert "left out track 1 (audio" in dark(clip, "-o", "out", "--frames", form, "--depth", depth).err
    files = sorted(Path("out").glob(f"*.{form}"))
    frames = np.stack([cv2.imread(str(file), cv2.IMREAD_UNCHANGED) for file in files])
    assert frames.shape == (25, 64, 96, 3) and frames.dtype == dtype
    means = frames.mean(axis=(1, 2))[:, ::-1] * 255 / np.iinfo(dtype).max
    assert abs(means - shown(clip).mean(axis=(2, 3))).max() < 3
    assert depth == 8 or len(np.unique(frames % 257)) > 200


def test_only_a_folder_that_unmurk_wrote_is_replaced(dark, tmp_path):
    folder = write_frames(tmp_path / "in", ["1.png", "2.png", "3.png"])
    dark(folder, "-o", "out")
    assert "--overwrite" in dark(folder, "-o", "out", expect=1).err
    assert "is an input" in dark("out", "-o", "out", "--overwrite", expect=1).err
    assert "is an input" in dark(folder, "-o", "in/1.png", "--overwrite", "--end", 0.01, expect=1).err
    dark(folder, "-o", "out", "--overwrite", "--start", 0.03)
    assert sorted(path.name for path in Path("out").glob("*.png")) == ["2.png", "3.png"]
    Path("out/notes.txt").write_text("mine")
    assert "never replaced" in dark(folder, "-o", "out", "--overwrite", expect=1).err
    assert Path("out/notes.txt").exists()


def test_a_broken_frame_is_counted_and_the_rest_restored(dark, tmp_path):
    folder = write_frames(tmp_path / "in", ["1.png", "2.png", "3.png"])
    (folder / "2.png").write_bytes((folder / "2.png").read_bytes()[:80])
    (line,) = dark(folder, "-o", "out", "--quiet", expect=3).lines
    assert "restored 2 frames" in line and "1 could not be read" in line


@pytest.mark.parametrize("name", ["in.gif", "in.png"])
def test_an_animation_keeps_each_frames_time(dark, name):
    first, *rest = (Image.fromarray(picture(level)) for level in (0, 10, 20))
    first.save(name, save_all=True, append_images=rest, duration=[100, 300, 200])
    dark(name)
    assert frame_times("in.unmurk.mp4") == pytest.approx([0, 0.1, 0.4])
    assert shown("in.unmurk.mp4")[:, 2].mean(axis=(1, 2)) == pytest.approx([0, 100, 200], abs=4)


def test_one_frame_of_a_video_can_be_a_still(dark, tmp_path):
    given = ffmpeg(f"{PICTURE} {H264}", tmp_path / "in.mp4")
    dark(given, "-o", "out.png", "--start", 0.4, "--end", 0.41)
    assert abs(shown("out.png")[0] - shown(given)[10]).mean() < 4

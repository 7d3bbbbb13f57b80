import hashlib
import json
import shutil
import struct
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from filekit import ffmpeg, probe, source
from PIL import ExifTags, Image

import unmurk
from unmurk.cli import main

OLD_INPUT = b"BM" + struct.pack("<I4xIIiiHH24x", 822, 54, 40, 16, 16, 1, 24) + bytes(768)
OLD_STAMP = (
    'Restored by unmurk 0.1.0 {"format":1,"input":"a59d51d720ce05ad","settings":{"denoise":1,"epochs":600'
    ',"exposure":0,"preset":"balanced","seed":0,"start":0,"strength":1,"strip_metadata":false},"verb":"da'
    'rk"}'
)


@pytest.fixture
def put(clip):
    def copy(*names):
        for name in names:
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(clip, name)

    return copy


def tree(folder):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("*") if path.is_file())


def statuses(result):
    return [json.loads(line)["status"] for line in result.out.splitlines()]


def test_folders_are_mirrored_when_recursive(dark, put):
    put("dives/a.MP4", "dives/day 2/b.mov", "dives/._a.MP4", "dives/a.LRV", "dives/.trash/c.mp4")
    dark("dives", "-o", "flat")
    assert tree("flat") == ["a.unmurk.mp4"]
    result = dark("dives", "-o", "deep", "--recursive")
    assert tree("deep") == ["a.unmurk.mp4", "day 2/b.unmurk.mov"]
    assert "all: 1/2 files" in result.err and result.lines[-1] == "2 restored, 0 partial, 0 skipped, 0 failed"


def test_a_bad_file_does_not_stop_the_rest_and_a_rerun_skips_what_is_done(dark, put):
    put("dives/a.mp4", "dives/c.mp4")
    Path("dives/b.mp4").touch()
    first = dark("dives", "--json", expect=1)
    assert statuses(first) == ["restored", "failed", "restored"]
    assert first.lines[-2] == "2 restored, 0 partial, 0 skipped, 1 failed" and "b.mp4" in first.lines[-1]
    put("dives/b.mp4")
    assert statuses(dark("dives", "--json")) == ["skipped", "restored", "skipped"]
    assert len(tree("dives")) == 6


def test_outputs_are_never_taken_for_inputs(dark, put):
    put("dives/a.mp4", "dives/b.mp4")
    dark("dives/a.mp4", "-o", "dives/named by hand.mp4")
    for _ in range(2):
        dark("dives", "-o", "dives/out", "--recursive")
        dark("dives")
        dark(*sorted(Path("dives").glob("[ab]*.mp4")))
        dark(*sorted(Path("dives").glob("[ab]*.mp4")), "-o", "dives/out")
    assert tree("dives/out") == ["a.unmurk.mp4", "b.unmurk.mp4"] and len(tree("dives")) == 7


def test_two_inputs_never_share_an_output(dark, put):
    names = ["x/a.mp4", "x/A.m4v", "y/a.mp4", "z/y/a.mp4", "x/b.mp4"]
    put(*names)
    for status in ("restored", "skipped"):
        assert statuses(dark(*names, "./x/b.mp4", "-o", "out", "--json", "--end", 0.1)) == [status] * 5
    assert len({name.casefold() for name in tree("out")}) == 5


def test_an_output_of_another_input_or_settings_is_not_called_done(dark, put, clip):
    put("card/a.mp4")
    dark("card", "-o", "out")
    assert "another input or settings" in dark("card", "-o", "out", "--strength", 0.5, expect=1).err
    ffmpeg(f"{source(clip)} -c copy -t 0.5", Path("card/a.mp4"))
    assert "another input or settings" in dark("card", "-o", "out", expect=1).err
    assert statuses(dark("card", "-o", "out", "--overwrite", "--json")) == ["restored"]


def test_photographs_are_a_batch_and_a_series_is_one_clip(dark):
    for folder, heights in (("in/photos", (20, 30)), ("in/lapse", (20, 20))):
        Path(folder).mkdir(parents=True)
        for number, height in enumerate(heights):
            Image.new("RGB", (32, height)).save(f"{folder}/IMG_{number}.jpg")
    for status in ("restored", "skipped"):
        assert statuses(dark("in", "--recursive", "-o", "out", "--json")) == [status] * 3
    assert tree("out")[1:] == [
        "lapse.unmurk/IMG_0.jpg", "lapse.unmurk/IMG_1.jpg", "photos/IMG_0.unmurk.jpg", "photos/IMG_1.unmurk.jpg"
    ]  # fmt: skip


def test_a_batch_needs_inputs_and_a_folder(dark, put):
    put("dives/day/a.mp4")
    assert "--recursive" in dark("dives", expect=1).err
    assert "must be a folder" in dark("dives/day", "-o", "out.mp4", expect=1).err


def test_the_record_says_what_was_done(dark, clip, monkeypatch):
    monkeypatch.setattr("filekit.Gain.cuts", {7}, raising=False)
    record = json.loads(dark(clip, "--json", "--seed", 5, "--start", 0.2, "--device", "cpu").out)
    for side in ("input", "output"):
        assert record[f"{side}_sha256"] == hashlib.sha256(Path(record[side]).read_bytes()).hexdigest()
    expected = {"format": 1, "version": unmurk.__version__, "seed": 5, "device": "cpu", "frames": 20, "cuts": [12]}
    assert record | expected == record
    assert record["settings"] | {"preset": "balanced", "codec": "h264", "crf": 18} == record["settings"]
    assert set(record["timings"]) == {"fit", "restore", "join", "total"}


@pytest.mark.parametrize("output", ["out.mp4", "out.mov", "out.mkv"])
def test_the_tags_name_unmurk_and_its_settings_but_no_path(cli, gain, clip, put, output):
    put("secret-site/original.mp4")
    cli("deflicker", clip, "--source", Path("secret-site/original.mp4").absolute(), "--strength", 0.5, "-o", output)
    tags = {key.lower(): value for key, value in probe(output)["format"]["tags"].items()}
    assert tags["comment"].startswith(f"Restored by unmurk {unmurk.__version__} ")
    assert json.loads(tags["comment"].split(maxsplit=4)[4])["settings"]["strength"] == 0.5
    assert not any(word.encode() in Path(output).read_bytes() for word in ("secret-site", clip.parent.name, "clip."))


def test_a_batch_names_what_it_passed_over(dark, put):
    put("card/a.mp4", "card/IMG_1.CR3", "card/b.insv", "card/Thumbs.db", "card/.hidden", "card/more/c.NEF")
    assert dark("card", "-o", "card/out", "--quiet").lines == [
        "unmurk: card: passed over IMG_1.CR3 (camera raw)",
        "unmurk: card: passed over b.insv (not known as video or picture)",
        "unmurk: card: passed over more (folders; --recursive looks in them)",
    ]
    assert "passed over c.NEF (camera raw)" in dark("card", "-o", "card/out", "--recursive").err
    assert "passed over c.NEF (camera raw)" in dark("card/more", expect=1).err


def test_an_output_of_the_first_release_is_skipped(dark):
    Path("card").mkdir()
    Path("card/a.bmp").write_bytes(OLD_INPUT)
    exif = Image.Exif()
    exif[ExifTags.Base.Software] = OLD_STAMP
    Image.new("L", (16, 16)).save("card/a.unmurk.png", exif=exif)
    assert statuses(dark("card", "--json")) == ["skipped"]


@pytest.mark.parametrize(("minutes", "apart"), [(1, True), (0, False)])
def test_photographs_taken_apart_are_not_blended(cli, minutes, apart):
    Path("trail").mkdir()
    for number in range(4):
        exif = Image.Exif()
        exif.update({ExifTags.Base.Make: "Cam", ExifTags.Base.DateTime: f"2024:08:28 21:0{number * minutes}:00"})
        Image.fromarray(np.random.default_rng(number).integers(10, 30, (48, 64, 3), np.uint8)).save(
            f"trail/{number}.png", exif=exif
        )
    cli("dark", "trail", "--preset", "fast")
    cli("dark", "trail/2.png", "-o", "alone.png", "--preset", "fast")
    assert np.array_equal(Image.open("trail.unmurk/2.png"), Image.open("alone.png")) == apart
    assert tree("trail.unmurk") == [".unmurk", "0.png", "1.png", "2.png", "3.png"]


def test_wildcards_are_expanded_on_windows(gain, cli, put, monkeypatch):
    put("dive [1]/a.mp4", "dive [1]/b.mp4")
    monkeypatch.setattr("unmurk.cli.app.sys", SimpleNamespace(platform="win32", argv=["", "dark", "dive [1]/*.mp4"]))
    assert main() == 0 and len(tree("dive [1]")) == 4

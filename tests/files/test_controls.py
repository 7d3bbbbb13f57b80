"""The colour controls, LUTs and settings files, through files and the command."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from colourkit import SLATE, cast_of_slate, cube, scene
from filekit import BT709, ffmpeg, source
from PIL import Image

import unmurk
from unmurk.jobs.identity import has_changed, identify, same_job
from unmurk.settings import COLOUR_CONTROLS

TO_RGB = "scale=flags=accurate_rnd+full_chroma_int,format=rgb24"


def write(name, frames, tags=BT709):
    raw = (frames * 255).round().astype(np.uint8).tobytes()
    return ffmpeg(f"-f rawvideo -pix_fmt rgb24 -s 64x48 -r 10 -i - -c:v ffv1 -pix_fmt yuv420p {tags}", Path(name), raw)


def pictures(name, filters=""):
    raw = ffmpeg(f"{source(name)} -vf {TO_RGB}{filters} -f rawvideo", "-")
    return np.frombuffer(raw, np.uint8).reshape(-1, 48, 64, 3) / 255


def picture(name):
    return np.asarray(Image.open(name))[None] / 255


@pytest.fixture
def dive(cli):
    """Two shots, of 1 s and 0.5 s."""
    return write("dive.mkv", np.concatenate([scene(1, 10), scene(2, 5, (0.9, 0.7, 0.5))]))


def test_white_may_lie_outside_the_part_that_is_restored(cli, dive):
    cli("deflicker", dive, "--white", f"{SLATE}@0.8", "--end", 0.3, "-o", "early.mkv", "--codec", "ffv1")
    assert cast_of_slate(pictures("early.mkv")).max() < 0.01
    cli("deflicker", dive, "--white", f"{SLATE}@0.1", "--start", 0.7, "-o", "late.mkv", "--codec", "ffv1")
    assert (cast_of_slate(pictures("late.mkv")) < 0.01).tolist() == [True] * 3 + [False] * 5
    assert "another shot" in cli("deflicker", dive, "--white", SLATE, "--start", 1.2).err


@pytest.mark.parametrize("orientation", [3, 5, 6, 8])
def test_white_is_on_the_picture_as_it_is_shown(cli, orientation):
    turn = {3: "ROTATE_180", 5: "TRANSPOSE", 6: "ROTATE_90", 8: "ROTATE_270"}[orientation]
    (exif := Image.Exif())[0x112] = orientation
    Image.fromarray(np.uint8(scene()[0] * 255)).transpose(Image.Transpose[turn]).save("a.jpg", exif=exif, quality=98)
    cli("deflicker", "a.jpg", "--white", SLATE, "-o", "b.png")
    assert cast_of_slate(picture("b.png")) < 0.01


def test_stills_and_previews_get_the_controls(cli, dive):
    cli("still", dive, "--at", 1.2, "--look", "plain", "--white", SLATE, "-o", "own.png")
    cli("still", dive, "--at", 0.2, "--look", "plain", "--white", f"{SLATE}@0.8", "-o", "other.png")
    assert cast_of_slate(picture("own.png")) < 0.01 and cast_of_slate(picture("other.png")) < 0.01
    cli("preview", "deflicker", dive, "--at", 0.2, "--seconds", 0.3, "--white", f"{SLATE}@0.9", "-o", "both.png")
    before, after = np.split(picture("both.png"), 2, 2)
    assert cast_of_slate(before) > 0.1 and cast_of_slate(after) < 0.02


def test_a_file_that_needs_no_verb_is_still_graded(cli):
    Image.fromarray(np.uint8(scene(cast=(1, 1, 1))[0] * 255)).save("a.png")
    assert "only the colour controls" in cli("a.png", "--saturation", 0).err
    assert np.ptp(picture("a.unmurk.png"), axis=-1).max() < 0.005


def test_an_input_lut_is_refused_for_hdr(cli):
    Path("a.cube").write_text(cube(np.sqrt))
    write("hlg.mkv", scene(), "-vf setparams=color_trc=arib-std-b67")
    assert "HDR" in cli("water", "hlg.mkv", "--input-lut", "a.cube", expect=1).err


def test_any_edit_of_a_lut_changes_the_job(cli, dive):
    (path := Path("a.cube")).write_bytes(b"#" * 4_000_000)
    settings, options = unmurk.Water(input_lut=path), unmurk.Output()
    before, times = identify(dive, settings, options), path.stat()
    assert not has_changed(path, before.facts["input_lut"])
    path.write_bytes(b"#" * 60_000 + b" " + b"#" * 3_939_999)
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
    after = identify(dive, settings, options)
    assert not same_job(before.stamp, after.stamp) and before.facts != after.facts
    assert has_changed(path, before.facts["input_lut"])


def test_a_stamp_without_the_controls_matches_only_their_defaults(cli, dive):
    def stamp(**controls):
        return identify(dive, unmurk.Water(**controls), unmurk.Output()).stamp

    about = json.loads(stamp()[stamp().index("{") :])
    about["settings"] = {name: one for name, one in about["settings"].items() if name not in COLOUR_CONTROLS}
    old = f"unmurk 0.1.0 {json.dumps(about)}"
    assert same_job(old, stamp()) and not same_job(old, stamp(tint=0.1)) and not same_job(old, stamp(white=SLATE))
    assert same_job(stamp(white=".5,0.50@1:00"), stamp(white="0.5,0.5@60"))


def test_an_exported_lut_gives_the_look_through_ffmpeg(cli, dive):
    Path("log.cube").write_text(cube(lambda rgb: rgb**1.3))
    look = "water", dive, "--warmth", 0.5, "--input-lut", "log.cube"
    cli(*look, "-o", "restored.mkv", "--codec", "ffv1")
    said = json.loads(cli("lut", *look, "--at", 1.2, "--json").out)
    error = np.square(pictures(dive, ",lut3d=dive.unmurk.cube") - pictures("restored.mkv")).mean((1, 2, 3))
    psnr = -10 * np.log10(error)
    assert psnr[12] > 28 > psnr[2]
    assert error[12] ** 0.5 == pytest.approx(10 ** (-said["psnr"] / 20), abs=1 / 255)  # which the files round to
    assert "exists" in cli("lut", *look, expect=1).err
    assert "ends at 1.50 s" in cli("lut", *look, "--at", 9, "-o", "late.cube", expect=1).err
    assert " dB " in cli("lut", *look, "--end", 1, "-o", "first.cube").out
    assert np.square(pictures(dive, ",lut3d=first.cube") - pictures("restored.mkv"))[:10].mean() < 10**-2.8


def test_the_command_line_wins_over_a_settings_file(cli, gain, dive):
    def used(*arguments):
        record = json.loads(cli(*arguments, "--json", "--overwrite").out)
        return [record["verb"], *map(record["settings"].get, ("warmth", "tint", "despeckle", "codec"))]

    cli("water", dive, "--warmth", 0.5, "--tint", 0.2, "--despeckle", "--crf", 30, "--save-settings", "a.toml")
    assert used(dive, "--settings", "a.toml") == ["water", 0.5, 0.2, True, "h264"]
    typed = "--warmth", 0, "--no-despeckle", "--codec", "ffv1"
    assert used("water", dive, "--settings", "a.toml", *typed) == ["water", 0, 0.2, False, "ffv1"]
    assert "for water, not for dark" in cli("dark", dive, "--settings", "a.toml", expect=2).err


def test_saving_settings_replaces_nothing_unasked(cli, gain, dive):
    before = dive.read_bytes()
    assert "never replaced" in cli("water", dive, "--save-settings", dive, "--overwrite", expect=1).err
    assert dive.read_bytes() == before
    for name in "a.mkv", "b.mkv":
        cli("water", dive, "--tint", 0.2, "--save-settings", "a.toml", "-o", name)
    assert "other settings" in cli("water", dive, "--save-settings", "a.toml", expect=1).err
    cli("water", dive, "--settings", "a.toml", "--warmth", 1, "--save-settings", "a.toml")
    assert unmurk.load_settings("a.toml").settings == unmurk.Water(tint=0.2, warmth=1)


def test_a_long_clip_gives_its_lut_from_a_few_places(cli, dive, monkeypatch):
    monkeypatch.setattr("unmurk.jobs.luts._SHORT", 5)
    made = unmurk.lut(dive, "a.cube", unmurk.Deflicker(saturation=0))
    assert made.frames == 8 and np.ptp(pictures(dive, ",lut3d=a.cube"), axis=-1).max() < 0.01


def test_each_of_a_folder_of_separate_photographs_is_a_shot(cli):
    Path("trail").mkdir()
    (pixels := scene()[0])[28:44, 8:24, 2] *= 0.7
    for number in range(3):
        (exif := Image.Exif()).get_ifd(0x8769)[0x9003] = f"2024:01:01 0{number}:00:00"
        Image.fromarray(np.uint8(pixels * 255)).save(f"trail/{number}.jpg", exif=exif, quality=98)
    cli("dark", "trail", "--preset", "fast", "--fps", 1, "--white", f"{SLATE}@1", "-o", "out")
    assert [cast_of_slate(picture(f"out/{number}.jpg")).item() < 0.02 for number in range(3)] == [False, True, False]

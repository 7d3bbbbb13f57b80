"""`unmurk still`, the verb that is picked for a file, and the evidence of what was done."""

import json
import re
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np
import pytest
from filekit import H264, PICTURE, ffmpeg
from PIL import Image
from skimage import data

import unmurk
from unmurk.engine import stills
from unmurk.frames import Frame
from unmurk.media.simple import write_video

SCENE = cv2.resize(data.astronaut(), (160, 160), interpolation=cv2.INTER_AREA)[:96, 16:144] / np.float32(255)


def filmed(path, pictures, deviation=0.0):
    random = np.random.default_rng(0)
    frames = (Frame.from_rgb((one + random.normal(0, deviation, one.shape)).transpose(2, 0, 1)) for one in pictures)
    write_video(path, frames, Fraction(30), unmurk.Output(crf=1))
    return path


def grey(path):
    return np.asarray(Image.open(path).convert("L"), float)


def matched_psnr(picture, truth):
    """After the curve that suits it best."""
    fitted = np.polynomial.Polynomial.fit(picture.ravel(), truth.ravel(), 3)(picture)
    return -10 * np.log10(np.square(fitted - truth).mean())


def test_a_still_of_a_still_scene_is_much_cleaner_than_that_frame_of_the_video(tmp_path, monkeypatch):
    monkeypatch.setattr(stills, "_PRESET", replace(stills._PRESET, bursts=2, steps=40))  # the stack must earn it
    given = filmed(tmp_path / "in.mp4", [SCENE * 0.2 + 0.05] * 240, 0.035)
    [record] = unmurk.still(given, at=4, look="plain")
    unmurk.restore(
        given, tmp_path / "frames", unmurk.Dark(preset="fast", shadows=0), unmurk.Output(frames="png", start=2, end=4.1)
    )
    truth = cv2.cvtColor(SCENE, cv2.COLOR_RGB2GRAY)
    assert record.output.name == "in.0h00m04.000s.unmurk.png"
    assert record.evidence["stacked"]["frames"] == list(range(240))
    assert matched_psnr(grey(record.output), truth) > matched_psnr(grey(tmp_path / "frames/000120.png"), truth) + 2


def plate_clip(frames):
    """A small plate that drives across a still scene and grows; and the middle frame's, three times as fine."""
    plate = cv2.putText(np.full((160, 480), 230, np.uint8), "LM19 E6F", (30, 112), cv2.FONT_HERSHEY_SIMPLEX, 3, 20, 9)
    backdrop, views = cv2.resize(SCENE, None, fx=12, fy=12), []
    for time in np.arange(frames) - frames // 2:
        matrix = np.array(
            [[0.8 + 0.002 * time, 0.0004 * time, 576 + 11.3 * time], [0, 0.8 + 0.002 * time, 520 + 3.7 * time]]
        )
        view = cv2.warpAffine(
            np.dstack([plate / np.float32(255)] * 3),
            matrix,
            (1536, 1152),
            backdrop.copy(),
            borderMode=cv2.BORDER_TRANSPARENT,
        )
        views.append(cv2.GaussianBlur(view, (0, 0), 3))
    truth = cv2.resize(views[frames // 2][..., 1], None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    return [cv2.resize(view, (128, 96), interpolation=cv2.INTER_AREA) for view in views], truth[129:165, 144:240]


def test_a_moving_plate_is_followed_and_read_on_a_finer_grid(cli, tmp_path):
    pictures, truth = plate_clip(41)
    given = filmed(tmp_path / "in.mp4", [picture * 0.2 for picture in pictures], 0.02)
    made = json.loads(
        cli(
            "still", given, "--at", 20 / 30 - 0.001, "--region", "48,43,32,12", "--zoom", 3, "-o", "plate.tif", "--json"
        ).out
    )
    cli("dark", given, "-o", "frames", "--frames", "png")
    enlarged = cv2.resize(grey("frames/000020.png"), None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC)[129:165, 144:240]
    assert made["evidence"]["stacked"]["count"] > 35
    assert matched_psnr(grey("plate.tif"), truth) > matched_psnr(enlarged, truth) + 2


def test_every_stretch_gets_its_sharpest_frame_and_nothing_from_beyond_a_cut(cli, tmp_path):
    other = cv2.resize(data.coffee(), (128, 96), interpolation=cv2.INTER_AREA) / np.float32(255)
    pictures = [
        picture if n in (4, 21) else cv2.GaussianBlur(picture, (0, 0), 1.5)
        for n, picture in enumerate([SCENE] * 15 + [other] * 15)
    ]
    given = filmed(tmp_path / "dive.mp4", [picture * (0.15, 0.6, 0.55) + (0, 0.25, 0.3) for picture in pictures], 0.02)
    result = cli("still", given, "--every", 0.5, "-o", "stills/", "--format", "jpg", "--json")
    records = [json.loads(line) for line in result.out.splitlines()]
    assert "water: " in result.err
    assert [Path(record["output"]).name for record in records] == [
        f"dive.0h00m00.{ms}s.unmurk.jpg" for ms in (133, 700)
    ]
    assert [(r["evidence"]["stacked"]["first"], r["evidence"]["stacked"]["last"]) for r in records] == [
        (0, 14),
        (15, 29),
    ]
    assert all(record["evidence"]["gain"][0] > 2 for record in records)


def test_a_region_is_where_a_player_shows_it(cli, tmp_path):
    turned = ffmpeg(
        f"-i {filmed(tmp_path / 'in.mp4', [SCENE] * 3)} -c copy -metadata:s:v rotate=90", tmp_path / "turned.mp4"
    )
    cli("still", turned, "--at", 0, "-o", "whole.png", "--look", "plain")
    cli("still", turned, "--at", 0, "-o", "part.png", "--look", "plain", "--region", "10,70,40,30")
    assert grey("whole.png").shape == (128, 96)
    assert abs(grey("part.png") - grey("whole.png")[70:100, 10:50]).mean() < 3


@pytest.mark.parametrize(
    ("arguments", "message", "code"),
    [
        ([], "either", 2),
        (["--at", "9"], "no frame after 9 s", 1),
        (["--at", "0", "--region", "1,2,3"], "X,Y,W,H", 2),
        (["--at", "0", "--region", "60,0,900,20"], "does not lie within", 1),
        (["--at", "0", "-o", "out.mp4"], "written as", 1),
        (["--every", "1", "-o", "out.png"], "folder", 1),
    ],
)
def test_a_wrong_still_is_refused_by_its_cause(cli, clip, arguments, message, code):
    assert message in cli("still", clip, *arguments, expect=code).err


def test_files_alone_each_get_the_verb_that_they_need(cli, tmp_path):
    for name, spoil in ("night", "lutrgb=r=val/8:g=val/8:b=val/8"), ("dive", "lutrgb=r=val/4"), ("day", "null"):
        ffmpeg(f"{PICTURE} -vf {spoil} {H264}", tmp_path / f"{name}.mp4")
    result = cli("night.mp4", "dive.mp4", "day.mp4", "--preset", "fast", "--json")
    records = [json.loads(line) for line in result.out.splitlines()]
    assert [(record["verb"], record["status"]) for record in records] == [
        ("dark", "restored"),
        ("water", "restored"),
        (None, "skipped"),
    ]
    assert "night.mp4: dark. The picture is dark." in result.lines
    assert "day.mp4: nothing to do." in result.err and not Path("day.unmurk.mp4").exists()


def test_a_mistyped_verb_gets_a_suggestion_and_help_starts_with_what_is_common(cli, clip):
    assert "deflicker" in cli("defliker", clip, expect=2).err
    help = cli("water", "--help").out
    assert help.index("--output") < help.index("--strength") < help.index("--look-from") < help.index("--enhancer")
    for command in ("dark", "water", "deflicker", "still", "preview", "score", "ui", "demo"):
        assert f"Example: unmurk {command}" in cli(command, "--help").out


@pytest.mark.parametrize("name", ["in.mp4", "in.png"])
def test_the_record_and_the_report_say_what_was_done(cli, tmp_path, name):
    video = filmed(tmp_path / "in.mp4", [SCENE * 0.2 + 0.02] * 8, 0.02)
    given = video if name == "in.mp4" else ffmpeg(f"-i {video} -frames:v 1", tmp_path / name)
    record = json.loads(cli("dark", given, "--json").out)
    before, after = (
        grey(ffmpeg(f"-i {path} -frames:v 1 -y", tmp_path / "first.png")).mean() for path in (given, record["output"])
    )
    assert record["evidence"]["gain"][1] == pytest.approx(after / before, rel=0.06)
    assert record["evidence"]["noise"] == pytest.approx(
        255 * 0.02 * 0.75, rel=0.25
    )  # luma averages the channels' noise
    assert record["evidence"]["network_frames"] == record["frames"]
    cli("score", record["output"], "--metric", "uiqm", "--report", "page.html")
    assert re.findall("<li>(.*?)</li>", Path("page.html").read_text("utf-8")) == record["summary"]

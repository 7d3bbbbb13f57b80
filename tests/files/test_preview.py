import json

import numpy as np
import pytest
from filekit import H264, PICTURE, ffmpeg, frame_times, source, video
from PIL import Image

from unmurk.jobs.glances import glance_at, suggest
from unmurk.media.reading import open_footage

SCENE = "-f lavfi -i testsrc2=s=96x64:r=25:d=4"
DUSK = "lutrgb=r=val/8:g=val/8:b=val/8:enable='gte(t,2)'"


def luma(path, height, width):
    raw = ffmpeg(f"{source(path)} -vf extractplanes=y -f rawvideo", "-")
    return np.frombuffer(raw, np.uint8).reshape(-1, height, width).astype(float)


@pytest.mark.parametrize(
    ("verb", "murk"), [("dark", "lutrgb=r=val/8:g=val/8:b=val/8"), ("water", "lutrgb=r=val/8:g=150+val/4:b=160+val/4")]
)
def test_it_shows_the_input_beside_what_the_full_run_writes(cli, tmp_path, verb, murk):
    clip = ffmpeg(f"{PICTURE} -vf {murk} {H264}", tmp_path / "murky.mp4")
    made = json.loads(cli("preview", verb, clip, "--preset=fast", "--at=0.4", "--seconds=0.4", "--json").out)
    cli(verb, clip, "--preset=fast", "-o", "full.mp4")
    assert (made["start"], made["end"], made["frames"]) == (0.4, 0.8, 10)
    both, before, after = luma(made["output"], 64, 192), luma(clip, 64, 96), luma("full.mp4", 64, 96)
    assert abs(both[..., :96] - before[10:20]).mean() < 1
    assert abs(both[..., 96:] - after[10:20]).mean() < 3 < abs(before - after).mean() / 4
    assert 0.5 < made["estimated_bytes"] / (tmp_path / "full.mp4").stat().st_size < 2
    assert made["estimated_seconds"] > 0


def test_it_finds_the_dark_part_and_leaves_one_file_that_a_batch_passes_over(cli, gain, tmp_path):
    clip = ffmpeg(f'{SCENE} -vf "{DUSK}" {H264}', tmp_path / "dusk.mp4")
    made = json.loads(cli("preview", "dark", clip, "--seconds=0.4", "--json").out)
    assert made["start"] >= 2 and len(frame_times(made["output"])) == 10
    assert sorted(file.name for file in tmp_path.iterdir()) == ["dusk.mp4", "dusk.preview.unmurk.mp4"]
    assert "1 restored" in cli("dark", ".").err


def test_a_long_clip_is_fitted_only_around_the_moment(cli, gain, clip, monkeypatch):
    monkeypatch.setattr("unmurk.jobs.preview._HEAVY_WORK", (1, 1))
    cli("preview", "dark", clip, "--at=0.8", "--seconds=0.12", "-o", "new/")
    both = luma("new/clip.preview.unmurk.mp4", 64, 192)
    assert abs(both - np.tile(luma(clip, 64, 96)[20:23], 2)).mean() < 2


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif"])
def test_a_turned_clip_with_wide_pixels_is_shown_as_it_plays(cli, gain, tmp_path, suffix):
    wide = ffmpeg(f"{PICTURE} -vf setsar=3/2 {H264}", tmp_path / "wide.mp4")
    turned = ffmpeg(f"{source(wide)} -c copy -metadata:s:v rotate=90", tmp_path / "turned.mp4")
    assert "will take about" in cli("preview", "dark", turned, "-o", f"look{suffix}").out
    picture = np.asarray(Image.open(f"look{suffix}"), float)
    assert picture.shape == (144, 128, 3) and abs(picture[:, :64] - picture[:, 64:]).mean() < 6


def test_stills_and_odd_sizes_work(cli, gain, tmp_path):
    Image.new("RGB", (51, 33), (20, 30, 40)).save(tmp_path / "photo.png")
    cli("preview", "dark", "photo.png", "--exposure=1")
    picture = Image.open("photo.preview.unmurk.png")
    assert (picture.getpixel((5, 5)), picture.getpixel((60, 5))) == ((20, 30, 40), (40, 60, 80))
    cli("preview", "dark", "photo.png", "-o", "photo.mp4")
    assert video("photo.mp4")["pix_fmt"] == "yuv420p"


@pytest.mark.parametrize(
    ("arguments", "cause", "code"),
    [
        (["-o", "clip.mp4", "--overwrite"], "is an input", 1),
        (["-o", "mine.png"], "--overwrite", 1),
        (["-o", "x.gif"], "cannot write a preview as .gif", 1),
        (["-o", "absent/x.mp4"], "no such file", 1),
        (["--at", "9"], "no frame after 9 s", 1),
        (["--at", "0.8", "--end", "0.4"], "between start and end", 1),
        (["--at", "soon"], "at must be seconds", 2),
    ],
)
def test_refusals_name_the_cause(cli, gain, clip, arguments, cause, code):
    clip.with_name("mine.png").write_text("mine")
    (line,) = cli("preview", "dark", clip, *arguments, expect=code).lines
    assert cause in line and len(list(clip.parent.iterdir())) == 2


@pytest.mark.parametrize(
    ("spoil", "verb", "reason"),
    [
        ("lutrgb=r=val/8:g=val/8:b=val/8", "dark", "dark"),
        ("lutrgb=r=val/4", "water", "Red"),
        ("hue=s=0,lutrgb=r=val*0.95:b=val*0.7", "water", "lamp-lit"),
        ("hue=s=0,lutrgb=r=val*0.95:b=val*0.7,drawbox=h=52:c=black:t=fill", "water", "try Dark"),
        ("hue=s=0,lutrgb=r=val/3:g=val/4:b=val/8", "dark", "dark"),  # a street lamp
        ("drawbox=c=skyblue:t=fill,drawbox=w=20:c=red:t=fill", None, "neither"),
        ("eq=brightness='0.05*mod(n,2)':eval=frame", "deflicker", "jumps"),
        ("geq=lum='p(X,Y)*(1+0.1*sin(Y/2+2*N))':cb='p(X,Y)':cr='p(X,Y)'", "deflicker", "jumps"),  # bands
        ("lutrgb=r=val/5:g=val/5:b=val/5,eq=brightness='0.02*mod(n,2)':eval=frame", "dark", "flickers too"),
        ("null", None, "neither"),
    ],
)
def test_the_verb_is_suggested(tmp_path, spoil, verb, reason):
    clip = ffmpeg(f'{PICTURE} -vf "{spoil}" {H264}', tmp_path / "clip.mp4")
    found = suggest(glance_at(open_footage(clip)))
    assert found.verb == verb and reason in found.reason

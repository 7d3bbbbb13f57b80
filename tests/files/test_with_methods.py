"""The real methods, through the whole of a job."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from devicekit import pretending
from filekit import BT709, H264, HEVC10, PICTURE, TONE, decoded, ffmpeg, frame_times, shown

import unmurk
from unmurk.jobs import methods

VERBS = ["dark", "water", "deflicker"]
FAST = ("--preset", "fast")
MURK = "-vf colorchannelmixer=rr=0.1:gg=0.2:bb=0.2,noise=alls=6:allf=t"


@pytest.mark.parametrize("verb", VERBS)
@pytest.mark.parametrize(
    ("name", "how"),
    [
        ("odd.mkv", "-s 49x33 -c:v ffv1 -pix_fmt yuv420p"),
        ("pq.mp4", f"{HEVC10} {BT709} -color_trc smpte2084"),
        ("still.png", "-frames:v 1 -s 16x16 -pix_fmt rgb48be"),
    ],
)
def test_each_verb_restores_and_at_strength_zero_gives_back_the_input(cli, tmp_path, verb, name, how):
    given = ffmpeg(f"{PICTURE} -frames:v 6 {MURK} {how}", tmp_path / name)
    output, lossless = ("out.png", []) if name.endswith("png") else ("out.mkv", ["--codec", "ffv1"])
    cli(verb, given, "-o", output, *FAST, *lossless)
    assert len(frame_times(output)) == len(frame_times(given))
    assert verb != "dark" or shown(output).mean() > 1.3 * shown(given).mean()
    cli(verb, given, "-o", output, *FAST, *lossless, "--strength", 0, "--overwrite")
    form, dtype = {"odd.mkv": ("yuv420p", "u1"), "pq.mp4": ("yuv420p10le", "<u2"), "still.png": ("rgb48le", "<u2")}[
        name
    ]
    assert abs(decoded(output, form, dtype) - decoded(given, form, dtype)).max() <= 1


def test_two_processes_give_the_same_file_and_find_the_cut(cli, tmp_path):
    pytest.importorskip("distributed")
    shots = "-f lavfi -i mandelbrot=s=320x180:r=25,trim=end_frame=12[a];testsrc2=s=320x180:r=25:d=0.5[b];[a][b]concat"
    given = ffmpeg(f"{shots} {TONE} {MURK} {H264}", tmp_path / "in.mp4")
    here = json.loads(cli("dark", given, "-o", "here.mp4", *FAST, "--json").out)
    apart = json.loads(cli("dark", given, "-o", "apart.mp4", *FAST, "--json", "--jobs", 2).out)
    assert here["output_sha256"] == apart["output_sha256"]
    assert here["cuts"] == apart["cuts"] == [12]


@pytest.mark.parametrize("kind", [unmurk.Dark, unmurk.Water, unmurk.Deflicker])
def test_a_join_between_segments_shows_no_jump(kind, monkeypatch):
    random, create = np.random.default_rng(0), methods.create_method
    scene = np.kron(random.uniform(0.2, 1, (6, 8, 3)), np.ones((8, 8, 1))) * (0.1, 0.2, 0.2)
    frames = (scene * random.normal(1, 0.03, (120, 1, 1, 3)) + random.normal(0, 0.01, (120, 48, 64, 3))).clip(0, 1)

    def with_short_segments(*arguments):
        method = create(*arguments)
        method.segment_length = 80
        return method

    monkeypatch.setattr(methods, "create_method", with_short_segments)
    result = 255 * unmurk.restore_frames(frames, kind(preset="fast"))
    levels, noise = result.mean(axis=(1, 2)), np.diff(result[:, :, ::8] - result[:, :, 1::8], axis=1).std(axis=(1, 2))
    for figure in (levels, noise):
        steps = abs(np.diff(figure, axis=0)).max(axis=1)
        assert steps[79] < max(0.3, np.delete(steps, 79)[20:].max())


def test_the_demo_writes_both_comparisons(cli, monkeypatch):
    monkeypatch.setattr("unmurk.jobs.demo._FRAMES", 4)
    cli("demo", *FAST)
    halves = {}
    for name in ("dark", "water"):
        frames = shown(Path("unmurk-demo", f"{name}-before-after.mp4"))
        halves[name] = frames[..., :8].mean(axis=(0, 2, 3)), frames[..., 8:].mean(axis=(0, 2, 3))
    assert halves["dark"][1].mean() > 2 * halves["dark"][0].mean()
    before, after = (red / green for red, green, _ in halves["water"])
    assert after > 1.5 * before


def test_the_record_names_the_device_that_a_network_ran_on(cli, tmp_path):
    given = ffmpeg(f"{PICTURE} -frames:v 2 {MURK} {H264}", tmp_path / "in.mp4")
    with pretending():
        devices = [
            json.loads(cli("dark", given, "--preset", p, "--overwrite", "--json").out)["device"]
            for p in ("fast", "best")
        ]
    assert devices == ["cpu", "xpu"]


@pytest.mark.parametrize("arguments", [("dark", *FAST), ("water",), ("deflicker", "--preset", "best")])
def test_a_preset_with_no_network_never_imports_pytorch(clip, arguments):
    script = "import sys; from unmurk.cli import main; sys.exit(main(sys.argv[1:]) or 'torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", script, *arguments, clip, "--quiet"], check=True)

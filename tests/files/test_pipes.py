"""`-` as the input or the output, with the command as a process of its own."""

import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from filekit import H264, PICTURE, TONE, ffmpeg, frame_times, shown

UNMURK = [sys.executable, "-m", "unmurk"]
DIM = "-vf lutrgb=r=val/6:g=val/6:b=val/6"
FAST = ["--preset", "fast"]


def piped(given, *arguments):
    return subprocess.run([*UNMURK, *map(str, arguments)], input=given, capture_output=True)


def sound(path):
    command = ["ffmpeg", "-v", "error", "-i", path, "-vn", "-ac", "1", "-ar", "8000", "-f", "f32le", "-"]
    return np.frombuffer(subprocess.run(command, capture_output=True, check=True).stdout, np.float32)


@pytest.mark.parametrize(
    ("name", "how", "output"),
    [
        ("in.nut", f"{TONE} {DIM} {H264} -c:a pcm_s16le", "-"),
        ("in.mkv", f"{TONE} {DIM} {H264} -c:a flac", "out.mkv"),
        ("in.ts", f"{TONE} {DIM} {H264} -c:a aac", "out.mp4"),
        ("in.y4m", f"{DIM} -pix_fmt yuv420p", "-"),
    ],
)
def test_a_stream_keeps_its_frames_times_and_sound(tmp_path, name, how, output):
    given, made = ffmpeg(f"{PICTURE} {how}", tmp_path / name), tmp_path / output.replace("-", "piped.mkv")
    run = piped(given.read_bytes(), "dark", "-", "-o", output if output == "-" else made, *FAST)
    assert run.returncode == 0, run.stderr
    if output == "-":
        made.write_bytes(run.stdout)
    before, after = (np.array(frame_times(path), float) for path in (given, made))
    np.testing.assert_allclose(after - after[0], before - before[0], atol=0.0011)
    assert shown(made).mean() > 2 * shown(given).mean()
    if TONE in how:
        assert len(sound(made)) == pytest.approx(len(sound(given)), abs=400)


def test_a_file_goes_to_a_pipe_with_the_pictures_of_a_files_run_and_no_printed_word(cli, clip, tmp_path):
    (tmp_path / "chatty.py").write_text("def enhance(picture):\n    print('hello')\n    return picture.sqrt()\n")
    how = ["water", clip, *FAST, "--codec", "ffv1", "--enhancer", "chatty:enhance", "-o"]
    run = piped(b"", *how, "-")
    assert b"hello" in run.stderr and b"hello" not in run.stdout
    (tmp_path / "piped.mkv").write_bytes(run.stdout)
    cli(*how, "out.mkv")
    assert abs(shown("piped.mkv") - shown("out.mkv")).max() == 0
    assert len(sound("piped.mkv")) == pytest.approx(len(sound(clip)), abs=400)


def test_a_reader_that_closes_ends_it_quietly(tmp_path):
    given = ffmpeg(f"-f lavfi -i testsrc2=s=128x96:d=20 {H264}", tmp_path / "in.nut")
    with given.open("rb") as file:
        process = subprocess.Popen([*UNMURK, "deflicker", "-", *FAST, "--quiet"], stdin=file, stdout=-1, stderr=-1)
    assert process.stdout.read(1000)
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.skipif(os.name == "nt", reason="signals")
def test_ctrl_c_on_a_stream_that_stays_open_leaves_a_file_with_every_frame(tmp_path):
    given, made = (
        ffmpeg("-f lavfi -i testsrc2=s=128x96:d=2 -pix_fmt yuv420p", tmp_path / "in.y4m"),
        tmp_path / "out.mp4",
    )
    process = subprocess.Popen([*UNMURK, "water", "-", "-o", made, *FAST, "--json"], stdin=-1, stdout=-1)
    process.stdin.write(given.read_bytes())  # which returns once all but a pipe's worth, under 4 frames, is read
    process.stdin.flush()
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130
    assert 46 <= json.loads(process.stdout.read())["frames"] == len(frame_times(made))


def test_what_a_pipe_cannot_do_is_refused_by_its_cause(cli, clip, monkeypatch):
    assert "NUT, Matroska" in piped(clip.read_bytes(), "dark", "-", "-o", "new.mp4").stderr.decode()
    assert not (clip.parent / "new.mp4").exists()
    assert "exists" in cli("dark", "-", "-o", clip, expect=1).err
    assert "video file" in cli("dark", "-", "-o", "new.png", expect=1).err
    assert "one input" in cli("dark", clip, clip, "-o", "-", expect=2).err
    assert "--json" in cli("dark", clip, "-o", "-", "--json", expect=2).err
    monkeypatch.setattr(os, "isatty", lambda _: True)
    assert "terminal" in cli("dark", clip, "-o", "-", expect=2).err

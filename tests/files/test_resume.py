import json
import os
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from filekit import Gain, decoded, frame_times, packets

import unmurk
from unmurk.jobs import workspace
from unmurk.stages.learned import Learned

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals")
HERE = Path(__file__).parent


def struck(name, moment, *arguments):
    paths = os.pathsep.join([str(HERE.parent), str(Path(unmurk.__file__).parent.parent)])
    command = [sys.executable, HERE / "killable.py", name, moment, "dark", *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PYTHONPATH": paths})


@pytest.fixture
def unfinished(dark, clip, monkeypatch):
    """A run that stopped after the first segment of three."""

    class Failing(Gain):
        def restore(self, fit, start, stop):
            if start:
                raise unmurk.UnmurkError("stopped")
            return super().restore(fit, start, stop)

    with monkeypatch.context() as patch:
        patch.setattr("unmurk.jobs.methods.create_method", Failing)
        dark(clip, "-o", "out.mp4", expect=1)
    return workspace.folder_for(Path("out.mp4"))


@posix
@pytest.mark.parametrize(("moment", "done"), [("fit", 0), ("frame-15", 10), ("join", 25), ("publish", 25), ("tidy", 0)])
def test_a_killed_run_carries_on_to_the_same_file(dark, clip, moment, done):
    dark(clip, "-o", "whole.mp4", "--exposure", -1)
    assert struck("SIGKILL", moment, clip, "-o", "out.mp4", "--exposure", "-1").returncode == -signal.SIGKILL
    assert Path("out.mp4").exists() == (moment == "tidy")
    result = dark(clip, "-o", "out.mp4", "--exposure", -1)
    assert (f"carrying on: {done} of 25" in result.err) == bool(done)
    assert Path("out.mp4").read_bytes() == Path("whole.mp4").read_bytes()
    assert sorted(path.name for path in Path().iterdir()) == ["clip.mp4", "out.mp4", "whole.mp4"]


@posix
def test_ctrl_c_leaves_no_output_and_can_be_carried_on(dark, clip):
    stopped = struck("SIGINT", "frame-15", clip, "-o", "out", "--frames", "png", "--quiet")
    assert (stopped.returncode, len(stopped.stderr.splitlines())) == (130, 1)
    assert not Path("out").exists()
    assert "carrying on: 10 of 25" in dark(clip, "-o", "out", "--frames", "png").err
    assert [path.name for path in sorted(Path("out").glob("[!.]*"))] == [f"{number:06}.png" for number in range(25)]


def test_finished_work_is_not_done_again(dark, clip, unfinished, monkeypatch):
    starts, restore = [], Gain.restore
    monkeypatch.setattr(Gain, "learn", None)
    monkeypatch.setattr(
        Gain, "restore", lambda self, fit, start, stop: starts.append(start) or restore(self, fit, start, stop)
    )
    dark(clip, "-o", "out.mp4")
    assert starts == [10, 20]


@pytest.mark.parametrize("change", ["exposure", "crf", "input", "version", "format"])
def test_a_change_starts_afresh_and_says_why(dark, clip, unfinished, monkeypatch, change):
    if change == "input":
        os.utime(clip, (0, 0))
    monkeypatch.setattr(workspace, "FORMAT", workspace.FORMAT + (change == "format"))
    monkeypatch.setattr("unmurk.jobs.identity.__version__", unmurk.__version__ + ".1" * (change == "version"))
    result = dark(clip, "-o", "out.mp4", *[f"--{change}", 1] * (change in ("exposure", "crf")))
    assert f"starting afresh: {change} changed" in result.err and "carrying on" not in result.err


def test_a_segment_lost_from_the_working_files_is_made_again(dark, clip, unfinished):
    (segment,) = unfinished.rglob("*.mkv")
    segment.write_bytes(segment.read_bytes()[:2000])
    dark(clip, "-o", "out.mp4")
    assert frame_times("out.mp4") == frame_times(clip)


def test_the_working_files_are_versioned_and_hold_no_pickle(unfinished):
    files = [path for path in unfinished.rglob("*") if path.is_file()]
    assert {path.suffix for path in files} <= {"", ".json", ".safetensors", ".mkv"}
    assert not any(zipfile.is_zipfile(path) or path.read_bytes().startswith(b"\x80") for path in files)
    assert json.loads((unfinished / "job.json").read_text())["format"] == 1


def test_two_runs_cannot_write_one_output(dark, clip):
    with workspace.claimed(Path("out.mp4")) as folder:
        assert "another run is writing" in dark(clip, "-o", "out.mp4", "--overwrite", expect=1).err
        assert folder.exists()
    dark(clip, "-o", "out.mp4")


def test_a_file_that_appears_meanwhile_is_not_replaced(dark, clip, monkeypatch):
    monkeypatch.setattr(Gain, "learn", lambda _: Path("out.mp4").write_text("mine") and Learned())
    assert "exists" in dark(clip, "-o", "out.mp4", expect=1).err
    assert Path("out.mp4").read_text() == "mine"


def test_an_input_that_is_still_growing_is_noticed(dark, clip, monkeypatch):
    monkeypatch.setattr(Gain, "learn", lambda _: clip.write_bytes(clip.read_bytes() + b"\0\0\0\x08free") and Learned())
    assert "changed while" in dark(clip, "-o", "out.mp4", expect=1).err


def test_a_source_that_is_replaced_is_noticed_and_no_mixed_work_is_kept(cli, gain, clip, monkeypatch):
    Path("source.mp4").write_bytes(data := clip.read_bytes())
    monkeypatch.setattr(Gain, "learn", lambda _: Path("source.mp4").write_bytes(data + b"\0\0\0\x08free") and Learned())
    assert "source.mp4 changed while" in cli("deflicker", clip, "--source", "source.mp4", expect=1).err
    assert sorted(path.name for path in Path().iterdir()) == ["clip.mp4", "source.mp4"]


def test_joins_lose_and_double_nothing(dark, clip):
    dark(clip, "-o", "joined.mkv", "--codec", "ffv1")
    assert np.array_equal(decoded("joined.mkv", "yuv420p"), decoded(clip, "yuv420p"))
    assert packets("joined.mkv", "a") == packets(clip, "a")

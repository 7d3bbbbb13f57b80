from types import SimpleNamespace

import numpy as np
import pytest
from filekit import H264, PICTURE, TONE, Gain, ffmpeg
from scipy.io import savemat

from unmurk.cli import main


@pytest.fixture
def gain(monkeypatch):
    monkeypatch.setattr("unmurk.jobs.methods.create_method", Gain)


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    """The command, run in this process and in the test's folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, expect=0):
        capfd.readouterr()
        code = main([str(argument) for argument in arguments])
        out, err = capfd.readouterr()
        assert code == expect, err
        return SimpleNamespace(out=out, err=err, lines=err.splitlines())

    return run


@pytest.fixture
def dark(cli, gain):
    return lambda *arguments, **expect: cli("dark", *arguments, **expect)


@pytest.fixture(scope="session")
def _clip_bytes(tmp_path_factory):
    return ffmpeg(f"{PICTURE} {TONE} {H264} -c:a aac", tmp_path_factory.mktemp("clip") / "clip.mp4").read_bytes()


@pytest.fixture
def clip(tmp_path, _clip_bytes):
    """25 frames of H.264 with sound."""
    (path := tmp_path / "clip.mp4").write_bytes(_clip_bytes)
    return path


@pytest.fixture(scope="session")
def model_files(tmp_path_factory):
    """A folder with made-up models for NIQE and IL-NIQE, laid out as the published ones are."""
    folder, parts = tmp_path_factory.mktemp("models"), np.empty((1, 4), object)
    savemat(folder / "niqe.mat", {"mu_prisparam": np.ones((1, 36)), "cov_prisparam": np.eye(36)})
    for place, part in enumerate([np.ones((1, 430)), np.eye(430), np.zeros((468, 1)), np.eye(468, 430)]):
        parts[0, place] = part
    savemat(folder / "ilniqe.mat", {"templateModel": parts})
    return folder

"""Networks run on the chosen device, from one thread, and whatever modes the caller is in."""

import threading
from contextlib import contextmanager

import numpy as np
import pytest
import torch
from darkkit import as_video, noisy, rms, scene
from devicekit import DEVICE, pretending
from scenekit import clip_of, pictures_of, restored

from unmurk import Dark, UnmurkError, Water, devices, restore_frames
from unmurk.runtime import running

CLIP = noisy(scene(20, size=(96, 192)) * 0.2)
CASES = {
    "balanced": (as_video(CLIP), Dark, {}),
    "best": (as_video(CLIP[:3]), Dark, {"preset": "best", "strength": 0.5, "denoise": 0.5}),
    "still": (clip_of(CLIP[:1]), Dark, {}),
    "dark paper": (as_video(CLIP[:2, :, :16, :16]), Dark, {"preset": "paper", "epochs": 2}),
    "water paper": (as_video(CLIP[:3, :, :24, :32] * 4), Water, {"preset": "paper", "steps": 1}),
    "plug-ins": (
        as_video(CLIP[:4]),
        Water,
        {"preset": "fast", "enhancer": torch.nn.Sigmoid(), "flow_model": lambda a, b: (a - b)[:, :2]},
    ),
}


def run(case, device):
    clip, kind, settings = CASES[case]
    return pictures_of(restored(clip, kind(device=device, **settings)))


def test_the_make_believe_device_refuses_a_mix_up():
    with pretending(), pytest.raises(AssertionError, match="mixes devices"):
        torch.ones(2, device=DEVICE) + torch.ones(2)


@pytest.mark.parametrize("case", CASES)
def test_no_step_mixes_devices(case):
    with pretending():
        elsewhere = run(case, "auto")
    assert rms(elsewhere - run(case, "cpu")) < 2 / 255


@pytest.mark.gpu
@pytest.mark.skipif(not torch.accelerator.is_available(), reason="no GPU")
@pytest.mark.parametrize("case", [case for case in CASES if "paper" not in case])
def test_a_gpu_gives_the_cpus_pictures(case):
    assert rms(run(case, "auto") - run(case, "cpu")) < 2 / 255


def test_one_thread_talks_to_a_gpu():
    with pretending(), running(Dark(threads=4)) as runtime:
        assert len(set(runtime.map(lambda _: runtime.device().run(threading.get_ident), range(40)))) == 1


def test_auto_passes_over_a_card_that_fails_its_trial_and_naming_it_is_refused(monkeypatch):
    def trial(place):
        raise RuntimeError("no kernel image is available\nmore")

    monkeypatch.setattr(devices, "_gpus", lambda: ["cuda:0"])
    monkeypatch.setattr(devices, "_trial", trial)
    with devices.opened("auto", 1) as device:
        assert device.place.type == "cpu"
    with (
        pytest.raises(UnmurkError, match=r"cannot use cuda:0: no kernel image is available$"),
        devices.opened("cuda", 1),
    ):
        pass


def test_the_trial_passes_on_a_device_that_works():
    assert devices._trial(torch.device("cpu")) == torch.float32


@contextmanager
def doubles():
    torch.set_default_dtype(torch.float64)
    try:
        yield
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize("settings", [Dark(device="cpu"), Dark(device="cpu", preset="paper", epochs=2)])
def test_the_callers_modes_and_random_numbers_do_not_matter_and_are_left_alone(settings):
    frames = (CLIP if settings.preset == "balanced" else CLIP[:2, :, :16, :16]).clamp(0, 1)
    state, usual = torch.get_rng_state(), restore_frames(frames, settings)
    with torch.inference_mode(), torch.autocast("cpu"), doubles():
        np.testing.assert_array_equal(restore_frames(frames, settings), usual)
    assert torch.equal(torch.get_rng_state(), state)

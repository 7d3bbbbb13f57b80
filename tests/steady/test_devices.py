import pytest
import torch
from devicekit import DEVICE, on_device, pretending
from steadykit import clip_of, flickering, pan, pictures_of, psnr, restored, submerged

from unmurk import Deflicker, Water

SOURCE = torch.nn.functional.pad(submerged(pan(4, height=24, width=32)), (0, 0, 4, 4))
CASES = {
    "water": (Water, {"steps": 2, "strength": 0.8}, None),
    "fixed look": (Water, {"preset": "fast"}, SOURCE),
    "plug-ins": (
        Water,
        {"preset": "fast", "enhancer": torch.nn.Sigmoid(), "flow_model": lambda a, b: (a - b)[:, :2]},
        None,
    ),
    "alone": (Deflicker, {"steps": 2}, None),
    "guided": (Deflicker, {"preset": "best", "steps": 2}, SOURCE),
    "paper": (Water, {"preset": "paper", "steps": 1}, None),
}


def run(case, device):
    kind, settings, guide = CASES[case]
    return restored(
        clip_of(flickering(SOURCE)), kind(device=device, **settings), None if guide is None else clip_of(guide)
    )


def test_the_make_believe_device_refuses_a_mix_up():
    with pretending(), pytest.raises(AssertionError, match="mixes devices"):
        torch.ones(2, device=DEVICE) + torch.ones(2)


@pytest.mark.parametrize("case", CASES)
def test_frames_go_to_the_device_and_stay_there(case):
    with pretending():
        frames = run(case, "auto")
    assert all(on_device(frame.stored_luma) and on_device(frame.stored_chroma) for frame in frames)


@pytest.mark.gpu
@pytest.mark.skipif(not (torch.cuda.is_available() or torch.backends.mps.is_available()), reason="no GPU")
@pytest.mark.parametrize("case", CASES)
def test_a_gpu_gives_the_cpus_pictures(case):
    assert psnr(pictures_of(run(case, "auto")).cpu(), pictures_of(run(case, "cpu"))) > 40

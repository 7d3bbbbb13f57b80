import pytest
import torch
from darkkit import as_video, noisy, rms, run, scene
from devicekit import pretending

from unmurk.frames import Frame, FrameList

CLIP = noisy(scene(20, size=(96, 192)) * 0.2)


@pytest.mark.parametrize(
    ("video", "settings"),
    [
        (as_video(CLIP), {"preset": "balanced"}),
        (as_video(CLIP[:3]), {"preset": "best", "strength": 0.5, "denoise": 0.5}),
        (FrameList([Frame.from_rgb(CLIP[0])]), {"preset": "fast"}),
        (as_video(CLIP[:2, :, :16, :16]), {"preset": "paper", "epochs": 2}),
    ],
    ids=["balanced", "best", "still", "paper"],
)
def test_no_step_mixes_devices(video, settings):
    with pretending():
        elsewhere, _ = run(video, **settings)
    assert rms(elsewhere.cpu() - run(video, **settings)[0]) < 2 / 255


@pytest.mark.gpu
@pytest.mark.skipif(not torch.accelerator.is_available(), reason="no GPU")
@pytest.mark.parametrize("preset", ["fast", "balanced"])
def test_a_gpu_gives_the_cpus_picture(preset):
    on_gpu, on_cpu = (run(as_video(CLIP), preset=preset, device=device)[0].cpu() for device in ("auto", "cpu"))
    assert rms(on_gpu - on_cpu) < 2 / 255

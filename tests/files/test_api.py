import numpy as np
import pytest
import torch
from filekit import Gain, frame_times

import unmurk
from unmurk import Dark, Deflicker, Output, UnmurkError

pytestmark = pytest.mark.usefixtures("gain")
STACK = np.random.default_rng(0).integers(0, 128, (13, 18, 21, 3), np.uint8)
TENSOR = torch.from_numpy(STACK).permute(0, 3, 1, 2)


def test_restore_writes_a_file_and_returns_its_record(clip):
    heard = []
    record = unmurk.restore(str(clip), None, Dark(), Output(end=0.4), progress=lambda *report: heard.append(report))
    assert (record.status, record.output) == ("restored", clip.with_name("clip.unmurk.mp4"))
    assert len(frame_times(record.output)) == 10 and heard[-1] == ("restoring", 10, 10, "frames")
    with pytest.raises(UnmurkError, match="exists"):
        unmurk.restore(clip, record.output, Dark())
    with pytest.raises(UnmurkError, match="settings must be"):
        unmurk.restore(clip, None, Dark)


def test_damage_is_a_warning(clip):
    cut = unmurk.restore(clip, clip.with_name("whole.mp4"), Dark()).output
    cut.write_bytes(cut.read_bytes()[:-9000])
    with pytest.warns(unmurk.DamageWarning, match="cut short"):
        assert unmurk.restore(cut, None, Dark()).status == "partial"


@pytest.mark.parametrize(
    "frames",
    [
        STACK,
        STACK[0],
        STACK[..., 0],
        STACK[0, ..., 0],
        STACK[..., :1],
        STACK[::-1, :, :, ::-1],
        np.broadcast_to(STACK[0], STACK.shape),
        STACK.astype(np.uint16) * 257,
        STACK / 255,
        TENSOR,
        TENSOR[0],
        (TENSOR / 255).half(),
        (TENSOR / 255).requires_grad_(),
        torch.from_numpy(STACK) / 255,
    ],
    ids=lambda frames: f"{frames.dtype}{list(frames.shape)}",
)
def test_frames_come_back_in_the_form_they_came_in(frames):
    result = unmurk.restore_frames(frames, Dark(exposure=1))
    assert (type(result), result.shape, result.dtype) == (type(frames), frames.shape, frames.dtype)
    assert abs(np.array(result.tolist()) - 2 * np.array(frames.tolist())).max() < 1e-3


def test_an_iterable_comes_back_as_a_list():
    result = unmurk.restore_frames(iter(STACK), Dark())
    assert isinstance(result, list) and np.array_equal(result, STACK)


@pytest.mark.parametrize(
    ("frames", "cause"),
    [
        ([], "none"),
        ("clip.mp4", "arrays or tensors"),
        ([[1, 2]], "arrays or tensors"),
        (STACK.astype(np.float32), r"\[0, 1\]"),
        (STACK * np.nan, "nan"),
        (STACK.astype(np.int64), "int64"),
        (STACK[..., :2], "must be"),
        (STACK[None], "must be"),
        (STACK[:, :0], "too small"),
        (STACK[:, :0] / 255, "too small"),
        ([STACK[0], STACK[1, 1:]], "follows"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_wrong_frames_are_refused_by_their_cause(frames, cause):
    with pytest.raises(UnmurkError, match=cause):
        unmurk.restore_frames(frames, Dark())


def test_a_source_is_frames_or_a_path_of_the_same_length(clip, monkeypatch):
    monkeypatch.setattr(
        "unmurk.jobs.methods.create_method", lambda _, settings, runtime, guide: Gain(guide, *[None] * 3)
    )
    assert np.array_equal(unmurk.restore_frames(STACK // 2, Deflicker(source=STACK)), STACK)
    with pytest.raises(UnmurkError, match="source has 25 frames but the input has 13"):
        unmurk.restore_frames(STACK, Deflicker(source=clip))


def test_an_iterable_may_fill_one_buffer_again_and_again(gain):
    def camera(buffer):
        for level in (10, 20, 30):
            buffer[:] = level
            yield buffer

    for buffer in (np.empty((16, 16, 3), np.uint8), torch.empty(3, 16, 16, dtype=torch.uint8)):
        assert [int(frame.max()) for frame in unmurk.restore_frames(camera(buffer), unmurk.Dark())] == [10, 20, 30]


@pytest.mark.parametrize("fps", [float("inf"), float("nan"), 0, "25", None])
def test_a_rate_that_is_no_number_above_zero_is_refused(fps):
    with pytest.raises(unmurk.UnmurkError, match="fps"):
        unmurk.restore_frames(np.zeros((2, 16, 16, 3), np.uint8), unmurk.Dark(), fps=fps)
    with pytest.raises(unmurk.UnmurkError, match="fps"):
        unmurk.Output(fps=fps)


@pytest.mark.parametrize("settings", [unmurk.Dark, unmurk.Water, unmurk.Deflicker])
@pytest.mark.parametrize("fps", [1e-4, 1e6])
def test_any_other_rate_gives_a_result(settings, fps):
    frames = np.random.default_rng(0).integers(10, 40, (3, 32, 32, 3), np.uint8)
    assert unmurk.restore_frames(frames, settings(preset="fast"), fps=fps).shape == frames.shape


def test_every_public_name_is_listed():
    assert set(unmurk.__all__) <= set(dir(unmurk))

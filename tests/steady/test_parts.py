import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from steadykit import landscape, levels, noise

from unmurk.filters import resize
from unmurk.frames import Coding, Frame
from unmurk.steady import resampling
from unmurk.steady.correction import correct, identity
from unmurk.steady.light import lasting
from unmurk.steady.regression import local_affine
from unmurk.steady.windows import Windows


def stored(rgb, chroma_size):
    frame = Frame.from_rgb(rgb)
    coding = Coding(black=64, luma_span=876, neutral=512, chroma_span=896)
    return Frame(
        (frame.luma() * 876 + 64.5).short(), (resize(frame.chroma(), chroma_size) * 896 + 512.5).short(), coding
    )


@pytest.mark.parametrize("chroma", [(90, 120), (90, 60), (45, 60)])
def test_correcting_the_planes_equals_correcting_rgb(chroma, monkeypatch):
    monkeypatch.setattr(resampling, "_STRIP", 1)
    frame = stored(resize(landscape(18, 24), (90, 120)), chroma)
    correction = identity(frame.stored_luma) + 0.2 * noise(3, 4, 1, 1) + resize(0.03 * noise(3, 4, 2, 2), (30, 40))
    plain = resampling.with_rgb(frame, correct(frame.rgb(), resize(correction, frame.size))).rgb()
    assert levels(resampling.correct_frame(frame, correction).rgb() - plain) < (0.01 if chroma == frame.size else 0.7)
    rough = resampling.correct_frame_roughly(frame, correction, resampling.shrink(frame, (30, 40)))
    assert levels(rough.rgb() - plain) < 1.5


@given(st.integers(1, 9), st.integers(1, 9))
def test_shrinking_takes_the_means_of_equal_areas(rows, columns):
    picture = landscape(7, 11)
    fine = picture.repeat_interleave(rows, 1).repeat_interleave(columns, 2)
    means = fine.view(3, rows, 7, columns, 11).mean((2, 4))
    torch.testing.assert_close(resampling.shrink(Frame.from_rgb(picture), (rows, columns)), means)


def test_regression_finds_a_gain_and_an_offset_and_ignores_what_has_no_weight():
    picture, weight = landscape(), torch.ones(1, 48, 80)
    wanted = 0.3 * picture - 0.1
    wanted[:, 20:22, 30:32], weight[:, 20:22, 30:32] = 9, 0
    slope, offset = local_affine(wanted, picture, weight)
    assert slope.median() == pytest.approx(0.3, abs=0.02)
    assert (slope * picture + offset - (0.3 * picture - 0.1)).abs().max() < 0.02


@pytest.mark.parametrize("shape", ["step", "fade"])
def test_lasting_light_keeps_its_shape_and_loses_a_jump(shape):
    truth = torch.cat([torch.zeros(30), torch.ones(30) if shape == "step" else torch.arange(30) / 30])[:, None]
    jumpy = truth.clone()
    jumpy[10:13] += 0.2
    torch.testing.assert_close(lasting(jumpy, 7), truth, atol=1e-3, rtol=0)


@given(st.integers(1, 500), st.sampled_from([10, 20, 80]))
def test_every_frame_lies_in_one_window_or_two(frames, hop):
    windows = Windows(frames, hop, 0).covering(0, frames)
    assert {sum(number in window for window in windows) for number in range(frames)} <= {1, 2}
    assert all(window.stop < frames for window in windows[:-1])

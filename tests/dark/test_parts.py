"""The parts of the denoiser and of the tone."""

import numpy as np
import pytest
import torch
from darkkit import as_video, noisy, scene
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from torch.nn import functional

from unmurk.analysis import noise
from unmurk.analysis.alignment import Aligner, Search
from unmurk.analysis.cosines import cosine_bank
from unmurk.analysis.planes import Planes
from unmurk.filters import floats
from unmurk.stages.denoise.descent import orthogonalised
from unmurk.stages.denoise.fusion import Observation, predict
from unmurk.stages.denoise.octaves import without_blotches, without_noise
from unmurk.stages.tone.look import Curve

ALIGNER = Aligner.of((96, 128), Search())


def rms(difference):
    return float(np.sqrt(np.square(difference).mean()))


def planes_of(clip):
    return [Planes.of(frame, 8) for frame in as_video(clip).items]


def white_noise(deviation):
    return floats(noise.WHITE[:, None, None] * np.full((24, 32), deviation**2))


def grey_noise(count, deviation=0.02):
    return noisy(torch.full((count, 1, 96, 128), 0.2), deviation).expand(-1, 3, -1, -1)


def fused(pictures):
    profile = noise.measure(*pictures[:3])
    state = Observation(pictures[0], profile).alone()
    for seen in (Observation(planes, profile) for planes in pictures[1:]):
        state = seen.alone().merged(predict(state, seen, 0, ALIGNER).estimate)
    return state


def test_a_pan_is_found_to_a_tenth_of_a_pixel_through_noise():
    before, after = planes_of(noisy(scene(2, speed=3) * 0.2, 0.02))
    [(_, flow)] = ALIGNER.candidates(after, before, np.full((12, 16), 0.015**2, np.float32))
    assert np.median(flow, (1, 2)).tolist() == approx([3, 0], abs=0.1)


def test_the_inverse_of_a_zoom_leads_back():
    places = floats(np.meshgrid(np.arange(16) - 7.5, np.arange(12) - 5.5)) * ALIGNER.tile
    assert abs(ALIGNER.inverse(0.05 * places) - (1 / 1.05 - 1) * places).max() < 0.01


def test_a_thorough_search_offers_the_cameras_motion_beside_a_moving_things():
    clip = scene(2, speed=2) * 0.2
    thing = scene(1, name="coffee", size=(40, 40))[0] * 0.3
    clip[0, :, 24:64, 40:80], clip[1, :, 24:64, 43:83] = thing, thing
    before, after = planes_of(noisy(clip, 0.003))
    variances = np.full((12, 16), 0.003**2, np.float32)
    (_, own), (_, camera) = Aligner.of((96, 128), Search(thorough=True)).candidates(after, before, variances)
    assert own[:, 5, 7].tolist() == approx([-3, 0], abs=0.3)
    assert camera[:, 5, 7].tolist() == approx([2, 0], abs=1)


def test_octaves_lose_noise_and_keep_an_edge():
    truth = torch.full((1, 1, 96, 128), 0.1)
    truth[..., 61:] = 0.4
    [clean], [given] = (planes_of(clip.expand(-1, 3, -1, -1)) for clip in (truth, noisy(truth, 0.02)))
    error = without_noise(given, white_noise(0.02), 1).luma - clean.luma
    assert rms(error[..., :48]) < 0.3 * 0.02
    assert abs(error.mean(1)).max() < 0.05 * 0.3


def test_faint_fine_colour_is_halved_and_strong_fine_colour_stays():
    chroma = np.zeros((2, 48, 64), np.float32)
    chroma[0, :, ::2], chroma[0, :, 1::2] = 1, -1
    for size, kept in (0.001, 0.5), (0.2, 1):
        given = Planes(np.full((1, 96, 128), 0.2, np.float32), chroma * size)
        assert without_blotches(given, white_noise(0.01), 1).chroma[0, 24, 32] == approx(size * kept, rel=0.01)


@pytest.mark.parametrize("deviation", [0.01, 0.04])
def test_white_noise_is_measured(deviation):
    pictures = planes_of(grey_noise(3, deviation))
    for profile in (noise.measure(*pictures), noise.measure_still(pictures[0])):
        assert np.sqrt(profile.at(floats([0.2]))[0, 0]) == approx(deviation, rel=0.12)
        assert profile.persistent < 0.1


def test_noise_that_a_codec_copies_is_measured_too():
    own, other, far = grey_noise(3)
    profile = noise.measure(*planes_of(torch.stack([own, 0.2 + 0.8 * (own - 0.2) + 0.6 * (other - 0.2), far])))
    assert profile.persistent == approx(0.8, abs=0.05)
    assert np.sqrt(np.median(profile.table[0])) == approx(0.02, rel=0.12)


def test_fusing_n_still_frames_leaves_one_nth_of_the_variance():
    last = fused(planes_of(grey_noise(6)))
    assert np.median(last.frame_count) == approx(6, abs=0.4)
    # Interpolation takes a little more.
    assert 0.75 < rms(last.planes.luma - 0.2) / (0.02 / 6**0.5) < 1.05


def test_a_noisier_key_frame_does_not_start_the_mean_again():
    assert np.median(fused(planes_of(torch.cat([grey_noise(6), grey_noise(7, 0.032)[6:]]))).frame_count) > 6


def test_the_cosine_bank_gives_back_what_it_is_given():
    cells = noisy(torch.zeros(1, 24, 5, 6), 1)
    analysis, synthesis = map(torch.tensor, cosine_bank())
    assert (functional.conv2d(torch.ones(24, 2, 2), analysis).abs() > 1e-5).sum() == 3  # one mean to a plane
    restored = functional.conv_transpose2d(functional.conv2d(cells, analysis), synthesis)
    assert torch.allclose(restored[..., 1:-1, 1:-1], cells[..., 1:-1, 1:-1], atol=1e-5)


def test_the_curve_worked():
    # With no pedestal and a knee of 1 it is 4x / (1 + 3x), and then the root of that.
    assert Curve(*floats([0, 4, 1, 0.5]))(floats(0.2)) == approx(0.5**0.5)


@given(st.floats(0, 0.04), st.floats(1, 14), st.floats(1, 4), st.floats(0.6, 1))
def test_the_curve_rises_from_black_to_white(black, gain, knee, gamma):
    result = Curve(*floats([black, gain, knee, gamma]))(floats(np.linspace(0, 1, 50)))
    assert result[[0, -1]].tolist() == approx([0, 1], abs=1e-3)
    assert (np.diff(result) > -1e-6).all()


@pytest.mark.parametrize("shape", [(6, 20), (20, 3, 2, 1)])
def test_a_step_has_the_gradients_directions_all_equally_strong(shape):
    gradient = torch.randn(shape, generator=torch.Generator().manual_seed(0)) * torch.logspace(0, -1.5, shape[1]).view(
        -1, *[1] * (len(shape) - 2)
    )
    left, _, right = torch.linalg.svd(gradient.flatten(1), full_matrices=False)
    strengths = left.T @ orthogonalised(gradient).flatten(1) @ right.T / 20**0.5
    assert (strengths - strengths.diag().diag()).abs().max() < 1e-3
    assert 0.65 < strengths.diag().min() <= strengths.diag().max() < 1.25

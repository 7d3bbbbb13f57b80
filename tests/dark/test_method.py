import numpy as np
import pytest
import torch
from darkkit import as_video, dark, noisy, rms, run, scene, shown
from hypothesis import given, settings
from hypothesis import strategies as st
from scenekit import clip_of

from unmurk import Dark, UnmurkError
from unmurk.stages.denoise import denoiser, network, training
from unmurk.stages.denoise.fit import start_weights


def error(clip, truth, **settings):
    return rms(dark(clip, brighten=False, **settings) - shown(as_video(truth).items))


@pytest.mark.parametrize("deviation", [0.008, 0.03])
def test_each_preset_removes_more_noise_than_the_one_before_without_being_told_how_much(deviation):
    truth = scene(20, size=(128, 160)) * 0.25
    clip = noisy(truth, deviation)
    untouched, fast, balanced = (error(clip, truth, **s) for s in ({"denoise": 0}, {}, {"preset": "balanced"}))
    assert fast < 0.6 * untouched
    assert balanced < 0.9 * fast


def test_best_fits_its_network_and_uses_it():
    truth = scene(20, size=(128, 160)) * 0.25
    result, learned, _ = run(as_video(noisy(truth, 0.02)), preset="best", brighten=False)
    assert np.abs(learned.network.weights["decode"] - start_weights()["decode"]).max() > 0
    assert rms(result - shown(as_video(truth).items)) < 0.006


def test_a_network_that_learned_nothing_useful_is_not_used(monkeypatch):
    harmful = training.closed_form() | {"offset": np.full(96, 10, np.float32)}  # it removes everything
    monkeypatch.setattr(training.Training, "weights", lambda _: harmful)
    _, learned, _ = run(as_video(noisy(scene(20, size=(128, 192)) * 0.25)), preset="balanced")
    assert learned.network.weights["offset"].max() < 5


def test_a_network_is_used_only_where_noise_would_show(monkeypatch):
    lit, dim = noisy(scene(12, size=(128, 160), name="chelsea"), 0.002), noisy(scene(20, size=(128, 160)) * 0.1, 0.004)
    cleaned, clean = [], network.Runner.__call__
    monkeypatch.setattr(network.Runner, "__call__", lambda *given: cleaned.append(1) or clean(*given))
    alone, learned, _ = run(as_video(lit), preset="balanced")
    assert (learned.network, len(cleaned)) == (None, 0)
    both, *_ = run(as_video(torch.cat([lit, dim])), preset="balanced")
    assert len(cleaned) == 20
    assert torch.equal(both[:12], alone)


def test_a_photograph_is_brightened_and_denoised():
    truth = scene(1, size=(192, 256)) * 0.2
    clip = noisy(truth, 0.02)
    assert error(clip, truth, preset="balanced") < 0.65 * error(clip, truth, denoise=0)
    assert 0.33 < dark(clip, preset="balanced").mean() < 0.6


def test_strength_scales_the_whole_effect():
    video = as_video(noisy(scene(6) * 0.15 + 0.04))
    given_back, half, whole = (run(video, strength=strength)[0] for strength in (0, 0.5, 1))
    assert torch.equal(given_back, shown(video.items))
    assert rms(half - (given_back + whole) / 2) < 0.5 / 255


def test_a_stop_of_exposure_doubles_the_light_below_the_highlights():
    clip = scene(2) * 0.2
    usual, brighter, dimmer = (dark(clip, exposure=stops) for stops in (0, 1, -1))
    middle = (usual.amax(1, keepdim=True) < 0.4) & (usual > 0.15)
    assert ((brighter / usual)[middle].median() ** 2.2) == pytest.approx(2, rel=0.1)
    assert ((dimmer / usual)[middle].median() ** 2.2) == pytest.approx(0.5, rel=0.1)


def test_more_denoising_is_smoother():
    clip = noisy(scene(6) * 0.2, 0.02)
    roughness = [rms(dark(clip, denoise=amount).diff(dim=-1)) for amount in (0, 0.5, 1, 2)]
    assert roughness == sorted(roughness, reverse=True)
    assert len(set(roughness)) == 4


def test_windows_and_segments_leave_no_seam(monkeypatch):
    truth = scene(48) * 0.2
    video = as_video(noisy(truth, 0.02))
    whole, *_ = run(video, preset="balanced")
    monkeypatch.setattr(denoiser, "_LONGEST_WINDOW", 12)
    pieces, *_ = run(video, preset="balanced", spans=[(0, 24), (24, 48)])
    assert rms(pieces - whole) < 1.5 / 255
    # The pan is a whole pixel a frame, so what differs along it is noise.
    change = (pieces[1:, ..., :-1] - pieces[:-1, ..., 1:]).square().mean((1, 2, 3)).sqrt()
    assert change[[11, 23, 35]].max() < 1.6 * change.median()


def test_cuts_are_found_however_short_a_shot_is():
    clip = torch.cat([scene(10), scene(3, name="coffee"), scene(9, name="chelsea")]) * 0.2
    assert run(as_video(noisy(clip, 0.005)))[2] == [10, 13]


def test_the_same_seed_gives_the_same_pictures_on_any_number_of_threads():
    clip = noisy(scene(20, size=(128, 160)) * 0.2)
    one, several, other = (dark(clip, preset="balanced", threads=n, seed=s) for n, s in ((1, 1), (3, 1), (3, 2)))
    assert torch.equal(one, several)
    assert not torch.equal(one, other)


@settings(max_examples=20)
@given(st.integers(1, 50), st.integers(1, 50), st.integers(1, 7), st.sampled_from([0.0, 0.1, 1.0]), st.booleans())
def test_any_size_and_level_gives_finite_frames_of_that_size(height, width, length, level, subsampled):
    clip = noisy(torch.full((length, 3, height, width), level), 0.01 * (level == 0.1))
    video = as_video(clip) if subsampled else clip_of(clip)
    result, *_ = run(video, preset="balanced")
    assert result.shape == clip.shape
    assert result.isfinite().all()
    if level != 0.1:
        assert (result - level).abs().max() < 1 / 255


def test_full_size_chroma_keeps_its_fine_colour():
    clip = scene(3, speed=0) * 0.5 + 0.25
    clip[:, 0, :, ::2] += 0.2
    result, *_ = run(clip_of(clip))
    assert rms(result - clip) < 1 / 255


def test_settings_out_of_range_are_refused():
    with pytest.raises(UnmurkError, match="denoise must be between 0 and 2"):
        Dark(denoise=3)

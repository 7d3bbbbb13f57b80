import math
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage, stats
from scipy.spatial.distance import jensenshannon
from skimage import data

import unmurk
from unmurk.frames import Frame
from unmurk.metrics import fidelity, underwater
from unmurk.metrics.niqmc import niqmc
from unmurk.metrics.prediction import autoregressive, saliency
from unmurk.metrics.report import removed
from unmurk.metrics.statistics import distance, fit_asymmetric, fit_weibull
from unmurk.metrics.temporal import Steadiness

DATA = Path(os.environ.get("UNMURK_METRIC_DATA", "absent"))
PHOTO = data.astronaut()[:384:2, ::2].copy()
seeded = settings(max_examples=8, deadline=None, derandomize=True, database=None)


def frame(picture):
    return Frame.from_rgb(np.float32(picture).transpose(2, 0, 1) / 255)


@pytest.mark.skipif(not DATA.exists(), reason="needs the publishers' files: see docs/scores.md")
@pytest.mark.parametrize(
    ("name", "picture", "published", "within"),
    [
        ("niqe", "baboon.png", 5.7296, 0.05),
        ("ilniqe", "pepper_0.png", 29.14, 0.6),
        ("ilniqe", "pepper_1.png", 36.96, 0.6),
        ("ilniqe", "pepper_2.png", 29.51, 0.6),
    ],
)
def test_published_values(name, picture, published, within):
    scores = unmurk.score(DATA / picture, metrics=[name], **{f"{name}_model": DATA / f"{name}_model.mat"})
    assert scores[name] == pytest.approx(published, abs=within)


@seeded
@given(st.floats(0.6, 3), st.floats(0.1, 50))
def test_fits_recover_their_distributions(shape, scale):
    quantiles = (np.arange(4000) + 0.5) / 4000
    assert fit_weibull(stats.weibull_min.ppf(quantiles, shape, scale=scale)) == pytest.approx([scale, shape], rel=0.01)
    half = stats.halfgennorm.ppf(quantiles, shape, scale=scale)
    # Each side holds a share of the samples that is proportional to its scale.
    lopsided = np.r_[-half, 2 * half, 2 * half]
    assert fit_asymmetric(lopsided) == pytest.approx((shape, scale, 2 * scale), rel=0.05)


def test_the_distance_pools_both_covariances():
    features = np.array([[-1, 0], [1, 0], [np.nan, 5]])  # variances 2 and 0
    assert distance(np.array([[6, 4]]), features, np.diag([6, 2])) == pytest.approx(math.sqrt(36 / 4 + 16 / 1))


def test_uiqm_on_worked_pictures():
    plain = np.full((16, 16, 3), [30, 60, 125], np.uint8)  # R - G = -30, and (R + G)/2 - B = -80
    assert underwater.uiqm(plain) == pytest.approx(0.0282 * -0.0268 * math.hypot(30, 80))
    stripes = np.tile(np.array([[50.0] * 3, [150.0] * 3]), (16, 8, 1))
    assert underwater.contrast(stripes) == pytest.approx(0.5 * math.log(2))
    # The gradient is constant, but 0 at the edges, so only the middle of three blocks counts: it runs from 18 to 25.
    ramp = np.tile(np.arange(10.0, 34)[:, None], (8, 1, 3))
    assert underwater.sharpness(ramp) == pytest.approx(2 * math.log(25 / 18) / 3)


def test_uciqe_on_a_worked_picture():
    picture = np.zeros((16, 16, 3), np.uint8)
    picture[:8, :, 0] = 255  # L = 53.24, C = 104.55
    expected = 0.4680 * 1.0455 / 2 + 0.2745 * 0.5324 + 0.2576 * 1.0455 / math.hypot(1.0455, 0.5324) / 2
    assert underwater.uciqe(picture) == pytest.approx(expected, abs=1e-3)


@pytest.mark.skipif(not (DATA / "i01_01_5.bmp").exists(), reason="needs a TID2013 picture: see docs/scores.md")
def test_niqmc_against_its_authors_value():
    assert unmurk.score(DATA / "i01_01_5.bmp", metrics=["niqmc"])["niqmc"] == pytest.approx(4.7457, abs=0.03)


def test_niqmc_on_worked_pictures():
    # Every seventh row of this ramp falls in a bin of its own, and its greys fill the histogram evenly.
    ramp = np.linspace(0, 254, 7 * 63 + 1).round().astype(np.uint8)
    assert niqmc(np.tile(ramp[:, None, None], (1, 28, 3))) == pytest.approx(6, abs=0.02)
    local, tones = np.r_[1 + 256 * 2, np.ones(63)], np.r_[1 + 2 * 21 * 21, np.ones(127)]  # of 9 pixels, a fifth is 2
    black = stats.entropy(local, base=2) - 2.2 * jensenshannon(tones, np.ones(128), base=2) ** 2
    assert niqmc(np.zeros((21, 21, 3), np.uint8)) == pytest.approx(black)
    assert niqmc(PHOTO) > niqmc(PHOTO // 2) > niqmc(PHOTO // 8)


def test_a_pixel_is_predicted_by_least_squares_on_its_surroundings():
    plane = np.random.default_rng(0).uniform(0, 255, (15, 15))
    patches = [plane[y - 1 : y + 2, x - 1 : x + 2].ravel() for y in range(5, 10) for x in range(5, 10)]
    own, others = patches[12], np.delete(patches, 12, 0)
    weights = np.linalg.lstsq(np.delete(others, 4, 1), others[:, 4])[0]
    assert autoregressive(plane, 2, step=7)[1, 1] == pytest.approx(np.delete(own, 4) @ weights)


def test_what_cannot_be_predicted_is_salient():
    picture = np.full((94, 188, 3), 120, np.uint8)
    picture[30:60, 30:60] = np.random.default_rng(0).integers(0, 255, (30, 30, 3))
    found = saliency(picture)
    assert found[20:25, 20:25].min() > 0.7 and found[:, 50:].max() < 0.01


def steadiness(pictures):
    measure = Steadiness(pictures[0].shape[:2])
    for picture in pictures:
        measure.add(frame(picture), frame(picture))
    return measure.flicker(), measure.warping()


def test_flicker_counts_neither_motion_nor_fades_nor_cuts():
    scene = PHOTO * 0.6 + 30
    pan = [scene[:128, 2 * t : 2 * t + 160] for t in range(6)]
    assert max(steadiness(pan + [picture[::-1, ::-1].copy() for picture in pan])) < 0.5
    assert steadiness([picture + 3 * t for t, picture in enumerate(pan)]) == pytest.approx((0, 3), abs=0.2)
    assert steadiness([picture + 4 * (-1) ** t for t, picture in enumerate(pan)]) == pytest.approx(
        (400 / np.mean(pan), 8), abs=0.2
    )


def test_fidelity_on_worked_pictures():
    dim, bright, photo = frame(np.full((16, 16, 3), 51)), frame(np.full((16, 16, 3), 76.5)), frame(PHOTO)
    assert fidelity.psnr([(dim, bright)]) == pytest.approx(20, abs=1e-3)
    assert fidelity.psnr([(dim, bright), (dim, dim)]) == pytest.approx(23.01, abs=1e-2)
    assert fidelity.ssim([(dim, bright)]) == pytest.approx((2 * 0.2 * 0.3 + 1e-4) / (0.13 + 1e-4), abs=1e-3)
    blurred = frame(ndimage.gaussian_filter(PHOTO, (2, 2, 0)))
    assert fidelity.vmaf([(photo, photo)], photo.size) == pytest.approx(97.43, abs=0.1)  # a still against itself
    assert fidelity.vmaf([(blurred, photo)], photo.size) < 50


def test_what_was_removed_is_the_noise_and_not_the_change_of_light():
    noise = np.random.default_rng(0).normal(0, 2, PHOTO.shape)
    view = removed((PHOTO / 3 + 10 + noise).round().astype(np.uint8), PHOTO)
    assert np.corrcoef(view.ravel(), noise.ravel())[0, 1] > 0.9

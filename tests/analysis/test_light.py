import numpy as np
import pytest
from darkkit import scene
from steadykit import landscape

from unmurk.analysis.light import agreement, anchored, lasting
from unmurk.filters import floats
from unmurk.priors.regression import local_affine


def test_the_change_of_light_is_found_through_a_passer_by():
    before = scene(1)[0].numpy() * 0.3
    after = before * floats([1.1, 1, 0.95])[:, None, None]
    after[:, 20:70, 10:40] = 0.5
    seen, light, _ = agreement(before, after, np.ones_like(before[:1]))
    assert np.exp(light).tolist() == pytest.approx([1.1, 1, 0.95], abs=0.01)
    assert seen[0, 20:70, 10:40].max() < 0.01 < 0.99 < np.median(seen)


def test_only_a_change_that_motion_and_level_agree_on_is_one_of_light():
    assert anchored(floats([5, 0.25, -1, 1]), floats([0, 0.5, -0.5, -1])).tolist() == [0, 0.25, -0.5, 0]


def test_regression_finds_a_gain_and_an_offset_and_ignores_what_has_no_weight():
    picture, weight = landscape().numpy(), np.ones((1, 48, 80), np.float32)
    wanted = 0.3 * picture - 0.1
    wanted[:, 20:22, 30:32], weight[:, 20:22, 30:32] = 9, 0
    slope, offset = local_affine(wanted, picture, weight)
    assert np.median(slope) == pytest.approx(0.3, abs=0.02)
    assert abs(slope * picture + offset - (0.3 * picture - 0.1)).max() < 0.02


@pytest.mark.parametrize("shape", ["step", "fade"])
def test_lasting_light_keeps_its_shape_and_loses_a_jump(shape):
    truth = floats(np.r_[np.zeros(30), np.ones(30) if shape == "step" else np.arange(30) / 30])[:, None]
    jumpy = truth.copy()
    jumpy[10:13] += 0.2
    np.testing.assert_allclose(lasting(jumpy, 7), truth, atol=1e-3, rtol=0)

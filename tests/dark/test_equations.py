"""Each equation of the dark paper, against a worked value or a property."""

import math

import pytest
import torch
from darkkit import as_video, noisy, rms, run, scene
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from unmurk import UnmurkError
from unmurk.dark.histogram import cross_entropy, entropy, soft_histogram
from unmurk.dark.paper import losses
from unmurk.dark.paper.gamma import GammaNetwork, enhanced
from unmurk.dark.paper.mixture import Mixture, MixturePrior
from unmurk.dark.paper.model import Model
from unmurk.dark.paper.representation import Decoder, Encoder, strides_for
from unmurk.dark.retinex import chromatic_illumination
from unmurk.fitting import minimise
from unmurk.frames import Frame, FrameList


def pixel(*values):
    return torch.tensor(values).view(1, -1, 1, 1)


def test_eq_2_has_the_published_sizes():
    strides = strides_for((640, 1280))
    with torch.device("meta"):
        embedding = Encoder(strides)(torch.empty(1, 3, 640, 1280))
        decoder = Decoder((640, 1280), strides, 0.1)
        assert embedding.shape == (1, 16, 2, 4)
        assert [layer.shape for layer in decoder(embedding)] == [(1, 3, 640, 1280)] * 2
    assert sum(weight.numel() for weight in decoder.parameters()) == approx(1.5e6, rel=0.03)


def test_eq_4_never_sees_the_pixel_that_it_describes():
    frames = torch.rand(3, 1, 3, 7, 7, generator=torch.Generator().manual_seed(0)).requires_grad_()
    for row, column in ((3, 3), (0, 0), (6, 2)):
        predicted = sum(part[..., row, column].square().sum() for part in MixturePrior(3, 0.5)(*frames))
        (gradient,) = torch.autograd.grad(predicted, frames)
        assert not gradient[1, ..., row, column].any()
        assert gradient[1, ..., row, column + 1].all()
        assert gradient[0, ..., row, column].all()


def test_eq_5_to_7_worked():
    def pair(one, other):
        return torch.tensor([one, other]).view(1, 2, 1, 1, 1)

    # The bin is one deviation either side of the first mean, and far from the second.
    mixture = Mixture(pair(0.2, 0.8), pair(0.5 / 255, 0.01), pair(0.25, 0.75))
    assert float(mixture.probability(pixel(0.2))) == approx(0.25 * 0.682689, rel=1e-4)
    assert float(mixture.entropy(pixel(0.2))) == approx(2.550699, rel=1e-4)


@given(st.floats(0.3, 0.7), st.floats(0.002, 0.05))
def test_eq_6_sums_to_one_over_the_levels(mean, deviation):
    mixture = Mixture(*(torch.full((1, 1, 1, 1, 1), value) for value in (mean, deviation, 1.0)))
    assert float(mixture.probability(torch.arange(256.0).view(1, 1, 1, -1) / 255).sum()) == approx(1, abs=1e-3)


@given(st.lists(st.integers(0, 255), min_size=1, max_size=50))
def test_eq_8_counts_levels(levels):
    counts = torch.bincount(torch.tensor(levels), minlength=256) / len(levels)
    assert torch.allclose(soft_histogram(torch.tensor(levels) / 255), counts, atol=1e-4)


def test_eq_9_worked():
    assert float(entropy(soft_histogram(torch.arange(256) / 255))) == approx(8, abs=1e-3)
    assert float(entropy(soft_histogram(torch.zeros(9)))) == approx(0, abs=1e-3)


def test_eq_10_worked():
    half, usual = torch.tensor([0.5, 0.5]), torch.tensor([0.25, 0.75])
    assert float(cross_entropy(half, usual)) == approx(1.207519, rel=1e-5)
    assert [float(term) for term in losses.histogram_losses(half, usual)] == approx([-1, 0.207519], rel=1e-4)


def test_eq_15_worked():
    picture = torch.tensor([[0.2, 0.4], [0.1, 0.2], [0.05, 0.1]]).view(3, 1, 2)
    assert chromatic_illumination(picture).flatten().tolist() == approx([0.4, 0.8, 0.2, 0.4, 0.1, 0.2], rel=1e-4)


@given(st.floats(0.7, 1.3), st.floats(0.7, 1.3))
def test_eq_11_to_14_a_wrong_white_balance_leaves_the_reflectance_alone(red, blue):
    picture = (scene(1)[0] * 0.2 + 0.2) * torch.tensor([0.3, 1, 0.3])[:, None, None]  # green stays the brightest
    # Weights on linear light are their 2.2nd root on the encoded values.
    unbalanced = (picture**2.2 * torch.tensor([red, 1, blue])[:, None, None]) ** (1 / 2.2)
    reflectances = [x / chromatic_illumination(x) for x in (picture, unbalanced)]
    assert torch.allclose(*reflectances, rtol=1e-3)


def test_eq_16_sees_only_the_means_of_32_pixels():
    target = torch.zeros(1, 3, 64, 64)
    assert float(losses.illumination_loss(target + 0.1, target)) == approx(0.01, rel=1e-4)
    assert float(losses.illumination_loss(target + torch.tensor([0.1, -0.1]).repeat(32), target)) == approx(0)


def test_eq_17_and_18_worked():
    assert float(losses.self_regression_loss(pixel(0.5, 1.0), pixel(0.4, 0.1), pixel(0.1, 0.1))) == approx(0.005)


def test_eq_19_follows_the_tvl1_flow_and_ignores_what_is_hidden():
    previous, current = scene(2, speed=2, size=(48, 64))
    flow, visible = losses.tvl1_motion(current, previous)
    assert flow[0].flatten(1).median(1).values.tolist() == approx([2, 0], abs=0.05)
    assert visible[..., :-4].float().mean() > 0.9
    assert not visible[..., -1].any()
    moved, still = (losses.warping_loss(current[None], previous[None], f, visible) for f in (flow, flow * 0))
    assert moved < 0.1 * still


def test_eq_20_worked():
    assert enhanced(pixel(0.5, 1.0), pixel(0.04, 0.001), pixel(0.5, 1 / 3)).flatten().tolist() == approx([0.1, 0.1])
    gamma = GammaNetwork()(scene(2))
    assert gamma.shape == (2, 3, 1, 1)
    assert ((gamma > 0) & (gamma < 1)).all()


def test_eq_21_has_the_published_weights():
    names = ["illumination", "self_regression", "warping", "mixture", "histogram", "deviation"]
    terms = dict(zip(names, torch.tensor([1, 0.02, 3e4, 4e3, 5, 6]), strict=True))
    assert float(losses.Weights().total(terms)) == approx(math.fsum(range(1, 7)))


def test_only_the_second_stage_trains_the_prior_and_the_gamma_and_the_histogram_trains_nothing_else():
    frames, model = scene(3, size=(32, 32)) * 0.2, Model((32, 32), 3, 0.1)

    def trained(loss):
        model.zero_grad()
        loss.backward()
        return {name.split(".")[0] for name, w in model.named_parameters() if w.grad is not None and w.grad.any()}

    assert trained(model.first_stage(frames[1:2], 1)) == {"encoder", "decoder"}
    assert trained(model.second_stage(frames, 1, None)) == {"encoder", "decoder", "prior", "gamma_network"}
    model.weights = losses.Weights(illumination=0, self_regression=0, mixture=0)
    assert trained(model.second_stage(frames, 1, None)) == {"gamma_network"}


def test_eq_9_and_10_lead_gamma_to_an_even_histogram():
    light = torch.linspace(0.01, 1, 1024).view(1, 1, 32, 32).expand(1, 3, 32, 32) ** 4  # so the right γ is 1 / 4
    model, logit = Model((32, 32), 1, 0.1), torch.zeros(1, 3, 1, 1, requires_grad=True)

    def loss(_):
        return model.weights.total(model.exposure_terms(enhanced(torch.ones(1), light, logit.sigmoid()), 0))

    minimise(loss, [logit], steps=60, rate=0.1)
    assert logit.sigmoid().flatten().tolist() == approx([0.25] * 3, abs=0.06)


def test_the_paper_preset_learns_the_clip_and_brightens_it():
    truth = scene(3, size=(32, 48))
    result, _ = run(as_video(noisy(truth * 0.15, 0.004)), preset="paper", epochs=24)
    assert result.mean() > 2.5 * (truth * 0.15).mean()
    assert rms(result / result.mean() * truth.mean() - truth) < 0.6 * float(truth.std())


def test_the_paper_preset_refuses_what_cannot_fit_before_it_starts():
    frame = Frame(torch.zeros(1, 1, 1).expand(1, 4320, 7680), torch.zeros(2, 1, 1).expand(2, 2160, 3840))
    with pytest.raises(UnmurkError, match=r"needs about \d+\.\d GB of memory"):
        run(FrameList([frame] * 100_000), preset="paper")

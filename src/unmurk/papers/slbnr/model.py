"""The paper's four networks, and the terms of its loss."""

import torch
from torch import Tensor, nn

from unmurk.papers.slbnr.gamma import GammaNetwork
from unmurk.papers.slbnr.histogram import histogram_losses, soft_histogram
from unmurk.papers.slbnr.losses import Weights, illumination_loss, self_regression_loss, warping_loss
from unmurk.papers.slbnr.mixture import MixturePrior
from unmurk.papers.slbnr.representation import Decoder, Encoder, strides_for
from unmurk.papers.slbnr.retinex import DARKEST, chromatic_illumination, light_colour, smooth_illumination


class Model(nn.Module):
    """Each part that the paper ablates is a method or an attribute of its own."""

    weights = Weights()
    components = 3  # M
    values_a_weight = 15.0  # the bottleneck: a larger decoder learns the noise too, and a smaller one blurs

    def __init__(self, size: tuple[int, int], length: int, level: float) -> None:
        """For `length` frames whose mean value is `level`."""
        super().__init__()
        self.level, strides = level, strides_for(size)
        self.encoder = Encoder(strides)
        self.decoder = Decoder(size, strides, length * 3 * size[0] * size[1] / self.values_a_weight)
        self.light_scale = nn.Parameter(torch.zeros(()))  # a logarithm, which Eq. 16 learns
        self.prior, self.gamma_network = MixturePrior(self.components, level), GammaNetwork()

    def embed(self, frames: Tensor, numbers: Tensor) -> Tensor:
        embedding: Tensor = self.encoder(frames / self.level - 1)
        return embedding

    def colour(self, frames: Tensor) -> Tensor:
        return light_colour(frames)

    def layers(self, frames: Tensor, numbers: Tensor) -> tuple[Tensor, Tensor]:
        """Eq. 17: R̂ and Î of (N, 3, H, W) frames, which have these (N,) numbers in their shot."""
        pictures = self.level * (1 + self.decoder(self.embed(frames, numbers)))
        with torch.no_grad():
            light = smooth_illumination(pictures, self.colour(pictures))
        illumination = (light * self.light_scale.exp()).clamp(DARKEST, 1)
        return pictures / illumination, illumination

    def gamma(self, thumbnails: Tensor) -> Tensor:
        gamma: Tensor = self.gamma_network(thumbnails)
        return gamma

    def regression_terms(self, frame: Tensor, reflectance: Tensor, illumination: Tensor) -> dict[str, Tensor]:
        target = chromatic_illumination(frame, self.colour(frame)).clamp_max(1)
        return {
            "illumination": illumination_loss(illumination, target),
            "self_regression": self_regression_loss(reflectance, illumination, frame),
        }

    def regression_loss(self, frame: Tensor, number: Tensor) -> Tensor:
        """The first stage's part of Eq. 21."""
        return self.weights.total(self.regression_terms(frame, *self.layers(frame, number)))

    def bottleneck_loss(self, frames: Tensor, number: Tensor, motion: Tensor) -> Tensor:
        """Eq. 21 but for its histograms, for the middle one of three frames. `motion` leads to the first."""
        before, frame, after = frames.split(1)
        with torch.no_grad():  # a target, as in noise-to-noise training
            previous, _ = self.layers(before, number - 1)
        reflectance, illumination = self.layers(frame, number)
        terms = self.regression_terms(frame, reflectance, illumination)
        steady = reflectance * illumination / illumination.detach()  # or a brighter Î would shrink this term
        terms["warping"] = warping_loss(steady, previous, motion[:, :2], motion[:, 2:])
        terms["mixture"] = self.prior(before, frame, after).entropy(reflectance * illumination)
        return self.weights.total(terms)

    def exposure_loss(self, results: Tensor) -> Tensor:
        """Eq. 21's histogram terms, for several frames' (N, 3, h, w) X̃."""
        histogram, deviation = histogram_losses(soft_histogram(results.flatten(2)))
        return self.weights.total({"histogram": histogram, "deviation": deviation})

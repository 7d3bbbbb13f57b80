"""The paper's four networks, and the terms of its loss for one frame."""

import torch
from torch import Tensor, nn

from unmurk.dark.histogram import soft_histogram
from unmurk.dark.paper.gamma import GammaNetwork, enhanced
from unmurk.dark.paper.losses import Weights, histogram_losses, illumination_loss, self_regression_loss, warping_loss
from unmurk.dark.paper.mixture import MixturePrior
from unmurk.dark.paper.representation import Decoder, Encoder, strides_for
from unmurk.dark.retinex import chromatic_illumination

_HISTOGRAM_SAMPLES = 2048  # pixels


class Model(nn.Module):
    """Each part that the paper ablates is a method or an attribute of its own."""

    weights = Weights()
    components = 3  # M

    def __init__(self, size: tuple[int, int], length: int, level: float) -> None:
        """For `length` frames whose mean illumination is `level`."""
        super().__init__()
        self.level, strides = level, strides_for(size)
        self.encoder, self.decoder = Encoder(strides), Decoder(size, strides, level)
        self.prior, self.gamma_network = MixturePrior(self.components, level), GammaNetwork()
        self.register_buffer("histograms", torch.zeros(length, 3, 256), persistent=False)
        self.histograms: Tensor

    def embed(self, frames: Tensor, indices: list[int]) -> Tensor:
        embedding: Tensor = self.encoder(frames / self.level - 1)
        return embedding

    def layers(self, frames: Tensor, indices: list[int]) -> tuple[Tensor, Tensor]:
        """Eq. 17: R̂ and Î of (N, 3, H, W) frames."""
        reflectance, illumination = self.decoder(self.embed(frames, indices))
        return reflectance, illumination

    def target_illumination(self, frames: Tensor) -> Tensor:
        return chromatic_illumination(frames).clamp(max=1)

    def gamma(self, illumination: Tensor) -> Tensor:
        gamma: Tensor = self.gamma_network(illumination)
        return gamma

    def exposure_terms(self, result: Tensor, index: int) -> dict[str, Tensor]:
        """h̄ is the mean of the frames' latest histograms, since the mean of moving frames is a blur."""
        pixels = result[0].flatten(1).clamp(0, 1)
        histogram = soft_histogram(pixels[:, :: pixels.shape[1] // _HISTOGRAM_SAMPLES | 1])
        self.histograms[index] = histogram.detach()
        usual = self.histograms.sum(0)
        terms = histogram_losses(histogram, usual / usual.sum(1, keepdim=True))
        return dict(zip(("histogram", "deviation"), terms, strict=True))

    def regression_terms(self, frame: Tensor, reflectance: Tensor, illumination: Tensor) -> dict[str, Tensor]:
        return {
            "illumination": illumination_loss(illumination, self.target_illumination(frame)),
            "self_regression": self_regression_loss(reflectance, illumination, frame),
        }

    def first_stage(self, frame: Tensor, index: int) -> Tensor:
        return self.weights.total(self.regression_terms(frame, *self.layers(frame, [index])))

    def second_stage(self, frames: Tensor, index: int, motion: tuple[Tensor, Tensor] | None) -> Tensor:
        """Eq. 21 for the middle one of (3, 3, H, W) frames. `motion` leads to the first, if that is in its shot."""
        before, frame, after = frames.split(1)
        reflectance, illumination = self.layers(frame, [index])
        terms = self.regression_terms(frame, reflectance, illumination)
        if motion:
            terms["warping"] = warping_loss(reflectance, self.layers(before, [index - 1])[0], *motion)
        terms["mixture"] = self.prior(before, frame, after).entropy(reflectance * illumination)
        # Detached, so that the histogram's terms train γ and cannot corrupt the picture.
        reflectance, illumination = reflectance.detach(), illumination.detach()
        terms |= self.exposure_terms(enhanced(reflectance, illumination, self.gamma(illumination)), index)
        return self.weights.total(terms)

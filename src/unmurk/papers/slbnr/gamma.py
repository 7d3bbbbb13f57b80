"""Channel-wise gamma estimation (Eq. 20)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_WIDTH = 32
_SIDE = 8  # the result is one number a channel, so a thumbnail is enough
# A bias that all frames share learns this much faster, which leaves the layers to tell the frames apart.
_SHARED_GAIN = 30
_FAINTEST = 0.01  # in the logarithm: a shot that varies less is not magnified further


def thumbnail(illumination: Tensor) -> Tensor:
    return functional.interpolate(illumination.log(), (_SIDE, _SIDE), mode="bilinear", antialias=True)


def standardised(thumbnails: Tensor) -> Tensor:
    """How each of a shot's thumbnails differs from their mean, in deviations: flicker is only a per cent or two."""
    difference = thumbnails - thumbnails.mean(0)
    return difference / difference.square().mean().sqrt().clamp_min(_FAINTEST)


class GammaNetwork(nn.Module):
    """From standardised thumbnails of Î to (N, 3, 1, 1) γ in (0, 1), by Zero-DCE's seven layers and three skips."""

    def __init__(self) -> None:
        super().__init__()
        shapes = [(3, _WIDTH), *[(_WIDTH, _WIDTH)] * 3, *[(2 * _WIDTH, _WIDTH)] * 2, (2 * _WIDTH, 3)]
        self.layers = nn.ModuleList(nn.Conv2d(given, made, 3, padding=1) for given, made in shapes)
        self.shared = nn.Parameter(torch.zeros(3, 1, 1))

    def forward(self, features: Tensor) -> Tensor:
        skips: list[Tensor] = []
        for index, layer in enumerate(self.layers):
            features = layer(features if index < 4 else torch.cat([features, skips.pop()], 1))
            features = features.relu() if index < 6 else features
            if index < 3:
                skips.append(features)
        return (_SHARED_GAIN * self.shared + features.mean((2, 3), keepdim=True)).sigmoid()


def enhanced(reflectance: Tensor, illumination: Tensor, gamma: Tensor) -> Tensor:
    """X̃ = R ⊗ I^γ"""
    return reflectance * illumination**gamma

"""Channel-wise gamma estimation (Eq. 20)."""

import torch
from torch import Tensor, nn

from unmurk.filters import resize

_WIDTH = 32
_SIDE = 32  # the result is one number a channel, so a thumbnail is enough


class GammaNetwork(nn.Module):
    """From (N, 3, H, W) illumination to its (N, 3, 1, 1) γ in (0, 1), by Zero-DCE's seven layers and three skips."""

    def __init__(self) -> None:
        super().__init__()
        shapes = [(3, _WIDTH), *[(_WIDTH, _WIDTH)] * 3, *[(2 * _WIDTH, _WIDTH)] * 2, (2 * _WIDTH, 3)]
        self.layers = nn.ModuleList(nn.Conv2d(given, made, 3, padding=1) for given, made in shapes)

    def forward(self, illumination: Tensor) -> Tensor:
        features = resize(illumination, (_SIDE, _SIDE))
        skips: list[Tensor] = []
        for index, layer in enumerate(self.layers):
            features = layer(features if index < 4 else torch.cat([features, skips.pop()], 1))
            features = features.relu() if index < 6 else features
            if index < 3:
                skips.append(features)
        return features.float().mean((2, 3), keepdim=True).sigmoid()


def enhanced(reflectance: Tensor, illumination: Tensor, gamma: Tensor) -> Tensor:
    """X̃ = R ⊗ I^γ"""
    return reflectance * illumination.clamp_min(1e-5) ** gamma

"""The blind-spot Gaussian-mixture prior and its entropy (Eq. 4–7)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

_BIN = 1 / 255  # δ
_WIDTH, _KERNEL = 32, 5


class Mixture(NamedTuple):
    """θ: each (N, M, 3, H, W), for M Gaussians."""

    mean: Tensor
    deviation: Tensor
    weight: Tensor

    def probability(self, values: Tensor) -> Tensor:
        """Eq. 5 and 6: P(x) = Σ wᵢ · (Φ((x + δ/2 − μᵢ) / σᵢ) − Φ((x − δ/2 − μᵢ) / σᵢ)), for (N, 3, H, W)."""
        # On the side of the mean where Φ is small, the difference keeps its precision.
        distance = (values[:, None] - self.mean).abs()
        near, far = (torch.erfc((distance + edge) / (self.deviation * 2**0.5)) for edge in (-_BIN / 2, _BIN / 2))
        return (self.weight * (near - far) / 2).sum(1)

    def entropy(self, values: Tensor) -> Tensor:
        """Eq. 7: the mean of −log₂ P(x), in bits."""
        return -(self.probability(values) + 1e-9).log2().mean()


class MixturePrior(nn.Module):
    """Eq. 4: θ = f_p(X_{t−1}, X_t, X_{t+1}), which never sees the pixel of X_t that it describes.

    Only the first layer looks sideways, and its centre is masked, so no deeper path leads back to that pixel.
    """

    visible: Tensor

    def __init__(self, components: int, level: float) -> None:
        super().__init__()
        self.level = level
        self.look = nn.Conv2d(9, _WIDTH, _KERNEL)
        visible = torch.ones(9, _KERNEL, _KERNEL)
        visible[3:6, _KERNEL // 2, _KERNEL // 2] = 0
        self.register_buffer("visible", visible, persistent=False)
        self.think = nn.Sequential(
            nn.GELU(), nn.Conv2d(_WIDTH, _WIDTH, 1), nn.GELU(), nn.Conv2d(_WIDTH, 9 * components, 1)
        )

    def forward(self, before: Tensor, frame: Tensor, after: Tensor) -> Mixture:
        context = torch.cat([before, frame, after], 1) / self.level - 1
        # Zeros past the edge, since repeating it would show edge pixels to themselves.
        seen = functional.conv2d(context, self.look.weight * self.visible, self.look.bias, padding=_KERNEL // 2)
        mean, deviation, weight = torch.unflatten(self.think(seen).float(), 1, (3, -1, 3)).unbind(1)
        spread = functional.softplus(deviation) * self.level + _BIN / 10
        return Mixture((1 + mean) * self.level, spread, weight.softmax(1))

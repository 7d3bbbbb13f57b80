"""The hybrid neural representation (Eq. 2 and 17), with the sizes of HNeRV (Chen et al. 2023)."""

import math

from torch import Tensor, nn
from torch.nn import functional

EMBEDDING = 16  # channels
_ENCODER_WIDTH = 64
_MOST_WEIGHTS = 1_500_000  # HNeRV's decoder
# HNeRV's strides, then shorter ones for frames that they would leave under two cells high.
_STRIDES = [(5, 4, 4, 2, 2), (5, 4, 2, 2, 2), (5, 2, 2, 2, 2), (4, 2, 2, 2), (2, 2, 2, 2), (2, 2, 2)]


def strides_for(size: tuple[int, int]) -> tuple[int, ...]:
    return next((strides for strides in _STRIDES if 2 * math.prod(strides) <= min(size)), _STRIDES[-1])


class _ConvNeXt(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.spatial = nn.Conv2d(width, width, 7, padding=3, groups=width)
        self.mix = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, features: Tensor) -> Tensor:
        mixed: Tensor = self.mix(self.spatial(features).permute(0, 2, 3, 1))
        return features + mixed.permute(0, 3, 1, 2)


class Encoder(nn.Module):
    """z = f_enc(X): from (N, 3, H, W) frames to 16 numbers for each cell of the total stride."""

    def __init__(self, strides: tuple[int, ...]) -> None:
        super().__init__()
        self.stride = math.prod(strides)
        widths = [3, *[_ENCODER_WIDTH] * (len(strides) - 1), EMBEDDING]
        self.stages = nn.Sequential()
        for stride, given, made in zip(strides, widths, widths[1:], strict=False):
            self.stages.extend([nn.Conv2d(given, made, stride, stride), nn.GroupNorm(1, made), _ConvNeXt(made)])

    def forward(self, frames: Tensor) -> Tensor:
        height, width = frames.shape[-2:]
        padded = functional.pad(frames, (0, -width % self.stride, 0, -height % self.stride), "replicate")
        embedding: Tensor = self.stages(padded)
        return embedding


class Decoder(nn.Module):
    """f_dec(z) up to the split into layers: the (N, 3, H, W) picture R̂ ⊗ Î, over its mean level, less 1."""

    def __init__(self, size: tuple[int, int], strides: tuple[int, ...], weights: float) -> None:
        """It has about this many `weights`, but no more than HNeRV's."""
        super().__init__()
        self.size, most = size, min(weights, _MOST_WEIGHTS)
        width = max(w for w in range(12, 400) if w == 12 or _count(_blocks(w, strides)) <= most)
        blocks = _blocks(width, strides)
        self.stages = nn.Sequential(nn.Conv2d(EMBEDDING, width, 1), nn.GELU())
        for given, made, kernel, stride in blocks:
            convolution = nn.Conv2d(given, made * stride**2, kernel, padding=kernel // 2)
            self.stages.extend([convolution, nn.PixelShuffle(stride), nn.GELU()])
        self.head = nn.Conv2d(blocks[-1][1], 3, 3, padding=1)

    def forward(self, embedding: Tensor) -> Tensor:
        picture: Tensor = self.head(self.stages(embedding))
        return picture[..., : self.size[0], : self.size[1]]


def _blocks(width: int, strides: tuple[int, ...]) -> list[tuple[int, int, int, int]]:
    """Each block's channels in and out, kernel and stride: kernels grow to 5, and channels fall by 1.2 a block."""
    widths = [max(12, round(width / 1.2**index)) for index in range(len(strides) + 1)]
    return [(widths[i], widths[i + 1], min(1 + 2 * i, 5), stride) for i, stride in enumerate(strides)]


def _count(blocks: list[tuple[int, int, int, int]]) -> int:
    return sum(given * made * (kernel * stride) ** 2 for given, made, kernel, stride in blocks)

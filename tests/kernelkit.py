"""Random planes and frames, and the plain formulas that several kernels are tested against."""

import numpy as np
import torch
from hypothesis import strategies as st

from unmurk.frames import ColourMatrix, Frame

LAYOUTS = st.sampled_from([(1, 1), (1, 2), (2, 2), (2, 1)])
DEPTHS = st.sampled_from([8, 10, 16, None])  # None is floats


def random(*shape, seed=0):
    return np.random.default_rng(seed).random(shape, np.float32)


def enlarged(image, size):
    planes = torch.from_numpy(np.array(image, np.float32)).reshape(1, -1, *image.shape[-2:])
    return torch.nn.functional.interpolate(planes, size, mode="bilinear").numpy().reshape(*image.shape[:-2], *size)


def block_means(image, down, across=None):
    across = across or down
    return image.reshape(*image.shape[:-2], -1, down, image.shape[-1] // across, across).mean((-3, -1))


def to_chroma_size(planes, layout):
    (down, across), (height, width) = layout, planes.shape[-2:]
    return block_means(np.pad(planes, [(0, 0), (0, height % down), (0, width % across)], "edge"), down, across)


def to_luma_size(planes, layout, size):
    return enlarged(planes, (planes.shape[1] * layout[0], planes.shape[2] * layout[1]))[:, : size[0], : size[1]]


def stored(rgb, layout=(2, 2), depth=8):
    """A frame in studio range."""
    frame = Frame.from_rgb(rgb)
    luma, chroma = frame.luma(), to_chroma_size(frame.chroma(), layout)
    if depth is None:
        return Frame(luma, chroma)
    step, dtype = 1 << depth - 8, np.uint8 if depth == 8 else np.uint16
    planes = ((plane * step).round().astype(dtype) for plane in (luma * 219 + 16, chroma * 224 + 128))
    return Frame(
        *planes, ColourMatrix(black=16 * step, luma_span=219 * step, neutral=128 * step, chroma_span=224 * step)
    )

"""Calm fine shimmer at full size, by averaging a frame with its neighbours along the motion."""

import cv2
import numpy as np

from unmurk.analysis.flow import dis_flow
from unmurk.filters import floats, median, resize_flow, size_of, smooth
from unmurk.frames import Frame
from unmurk.kernels import shimmer as kernels
from unmurk.kernels.compiling import Floats
from unmurk.sampling import proxy_size
from unmurk.stage import Item, Pixels, Stage, Window

_FLOW_PIXELS = 540 * 960
_STRONGEST = 6 / 255  # a greater change is something that happened


class CalmShimmer(Stage):
    """Frames are averaged where they differ about as little as they do all over.

    Only what a frame changes by beyond its source's own change is taken away, so a faint particle is safe too.
    """

    history = look_ahead = 1
    reads_pixels = writes_pixels = True

    def __init__(self, *, given_is_source: bool) -> None:
        self._given_is_source = given_is_source

    def __call__(self, window: Window) -> list[Item]:
        [shot], [item] = window.shots(), window.own
        size, others = proxy_size(item.frame.size, _FLOW_PIXELS), [each.pixels for each in (*shot.before, *shot.after)]
        grey = item.frame.luma(size)[0]
        flows = [dis_flow(grey, other.frame.luma(size)[0], finest_level=0, refinements=2) for other in others]
        luma, chroma = (self._calmed(item.pixels, others, flows, luma=luma) for luma in (True, False))
        return [item.showing(item.frame.with_planes(luma, chroma))]

    def _calmed(self, pixels: Pixels, others: list[Pixels], flows: list[Floats], *, luma: bool) -> Floats:
        plane_of = Frame.luma if luma else Frame.chroma
        own = plane_of(pixels.frame)
        size, total, weights = size_of(own), np.zeros_like(own), np.ones_like(own[0])
        for other, flow in zip(others, flows, strict=True):
            change = _moved(plane_of(other.frame), shifts := resize_flow(flow, size))
            change -= own
            sources = [each.given if self._given_is_source else each.source for each in (pixels, other)]
            real = np.zeros_like(own)
            if sources[0] and sources[1]:
                real = _moved(plane_of(sources[1], size), shifts)
                real -= plane_of(sources[0], size)
            energy = np.square(change).mean(0)
            around = smooth(energy, 2)
            usual = min(max(median(around[::7, ::7]), 1e-8), _STRONGEST**2 / 4)
            kernels.add_neighbour(change, real, energy, around, np.float32(usual), total, weights)
        total /= weights
        total += own
        return total


def _moved(planes: Floats, flow: Floats) -> Floats:
    """Bicubically, since what a bilinear warp blurs would pass for shimmer."""
    how = cv2.INTER_CUBIC | cv2.WARP_RELATIVE_MAP
    return floats([cv2.remap(plane, flow[0], flow[1], how, borderMode=cv2.BORDER_REPLICATE) for plane in planes])

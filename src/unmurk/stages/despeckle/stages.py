"""The stages that replace particles with what the frames around them show there."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from unmurk.filters import floats, size_of, warp
from unmurk.frames import Frame
from unmurk.kernels import despeckle as kernels
from unmurk.kernels.compiling import Floats
from unmurk.sampling import proxy_size
from unmurk.stage import Item, Scope, Stage, Window
from unmurk.stages.despeckle.motion import scene_flow, scene_of
from unmurk.stages.despeckle.particles import Grey, cover_of, find_spots, is_pale

_SEARCH_PIXELS = 540 * 960
_APART = 0.08  # seconds between the frames that are compared: in less, a slow particle still overlaps itself
_NEIGHBOURS = 4
_NO_LIMIT = np.float32(1e6)


def despeckling(scope: Scope) -> list[Stage]:
    """They need cuts to be known, and frames that no longer flicker."""
    # The window is four gaps of frames that take twice the room, and gets two thirds of what may be held.
    apart = max(2, min(round(_APART * scope.rate), scope.held // 12, scope.look_ahead // 2))
    return [_Shrink(), _Follow(apart), _Despeckle(apart, 1 if scope.live else _NEIGHBOURS // 2)]


@dataclass(frozen=True)
class _Small:
    grey: Grey
    scene: Floats  # see `scene_of`


@dataclass(frozen=True)
class _Back:
    flow: Floats  # (2, h, w) to the frame one gap before, in the pixels of `_Small.scene`


class _Shrink(Stage):
    reads_pixels = True

    def each(self, item: Item) -> Item:
        luma = item.frame.luma(proxy_size(item.frame.size, _SEARCH_PIXELS))[0]
        grey = np.asarray(cv2.convertScaleAbs(np.maximum(luma, 0), alpha=255), np.uint8)
        return item.noting(_Small(grey, scene_of(grey)))


class _Follow(Stage):
    def __init__(self, apart: int) -> None:
        self.history = apart

    def __call__(self, window: Window) -> list[Item]:
        [shot], [item] = window.shots(), window.own
        if len(shot.before) < self.history:
            return [item]
        return [item.noting(_Back(scene_flow(item[_Small].scene, shot.before[0][_Small].scene)))]


class _Despeckle(Stage):
    reads_pixels = writes_pixels = True

    def __init__(self, apart: int, later: int) -> None:
        self._apart, self.history, self.look_ahead = apart, (_NEIGHBOURS - later) * apart, later * apart

    def __call__(self, window: Window) -> list[Item]:
        [shot], [item] = window.shots(), window.own
        frame = item.frame
        frame = replace(frame, stored_luma=frame.stored_luma.copy(), stored_chroma=frame.stored_chroma.copy())
        if len(found := self._neighbours(shot)) > 1:
            # At a shot's ends the furthest count twice.
            others, flows = zip(*[*found, *found[::-1]][:_NEIGHBOURS], strict=True)
            _fill(frame, _cover(item, others, flows), [other.frame for other in others], floats(flows))
        return [item.without(_Small, _Back).showing(frame)]

    def _neighbours(self, shot: Window) -> list[tuple[Item, Floats]]:
        """The frames that are whole gaps away, the nearest first, each with the flow to it."""
        before, after = (side[self._apart - 1 :: self._apart] for side in (shot.before[::-1], shot.after))
        found, start = [], np.zeros((2, *size_of(shot.own[0][_Small].scene)), np.float32)
        flow: Floats = start
        for later, item in zip([*shot.own, *before], before, strict=False):
            flow = flow + warp(later[_Back].flow, flow)
            found.append((item, flow))
        flow = start
        for item in after:
            back = item[_Back].flow
            flow = flow - warp(back, flow - warp(back, flow))  # inverted to first order
            found.append((item, flow))
        return sorted(found, key=lambda pair: abs(pair[0].number - shot.own[0].number))


def _cover(item: Item, others: Sequence[Item], flows: Sequence[Floats]) -> Grey:
    grey = item[_Small].grey
    aligned = [_aligned(other[_Small].grey, flow) for other, flow in zip(others, flows, strict=True)]
    labels, particles, centres = find_spots(grey, aligned)
    places = (centres[particles].T[::-1] + 0.5) / np.array(grey.shape)[:, None]
    behind = []
    for other, flow in zip(others, flows, strict=True):
        behind.append(
            _chroma_at(other.pixels.given, places + _at(flow, places)[::-1] / np.array(size_of(flow))[:, None])
        )
    # In the camera's colours: a particle is nearer than what a correction is made for, which turns it red.
    particles[particles] = is_pale(_chroma_at(item.pixels.given, places), np.median(behind, 0))
    return cover_of(particles.take(labels))


def _aligned(grey: Grey, flow: Floats) -> Grey:
    scales = np.divide(size_of(grey), size_of(flow))[::-1].tolist()
    x, y = (cv2.resize(axis * scale, size_of(grey)[::-1]) for axis, scale in zip(flow, scales, strict=True))
    how = cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP
    return np.asarray(cv2.remap(grey, x, y, how, borderMode=cv2.BORDER_REPLICATE), np.uint8)


def _at(planes: Floats, places: Floats) -> Floats:
    """(C, N) from (C, H, W), at (2, N) places that are y then x as shares of the picture's sides."""
    y, x = ((share * side).astype(int).clip(0, side - 1) for share, side in zip(places, size_of(planes), strict=True))
    return floats(planes[:, y, x])


def _chroma_at(frame: Frame, places: Floats) -> Floats:
    return (_at(frame.stored_chroma, places) - frame.matrix.neutral) / frame.matrix.chroma_span


def _fill(frame: Frame, cover: Grey, others: Sequence[Frame], flows: Floats) -> None:
    rounding = np.float32(0 if frame.stored_luma.dtype == np.float32 else 0.5)
    luma = frame.stored_luma, [other.stored_luma for other in others], np.float32(0)
    chroma = frame.stored_chroma, [other.stored_chroma for other in others], _NO_LIMIT
    for planes, sources, most_added in luma, chroma:
        shares = cv2.resize(cover, size_of(planes)[::-1])
        for plane, *four in zip(planes, *sources, strict=True):
            kernels.fill(plane, shares, tuple(four), flows, most_added, rounding)

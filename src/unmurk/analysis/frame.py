"""The analysis that every verb starts with."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unmurk.analysis.flow import dis_flow, texture
from unmurk.analysis.light import accumulate, agreement
from unmurk.analysis.overlays import Bars, Overlay, lasting_ink
from unmurk.analysis.proxy import FindCuts, Proxy, Shrink
from unmurk.filters import Size, floats, inside, median, size_of, warp
from unmurk.frames import Frame
from unmurk.kernels.compiling import Floats
from unmurk.sampling import proxy_size
from unmurk.stage import Item, Scope, Stage, Window

# From a frame, the one before it and a size, to the (2, *size) flow from the first to the second.
type FlowModel = Callable[[Frame, Frame, Size], Floats]


@dataclass(frozen=True)
class Scene:
    """A frame's proxies with the overlays painted out."""

    picture: Floats  # (3, h, w) R'G'B'
    guide: Floats  # the same of the source, or else the picture itself
    usable: Floats  # (1, h, w): 0 where something is painted out, which must count in no statistic

    @cached_property
    def texture(self) -> Floats:
        return texture(self.guide)

    @cached_property
    def level(self) -> float:
        """The logarithm of the guide's typical brightness."""
        return float(np.log(max(0, median(self.guide[:, ::3, ::3].max(0)[self.usable[0, ::3, ::3] > 0])) + 0.004))


@dataclass(frozen=True)
class Link:
    """From a frame back to the one before it, measured on the guide. The first frame of a shot has none."""

    flow: Floats  # (2, h, w) in proxy pixels
    seen: Floats  # (1, h, w): 1 where the flow found the same thing in the same light
    light: Floats  # (3,): the logarithm of each channel's change of mean
    contrast: Floats  # (3,): and of standard deviation


@dataclass(frozen=True)
class _ModelledFlow:
    flow: Floats


def light_levels(items: Sequence[Item]) -> Floats:
    """(T, 3): the log light along the motion of a shot's frames, from 0 at the first."""
    return accumulate(floats([item[Link].light for item in items[1:]]).reshape(-1, 3))


def analysis(
    scope: Scope, pixels: int, *, rough: bool = False, flow_model: FlowModel | None = None, also: Sequence[Stage] = ()
) -> list[Stage]:
    """The stages that note each frame's `Cut`, `Overlay`, `Scene` and `Link`, on proxies of about `pixels`.

    Those in `also` come as soon as cuts are known, while every frame still has its pixels.
    """
    size = proxy_size(scope.size, pixels)
    modelled = [_ModelFlow(flow_model, size)] if flow_model else []
    return [Shrink(size), FindCuts(), *modelled, *also, _FindOverlays(scope), _FindLinks(rough)]


@dataclass(frozen=True)
class _ModelFlow(Stage):
    model: FlowModel
    size: Size
    history = 1
    reads_pixels = True

    def __call__(self, window: Window) -> list[Item]:
        [item] = window.own
        if not window.before or item.is_cut:
            return [item]
        now, before = (each.pixels.source or each.frame for each in (item, *window.before))
        return [item.noting(_ModelledFlow(self.model(now, before, self.size)))]


class _FindOverlays(Stage):
    history = 24

    def __init__(self, scope: Scope) -> None:
        self._size = scope.size
        self.hop, self.look_ahead = (1, 0) if scope.live else (8, 16)

    def __call__(self, window: Window) -> list[Item]:
        # Across cuts too: what outlasts one is surely an overlay.
        samples = {item.number: (own, item[Proxy].picture) for item in window.items if (own := item[Proxy].ink)}
        anchor = sum(number <= window.own[-1].number for number in samples) - 1
        ink = lasting_ink(list(samples.values()), anchor) if anchor >= 0 else None
        results = []
        for shot in window.shots():
            sides = zip(*(item[Proxy].bars for item in shot.items), strict=True)
            overlay = Overlay(Bars(*(int(median(np.array(side))) for side in sides)), ink, self._size)
            usable = overlay.usable(size_of(shot.own[0][Proxy].picture))
            for item in shot.own:
                proxy = item[Proxy]
                picture = overlay.painted_out(proxy.picture)
                guide = picture if proxy.guide is proxy.picture else overlay.painted_out(proxy.guide)
                results.append(item.without(Proxy).noting(overlay, Scene(picture, guide, usable)))
        return results


@dataclass(frozen=True)
class _FindLinks(Stage):
    rough: bool
    history = 1

    def __call__(self, window: Window) -> list[Item]:
        [item] = window.own
        if not window.before or item.is_cut:
            return [item]
        modelled = item.get(_ModelledFlow)
        flow = modelled.flow if modelled else None
        return [item.noting(link_between(item[Scene], window.before[0][Scene], flow, rough=self.rough))]


def link_between(now: Scene, before: Scene, flow: Floats | None = None, *, rough: bool = False) -> Link:
    """The flow is measured too, unless it is given."""
    if flow is None:
        stride, refinements = (6, 1) if rough else (4, 2)
        flow = dis_flow(now.texture, before.texture, stride=stride, finest_level=0, refinements=refinements)
    # Interpolation blurs the earlier frame, which would pass for a gain in contrast unless this one is blurred too.
    shift = flow - np.floor(flow)
    shift *= 1 - shift
    blurred = (warp(now.guide, shift) + warp(now.guide, -shift)) / 2
    usable = inside(flow) * now.usable * before.usable
    return Link(flow, *agreement(warp(before.guide, flow), blurred, usable))

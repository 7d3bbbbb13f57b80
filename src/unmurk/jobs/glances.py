"""A quick look at a few places in a clip: which verb it needs, and where that will show."""

from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from unmurk.analysis.flow import dis_flow, texture
from unmurk.filters import floats, inside, median, resize, smooth, warp
from unmurk.frames import Clip, key_frame_before
from unmurk.jobs.colour import converted
from unmurk.kernels.compiling import Floats
from unmurk.media.reading import for_methods, open_footage
from unmurk.settings import VERBS, Deflicker, Output, Settings

_PLACES, _FRAMES, _SIZE = 6, 10, (45, 80)
_CHEAP_PIXELS = 60_000_000  # what may be decoded to get from a key frame to a place
_BLANK = 0.002  # less detail than this is a fade or a lens cap
_DIM, _DARK = 0.3, 0.2  # of brightness
_FLICKER, _PLAIN_FLICKER = 0.0018, 0.01  # that which motion does not feign, and that which noise does not either
_LOCAL = 0.35  # what a wobble counts for that is not the whole frame's, since moving things feign more of that
_CAST, _GREEN, _RED = 0.15, 0.1, 0.005


@dataclass(frozen=True)
class Glance:
    start: int  # a frame of the clip
    brightness: float  # the mean of the strongest channel
    cast: float  # the share of green or blue, whichever is stronger, that red lacks in the brighter half
    green: float  # the share by which green exceeds the mean of the other two
    red: float  # the share of the light that is strongly red
    detail: float
    flicker: float  # the typical wobble of the light along the motion, as a share of it

    @classmethod
    def of(cls, start: int, pictures: Floats) -> Glance:
        """From (T, 3, h, w) consecutive pictures."""
        grey = pictures.mean(1)
        red, *others = pictures.swapaxes(0, 1)[:, grey >= median(grey)].mean(1).tolist()
        colours = pictures.mean(0).reshape(3, -1)
        light = colours.sum(0) + 1e-6  # what is black has no colour to speak of
        greenness = (colours[1] - colours[::2].mean(0)) / (colours[1] + 0.02)
        return cls(
            start,
            brightness=float(pictures.mean((0, 2, 3)).max()),
            cast=1 - red / max(*others, 0.01),
            green=float((greenness * light).sum() / light.sum()),
            red=float(light[colours[0] - colours[1] > 0.3].sum() / light.sum()),
            detail=float(abs(grey - smooth(grey, 4)).mean()),
            flicker=_wobble(pictures) if len(pictures) > 2 else 0,
        )


@dataclass(frozen=True)
class Suggestion:
    verb: str | None  # None where it needs nothing
    reason: str


def glance_at(clip: Clip) -> list[Glance]:
    """Blank places are left out, unless all are blank."""
    starts = {_reachable(clip, len(clip) * place // _PLACES) for place in range(_PLACES)}
    glances = [
        Glance.of(start, np.stack([frame.rgb(_SIZE).clip(0, 1) for frame in clip.frames(start, start + _FRAMES)]))
        for start in sorted(starts)
    ]
    return [glance for glance in glances if glance.detail > _BLANK * glance.brightness**0.5] or glances


def telling_start(glances: list[Glance], verb: str) -> int:
    """Of the half of the places that need the verb most, the one with most to see."""
    if verb == "deflicker":
        return max(glances, key=lambda glance: glance.flicker).start
    needy = sorted(glances, key=lambda glance: glance.brightness if verb == "dark" else -glance.cast)
    return max(needy[: -(-len(needy) // 2)], key=lambda glance: glance.detail / (glance.brightness + 0.05)).start


def suggest(glances: list[Glance]) -> Suggestion:
    figures = [(g.brightness, g.cast, g.green, g.red, g.flicker) for g in glances]
    brightness, cast, green, red, flicker = np.median(figures, axis=0)
    # A blue sky lacks red too, but water that takes this much leaves nothing red.
    if cast > _CAST and brightness > _DARK and red < _RED:
        return Suggestion("water", "Red is faint, as it is under water.")
    # A lamp's light is short of both red and blue when it comes back through water. Lamps on land are warm or white.
    if green > _GREEN:
        hint = " It is dim too, so try Dark as well." if brightness < _DARK else ""
        return Suggestion("water", f"The light is greenish, as it is in murky or lamp-lit water.{hint}")
    if flicker > _PLAIN_FLICKER and brightness < _DARK:
        return Suggestion("dark", "The picture is dark, and flickers too: try Deflicker on the result if any is left.")
    if flicker > _PLAIN_FLICKER and brightness < _DIM:
        return Suggestion("deflicker", "The light flickers, and is dark too: try Dark on the result.")
    if brightness < _DIM:
        return Suggestion("dark", "The picture is dark.")
    if flicker > _FLICKER:
        return Suggestion("deflicker", "The brightness jumps from frame to frame.")
    return Suggestion(None, "It is neither dark nor under water, and does not flicker.")


def chosen_for(path: Path, settings: Settings, options: Output) -> tuple[Settings | None, str]:
    """A verb's settings as they are; or else those of the verb that a file needs, if any, and the reason."""
    if type(settings) is not Settings:
        return settings, ""
    clip = for_methods(open_footage(path, rate=options.fps).between(*options.span))
    found = suggest(glance_at(converted(clip, settings)))
    if not found.verb and settings.has_colour_controls:
        return only_graded(settings), f"{found.reason} It gets only the colour controls."
    return VERBS[found.verb](**vars(settings)) if found.verb else None, found.reason


def only_graded(settings: Settings) -> Settings:
    """For settings of no verb."""
    return Deflicker(**vars(replace(settings, strength=0)))


def _wobble(pictures: Floats) -> float:
    """Of the whole frame, of bands along either axis, or of patches. A steady drift does not count."""
    greys, changes = pictures.mean(1, keepdims=True), []
    for (before, its_texture), (now, own_texture) in pairwise(zip(greys, map(texture, pictures), strict=True)):
        flow = dis_flow(own_texture, its_texture, finest_level=0, refinements=1)
        changes.append(((now - warp(before, flow)) * inside(flow))[0] / (greys.mean() + 0.03))
    change = floats(changes)
    parts = np.median(change, (1, 2)), np.median(change, 1), np.median(change, 2), resize(change, (4, 6))
    whole, *local = (float(np.median(abs(part - part.mean(0)))) for part in parts)
    return max(whole, _LOCAL * max(local))


def _reachable(clip: Clip, start: int) -> int:
    """`start`, or the key frame before it if that is far."""
    key = key_frame_before(clip, start)
    return key if (start - key) * clip.size[0] * clip.size[1] > _CHEAP_PIXELS else start

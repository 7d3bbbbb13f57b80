"""A quick look at a few places in a clip: which verb it needs, and where that will show."""

from dataclasses import dataclass

import numpy as np

from unmurk.filters import median, smooth
from unmurk.kernels.compiling import Floats
from unmurk.media.footage import Footage
from unmurk.media.video import Video

_PLACES, _FRAMES, _SIZE = 6, 6, (45, 80)
_CHEAP_PIXELS = 60_000_000  # what may be decoded to get from a key frame to a place
_BLANK = 0.002  # less detail than this is a fade or a lens cap
_DIM, _DARK, _FLICKER = 0.3, 0.2, 0.0015
_CAST, _GREEN, _RED = 0.15, 0.1, 0.005


@dataclass(frozen=True)
class Glance:
    start: int  # a frame of the clip
    brightness: float  # the mean of the strongest channel
    cast: float  # the share of green or blue, whichever is stronger, that red lacks in the brighter half
    green: float  # the share by which green exceeds the mean of the other two
    red: float  # the share of the light that is strongly red
    detail: float
    flicker: float  # the typical wobble of the mean level, whose steady drift does not count

    @classmethod
    def of(cls, start: int, pictures: Floats) -> Glance:
        """From (T, 3, h, w) consecutive pictures."""
        grey = pictures.mean(1)
        red, *others = pictures.swapaxes(0, 1)[:, grey >= median(grey)].mean(1).tolist()
        wobble = abs(np.diff(grey.mean((1, 2)), 2)) / 4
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
            flicker=median(wobble),
        )


def glance_at(clip: Footage) -> list[Glance]:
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


def suggest(glances: list[Glance]) -> tuple[str, str]:
    """A verb, and the reason for it."""
    figures = [(g.brightness, g.cast, g.green, g.red, g.flicker) for g in glances]
    brightness, cast, green, red, flicker = np.median(figures, axis=0)
    # A blue sky lacks red too, but water that takes this much leaves nothing red.
    if cast > _CAST and brightness > _DARK and red < _RED:
        return "water", "Red is faint, as it is under water."
    # A lamp's light is short of both red and blue when it comes back through water. Lamps on land are warm or white.
    if green > _GREEN:
        hint = " It is dim too, so try Dark as well." * bool(brightness < _DARK)
        return "water", "The light is greenish, as it is in murky or lamp-lit water." + hint
    if brightness < _DIM:
        return "dark", "The picture is dark."
    if flicker > _FLICKER:
        return "deflicker", "The brightness jumps from frame to frame."
    return "deflicker", "It looks neither dark nor underwater, so this is the gentlest choice."


def _reachable(clip: Footage, start: int) -> int:
    """`start`, or the key frame before it if that is far."""
    if not isinstance(clip, Video):
        return start
    key = max((key for key in clip.key_frames() if key <= start), default=0)
    return key if (start - key) * clip.size[0] * clip.size[1] > _CHEAP_PIXELS else start

"""Choose how to brighten each frame, from statistics of its light and colour."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unmurk.filters import floats, lerp, ramp
from unmurk.frames import BT709_FLOATS
from unmurk.kernels.compiling import Floats
from unmurk.stages.tone.illumination import Illumination
from unmurk.stages.tone.look import DISPLAY_GAMMA, Curve, Look

_QUANTILES, _PIXELS = 48, 4000
_CRUSHED = 0.004
_BROAD = -5  # the quantile of the broad highlights, a tenth from the top
# The root mean square of a well-exposed picture's illumination: with broad highlights, usually, and with none.
_DIMMEST, _USUAL, _PALEST = 0.47, 0.5, 0.6
_HIGHLIGHTS = 0.85  # the level that they are kept below
_WELL_LIT = (0.32, 0.44)  # between these, the brightening fades out
_MADE_UP, _MOST_MADE_UP = 0.15, 1.12  # the power of the dimming that the exposure makes up for, and its limit
_MOST_GAIN = 14.0
_NATURAL_BLACK = 0.045  # the darkest part of a result may be this bright before it looks milky
_EMPTY, _EMPTY_BLACK = (0.04, 0.08), 0.02  # the spread of levels in an empty floor, and its level, in a result
_MOST_BLACK = 0.04
_MOST_TINT = 3.5 / 224
_BLUE_TO_ORANGE, _MOST_WARMTH = floats([-0.76, 0.65]), 0.5 / 224  # a direction in Cb and Cr, and the tint along it
_MOST_BALANCE = 0.04  # of a channel's gamma: enough for a camera's error, too little to drain a sunset
_GREY_IN_BLACK = 1.6 / 224  # where there are only a few levels of light, one level of colour is a rounding error
_SATURATION = 0.16  # added at high gain: quantising, clipped noise and denoising all take some colour
_GAMMAS = np.linspace(0.6, 1, 5, dtype=np.float32)
_BALANCES = np.linspace(-0.2, 0.2, 9, dtype=np.float32)
_BINS, _SHARPNESS = 32, 1.5  # few values, so few bins and soft ones


@dataclass(frozen=True)
class Statistics:
    """What a look is chosen from. All of it is proportional to the light, and may have a leading axis of frames."""

    channels: Floats  # (3 · 48,): quantiles of the evened R, G and B
    light: Floats  # (48,): and of the evened I = max(R, G, B)
    least: Floats  # (1,) of I
    most: Floats  # (1,) of the evened I
    lamps: Floats  # (1,): the most of I as it was
    lit: Floats  # (1,): its broad highlights
    shadows: Floats  # (3,): their Y'CbCr
    rest: Floats  # (3,): that of the brighter half
    colour: Floats  # (1,): the size of the strongest chroma

    @classmethod
    def of(cls, rgb: Floats, gain: Floats) -> Statistics:
        """From (3, N) pixels, and the (N,) local gains that even their light."""
        step = 1 + len(gain) // _PIXELS
        rgb, gain = rgb[:, ::step].clip(0, 1), gain[::step]
        if (lit := rgb.max(0) > _CRUSHED).sum() > len(lit) // 10:
            rgb, gain = rgb[:, lit], gain[lit]
        light, count = rgb.max(0), len(gain)
        ordered = np.sort([*(rgb * gain), light * gain, light])
        quantiles = ordered[:, ((np.arange(_QUANTILES) + 0.5) / _QUANTILES * count).astype(int)]
        planes = np.einsum("ij,jn->in", BT709_FLOATS.from_rgb, rgb)
        by_luma, colour = planes[:, planes[0].argsort()], np.sort(np.hypot(*planes[1:]))[[count * 9 // 10]]
        ends = ordered[4, [count // 500]], *ordered[3:, [-1 - count // 500]]
        tones = by_luma[:, : count // 16 + 1].mean(1), by_luma[:, count // 2 :].mean(1)
        return cls(
            quantiles[:3].ravel(),
            quantiles[3],
            ends[0],
            ends[1],
            ends[2],
            quantiles[4, [_BROAD]],
            tones[0],
            tones[1],
            colour,
        )


def choose_looks(stats: Statistics, maps: Sequence[Illumination], seen: Floats, stops: float) -> list[Look]:
    """A look for each of T frames, from their statistics and illumination maps.

    `seen` is the (T, 1) share of the usual exposure to give them, so that a change of light is seen.
    """
    light, key = stats.light, _root_mean_square(stats.light) + 1e-6
    need = 1 - ramp(key, *_WELL_LIT)
    # A pale scene looks dull at the usual level, and one with broad highlights would lose their detail.
    broad = (_HIGHLIGHTS * key / (light[:, -_QUANTILES // 12, None] + 1e-6)).clip(_DIMMEST, _USUAL)
    usual = np.minimum(np.maximum(broad, _HIGHLIGHTS * key / (stats.most + 1e-6)), _PALEST)
    # Evening dims what was lit, and the whole makes up for a part of that.
    dimmed = np.minimum(light[:, _BROAD, None] / (stats.lit + 1e-6), 1) + 1e-6
    usual = usual * np.minimum(dimmed**-_MADE_UP, _MOST_MADE_UP)
    target = np.maximum(lerp(key, usual * seen, np.maximum(need, ramp(seen, 1, 1.2))), key)
    knee, one = 4 / (1 + 2 * ramp(np.maximum(stats.most, stats.lamps * dimmed) / key, 2, 3.6)), np.ones_like(key)
    gain, floor = _exposed(Curve(0 * one, one, knee, one), light, target).gain, light[:, _QUANTILES // 5, None]
    # Where a fifth of the picture is as dark as its darkest, that is no shadow but an empty floor.
    empty = 1 - ramp((floor - stats.least) * gain, *_EMPTY)
    milky = lerp(stats.least - _NATURAL_BLACK / gain, floor - _EMPTY_BLACK / gain, empty)
    lit = lerp(light[:, _QUANTILES // 2, None], light[:, _BROAD, None], empty)
    black = need * np.minimum(milky, 0.6 * lit).clip(0, _MOST_BLACK)
    curve = _most_entropy(light, black, knee, 1 + (_GAMMAS - 1) * need, target)
    channels = stats.channels.reshape(-1, 3, _QUANTILES)
    balance, tint = need * _balance(_each(curve)(channels)), _tint(stats.shadows, stats.rest, black)
    # A pedestal lies under all three channels. In a scene of one colour, the darkest part may only be that colour.
    pedestal = np.minimum(black, 0.7 * channels[..., 0].min(1, keepdims=True))
    # With hardly any colour in the whole picture, what there is comes from the codec.
    grey = need * (2 - stats.colour * 224 / 0.3).clip(0, 1) * _MOST_TINT
    # Taking a pedestal away strengthens colour already.
    saturation = 1 + _SATURATION * np.minimum(np.log(curve.gain) / 1.5, 1) * np.maximum(1 - 16 * pedestal / key, 0)
    added = 2 ** (stops / DISPLAY_GAMMA)
    return [
        Look(
            Curve(*map(floats, (black[t], curve.gain[t] * added, knee[t], curve.gamma[t]))),
            local=maps[t].under(Curve(*(each[t] for each in curve)), need[t].item()),
            balance=floats(balance[t]),
            tint=floats(tint[t]),
            # White balance amplifies red's and blue's noise, and clipping that at black leaves a purple pedestal.
            purple=min(black[t].item(), _MOST_TINT),
            grey=grey[t].item(),
            grey_in_black=need[t].item() * _GREY_IN_BLACK,
            saturation=saturation[t].item(),
            pedestal=pedestal[t].item(),
            floor=min(1, added) ** 2,
        )
        for t in range(len(key))
    ]


def _root_mean_square(values: Floats) -> Floats:
    return np.sqrt(np.square(values).mean(-1, keepdims=True))


def _tint(shadows: Floats, rest: Floats, black: Floats) -> Floats:
    """The chroma that (T, 3) Y'CbCr shadows have beyond the scene's own, scaled down to them.

    The scale depends on the pedestal, which is anything up to `black`, so the one that leaves the least is taken.
    """
    least, most = ((shadows[:, :1] - floor) / (np.maximum(rest[:, :1] - floor, 0) + 1e-4) for floor in (black, 0))
    given, own = shadows[:, 1:], rest[:, 1:]
    scale = ((given * own).sum(1, keepdims=True) / (np.square(own).sum(1, keepdims=True) + 1e-12)).clip(least, most)
    # The rest has the tint too: given = tint + scale · (own − tint).
    tint = (given - own * scale) / np.maximum(1 - scale, 0.5)
    # Cameras tint shadows green or magenta. Along the other axis lie dusk and lamplight, which are the scene's own.
    warmth = (tint * _BLUE_TO_ORANGE).sum(1, keepdims=True)
    tint = tint + (warmth.clip(-_MOST_WARMTH, _MOST_WARMTH) - warmth) * _BLUE_TO_ORANGE
    size = np.linalg.norm(tint, axis=1, keepdims=True)
    return floats(tint * np.minimum(np.minimum(black / 2, _MOST_TINT) / (size + 1e-9), 1))


def _most_entropy(light: Floats, black: Floats, knee: Floats, gammas: Floats, target: Floats) -> Curve:
    """Of the curves that reach the same exposure, the one whose histogram has the most entropy (the paper's Eq. 9)."""
    trials = _exposed(_each(Curve(black, gammas, knee, gammas)), light[:, None], target[..., None])
    shown = _histogram(trials(light[:, None]))
    gamma = _best(gammas, _cross_entropy(shown, shown) - 2 * np.square(1 - gammas))
    return _exposed(Curve(black, gamma, knee, gamma), light, target)


def _balance(channels: Floats) -> Floats:
    """The gammas that bring each of (T, 3, N) channels' histograms towards the three's mean (Eq. 10 and 20)."""
    shifted = _histogram(channels[:, :, None] ** (1 + _BALANCES[:, None]))
    usual = _histogram(channels).mean(1)[:, None, None]
    balance = _best(_BALANCES, 10 * (_cross_entropy(shifted, shifted) - _cross_entropy(shifted, usual)))[..., 0]
    balance = balance - balance.mean(1, keepdims=True)
    # A strong cast is the scene's own colour.
    balance = balance / (1 + (abs(balance).max(1, keepdims=True) / (2 * _MOST_BALANCE)) ** 4)
    return floats(balance.clip(-_MOST_BALANCE, _MOST_BALANCE))


def _each(curve: Curve) -> Curve:
    return Curve(*(value[..., None] for value in curve))


def _histogram(values: Floats) -> Floats:
    """Eq. 8's soft histogram, from (..., N) in [0, 1] to (..., bins)."""
    edges = np.arange(_BINS + 1, dtype=np.float32)[:, None] - 0.5
    above = np.tanh((values[..., None, :] * (_BINS - 1) - edges) * (_SHARPNESS / 2)).mean(-1) / 2
    return floats(-np.diff(above))


def _cross_entropy(histogram: Floats, reference: Floats) -> Floats:
    return floats(-(histogram * np.log2(np.maximum(reference, 0) + 1e-8)).sum(-1))


def _best(options: Floats, merits: Floats) -> Floats:
    """A soft maximum, so that the choice changes smoothly from frame to frame."""
    odds = np.exp((merits - merits.max(-1, keepdims=True)) / 0.05)
    return floats((options * odds).sum(-1, keepdims=True) / odds.sum(-1, keepdims=True))


def _exposed(curve: Curve, light: Floats, target: Floats) -> Curve:
    """The curve with the gain that gives `light` the `target` root mean square, by bisection."""
    log_gain, step = np.zeros_like(curve.gamma), float(np.log(_MOST_GAIN))
    x = curve.toe(light) / curve.toe(np.ones_like(curve.black))
    for _ in range(14):
        step /= 2
        shown = np.exp(curve._replace(gain=np.exp(log_gain + step)).before_gamma(x)[0] * curve.gamma)
        log_gain = np.where(_root_mean_square(shown) < target, log_gain + step, log_gain)
    return curve._replace(gain=np.exp(log_gain))

"""Choose how to brighten each frame, from statistics that change slowly."""

import torch
from torch import Tensor

from unmurk.dark.histogram import cross_entropy, entropy, soft_histogram
from unmurk.dark.light import neighbourhoods, slow_mean
from unmurk.dark.retinex import DISPLAY_GAMMA, brightest_channel
from unmurk.dark.tone import Curve, Look
from unmurk.frames import Coding

_QUANTILES = 48
_PARTS = [3 * _QUANTILES, _QUANTILES, 1, 1, 3, 3, 1]  # of `statistics`
_BAR = 0.004  # darker than this is a bar, or crushed
# The root mean square of a well-exposed picture's illumination: with broad highlights, usually, and with none.
_TARGETS = (0.47, 0.5, 0.6)
_HIGHLIGHTS = 0.85  # the level that they are kept below
_WELL_LIT = (0.32, 0.44)  # between these, the brightening fades out
_PATIENCE = 6  # seconds either side that the exposure looks at
_SEEN_CHANGE = 0.35  # the share of a change in log light that reaches the result
_MOST_GAIN = 14.0
_NATURAL_BLACK = 0.045  # the darkest part of a result may be this bright before it looks milky
_MOST_BLACK = 0.04
_MOST_TINT = 3.5 / 224
_MOST_BALANCE = 0.04  # of a channel's gamma: enough for a camera's error, too little to drain a sunset
_SATURATION = 0.16  # added at high gain: quantising, clipped noise and denoising all take some colour
_GAMMAS = torch.linspace(0.6, 1, 5)
_BALANCES = torch.linspace(-0.2, 0.2, 9)


def statistics(rgb: Tensor, coding: Coding) -> Tensor:
    """What the look is chosen from, for a small (3, h, w) picture. All of it is proportional to the light.

    Quantiles of R, G, B and I; the least and the most of I; Y'CbCr of the shadows and of the brighter half; and the
    size of the strongest chroma.
    """
    pixels = torch.cat([rgb, brightest_channel(rgb)]).flatten(1).clamp(0, 1)
    pixels = pixels[:, :: 1 + pixels.shape[1] // 4000]
    if (lit := pixels[3] > _BAR).sum() > len(lit) // 10:
        pixels = pixels[:, lit]
    ordered, count = pixels.sort(1).values, pixels.shape[1]
    quantiles = ordered[:, ((torch.arange(_QUANTILES) + 0.5) / _QUANTILES * count).long()]
    planes = coding.from_rgb() @ pixels[:3]
    by_luma = planes[:, planes[0].argsort()]
    ends = ordered[3, [count // 500, -1 - count // 500]]
    tones = by_luma[:, : count // 16 + 1].mean(1), by_luma[:, count // 2 :].mean(1)
    return torch.cat([quantiles.flatten(), ends, *tones, planes[1:].norm(dim=0).quantile(0.95)[None]])


def shot_looks(stats: Tensor, every: int, light: Tensor, rate: float, stops: float) -> Tensor:
    """A flat look for each frame of a shot, from its (T,) lasting log light and the statistics of every few frames.

    `stats` are as under a log light of 0. What is in view changes the exposure only slowly, so nothing pumps when
    something bright enters. The light changes it at once, but not fully, so a lamp is seen to come on.
    """
    reach = max(2, round(_PATIENCE * min(rate, 120) / every))
    brightest = neighbourhoods(light[::every, None], 3 * reach).nan_to_num(-torch.inf).amax(-1)
    slow = torch.cat([slow_mean(stats, reach), slow_mean(brightest, 2 * reach)], 1)
    looks = []
    for frames in torch.arange(len(light)).split(256):
        before = frames // every
        now = torch.lerp(slow[before], slow[(before + 1).clamp(max=len(slow) - 1)], (frames % every / every)[:, None])
        dim = (_SEEN_CHANGE * (light[frames, None] - now[:, -1:])).exp().clamp(0.7, 1)
        looks.append(choose_looks(now[:, :-1] * light[frames, None].exp(), dim, stops).flat())
    return torch.cat(looks)


def choose_looks(stats: Tensor, dim: Tensor, stops: float) -> Look:
    """A look for each of T frames, from their statistics and the (T, 1) share of the usual exposure to give them."""
    channels, light, least, most, shadows, rest, colour = stats.clamp(max=1).split_with_sizes(_PARTS, 1)
    key = light.square().mean(1, keepdim=True).sqrt() + 1e-6
    need = ((_WELL_LIT[1] - key) / (_WELL_LIT[1] - _WELL_LIT[0])).clamp(0, 1)
    lamps = ((most / key - 2) / 1.6).clamp(0, 1)
    # A pale scene looks dull at the usual level, and one with broad highlights would lose their detail.
    broad = (_HIGHLIGHTS * key / (light[:, -_QUANTILES // 12, None] + 1e-6)).clamp(*_TARGETS[:2])
    usual = torch.maximum(broad, _HIGHLIGHTS * key / (most + 1e-6)).clamp(max=_TARGETS[2])
    target = torch.maximum(torch.lerp(key, usual * dim, need), key)
    knee, one = 4 / (1 + 2 * lamps), torch.ones_like(key)
    milky = least - _NATURAL_BLACK / _exposed(Curve(0 * one, one, knee, one), light, target).gain
    black = need * torch.minimum(milky, 0.6 * light[:, _QUANTILES // 2, None]).clamp(0, _MOST_BLACK)
    curve = _most_entropy(light, black, knee, 1 + (_GAMMAS - 1) * need, target)

    tint = _tint(shadows, rest, black)
    # A pedestal lies under all three channels. In a scene of one colour, the darkest part may only be that colour.
    pedestal = torch.minimum(black, 0.7 * channels[:, ::_QUANTILES].amin(1, keepdim=True))
    return Look(
        curve._replace(gain=curve.gain * 2 ** (stops / DISPLAY_GAMMA)),
        balance=need * _balance(_each(curve)(channels.reshape(-1, 3, _QUANTILES))),
        tint=tint,
        # White balance amplifies red's and blue's noise, and clipping that at black leaves a purple pedestal.
        purple=black.clamp(max=_MOST_TINT),
        # With hardly any colour in the whole picture, what there is comes from the codec.
        grey=need * (2 - colour * 224 / 0.3).clamp(0, 1) * _MOST_TINT,
        # Taking a pedestal away strengthens colour already.
        saturation=1 + _SATURATION * (curve.gain.log() / 1.5).clamp(max=1) * (1 - 16 * pedestal / key).relu(),
        pedestal=pedestal,
    )


def _tint(shadows: Tensor, rest: Tensor, black: Tensor) -> Tensor:
    """The chroma that (T, 3) Y'CbCr shadows have beyond the scene's own, scaled down to them.

    The scale depends on the pedestal, which is anything up to `black`, so the one that leaves the least is taken.
    """
    least, most = ((shadows[:, :1] - floor) / (rest[:, :1] - floor + 1e-4) for floor in (black, 0))
    given, own = shadows[:, 1:], rest[:, 1:]
    scale = ((given * own).sum(1, keepdim=True) / (own.square().sum(1, keepdim=True) + 1e-12)).clamp(least, most)
    # The rest has the tint too: given = tint + scale · (own − tint).
    tint = (given - own * scale) / (1 - scale).clamp_min(0.5)
    size: Tensor = tint.norm(dim=1, keepdim=True)
    return tint * ((black / 2).clamp(max=_MOST_TINT) / (size + 1e-9)).clamp(max=1)


def _most_entropy(light: Tensor, black: Tensor, knee: Tensor, gammas: Tensor, target: Tensor) -> Curve:
    """Of the curves that reach the same exposure, the one whose histogram has the most entropy (Eq. 9)."""
    trials = _each(Curve(black.expand_as(gammas), gammas, knee, gammas))
    trials = _exposed(trials, light[:, None], target[..., None])
    gamma = _best(gammas, entropy(_histogram(trials(light[:, None]))) - 2 * (1 - gammas).square())
    return _exposed(Curve(black, gamma, knee, gamma), light, target)


def _balance(channels: Tensor) -> Tensor:
    """The gammas that bring each of (T, 3, N) channels' histograms towards the three's mean (Eq. 10 and 20)."""
    shifted = _histogram(channels[:, :, None] ** (1 + _BALANCES[:, None]))
    usual = _histogram(channels).mean(1)[:, None, None]
    balance = _best(_BALANCES, 10 * (entropy(shifted) - cross_entropy(shifted, usual)))[..., 0]
    balance = balance - balance.mean(1, keepdim=True)
    # A strong cast is the scene's own colour.
    balance = balance / (1 + (balance.abs().amax(1, keepdim=True) / (2 * _MOST_BALANCE)) ** 4)
    return balance.clamp(-_MOST_BALANCE, _MOST_BALANCE)


def _each(curve: Curve) -> Curve:
    return Curve(*(value[..., None] for value in curve))


def _histogram(values: Tensor) -> Tensor:
    # Few values, so few bins and soft ones.
    return soft_histogram(values, bins=32, sharpness=1.5)


def _best(options: Tensor, merits: Tensor) -> Tensor:
    """A soft maximum, so that the choice changes smoothly from frame to frame."""
    return (options * (merits / 0.05).softmax(-1)).sum(-1, keepdim=True)


def _exposed(curve: Curve, light: Tensor, target: Tensor) -> Curve:
    """The curve with the gain that gives `light` the `target` root mean square, by bisection."""
    log_gain, step = torch.zeros_like(curve.gamma), torch.tensor(_MOST_GAIN).log()
    for _ in range(14):
        step = step / 2
        reached = curve._replace(gain=(log_gain + step).exp())(light).square().mean(-1, keepdim=True).sqrt()
        log_gain = log_gain + step * (reached < target)
    return curve._replace(gain=log_gain.exp())

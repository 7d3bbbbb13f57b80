"""Find waves that roll along a clip's profiles.

A lamp pulses and a shutter rolls at constant rates, so bands are a sum of waves Re(A · exp 2πi(f·y + ν·t)) in the log
of the picture. Each is a sharp peak in the spectrum over (t, y). A, that lamp's share of the light, changes slowly.
"""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from unmurk.filters import floats, median, resize, smooth
from unmurk.kernels.compiling import Floats

_FEWEST_BANDS = 0.6  # in a frame: below that the whole frame flickers
_FAINTEST = 0.002  # amplitude, of the level
_FEWEST_ERRATIC = 3  # fewer make no peak of their own, and are smooth enough for the maps
_PROMINENT, _NEIGHBOURS = 8, 8  # a peak's power over the median of this many to each side
_LEAST_SHARE = 0.15  # of the usual variance of the change along a profile
_MOST_WAVES = 12  # the harmonics of two lamps
_HIGHEST_HARMONIC = 9
_SMOOTHING = 8  # frames: the standard deviation over which amplitudes are averaged, where the bands roll fast


type Complex = NDArray[Any]  # complex64


@dataclass(frozen=True, eq=False)
class Wave:
    bands: float  # f, in a frame
    turns: Complex  # (T,): exp 2πi·ν·t, or whatever takes its place

    @property
    def slowness(self) -> float:
        """The frames in which it turns by half a radian, or else 1."""
        return max(1, 0.5 / (float(abs(np.diff(self.turns)).mean()) + 1e-6))

    def along(self, length: int) -> Complex:
        return _turning(self.bands * (np.arange(length) + 0.5) / length)

    def change(self, shift: Floats) -> Complex:
        """Of `turns` from frame to frame, along the (T - 1, ...) motion `shift` in profile lengths."""
        turns = self.turns.reshape(-1, *[1] * (shift.ndim - 1))
        return np.asarray(turns[1:] - turns[:-1] * _turning(np.float32(self.bands) * shift))


def _turning(cycles: NDArray[Any]) -> Complex:
    return np.asarray(np.exp(2j * np.pi * cycles), np.complex64)


def _spectrum(changes: Floats) -> Complex:
    """Along the profiles, as amplitudes. Waves of under three samples are mostly aliases."""
    taper = floats(np.hanning(changes.shape[-1] + 2)[1:-1])
    return np.fft.rfft(changes * (taper * 2 / taper.sum()))[..., : len(taper) // 3 + 2]


def steady_waves(changes: Floats) -> list[Wave]:
    """The strongest first, from (strips, T - 1, length) changes of a profile from frame to frame."""
    frames, reach = changes.shape[1], _NEIGHBOURS
    taper = floats(np.hanning(frames + 2)[1:-1, None])
    power = np.square(abs(np.fft.fft(_spectrum(changes) * (taper / taper.sum()), axis=1))).mean(0)
    # Negative frequencies mirror the positive ones, and time's wrap around.
    wide = np.concatenate([np.roll(power[::-1, reach:0:-1], 1, 0), power], 1)
    wide = np.pad(np.pad(wide, ((0, 0), (0, reach)), "reflect"), ((reach, reach), (0, 0)), "wrap")
    peaks = (wide == cv2.dilate(wide, np.ones((3, 3), np.uint8)))[reach:-reach, reach:-reach]
    drifts = np.fft.fftfreq(frames)
    response = np.maximum(2 * np.sin(np.pi * abs(drifts)), 0.2)[:, None]  # of a difference between frames
    rows, columns = np.nonzero(peaks & (power > (_FAINTEST * response) ** 2))
    around = np.arange(2 * reach + 1)
    across = np.median(wide[rows[:, None] + reach, columns[:, None] + around], 1)
    along = np.median(wide[rows[:, None] + around, columns[:, None] + reach], 1)
    strong = np.flatnonzero(power[rows, columns] > _PROMINENT * np.maximum(across, along))
    if not _matters(power[rows, columns][strong[columns[strong] > 0]], changes):
        return []
    waves = []
    for peak in sorted(strong, key=lambda peak: -power[rows[peak], columns[peak]])[:_MOST_WAVES]:
        near = np.log(wide[rows[peak] + reach - 1 :, columns[peak] + reach - 1 :][:3, :3] + 1e-20)
        drift = drifts[rows[peak]] + _vertex(near[:, 1]) / frames
        waves.append(Wave(columns[peak] + _vertex(near[1]), _turning(drift * np.arange(frames + 1))))
    waves = [wave for wave in waves if wave.bands >= _FEWEST_BANDS]
    # A wave that hardly turns is fitted with much noise, which only the strongest is worth.
    return waves[:1] + [wave for wave in waves[1:] if wave.slowness < frames / 6]


def erratic_waves(changes: Floats) -> list[Wave]:
    """The same for bands that jump, as in a time-lapse. They peak in f alone, and each frame gives its own phase."""
    spectrum, reach = _spectrum(changes.mean(0)), _NEIGHBOURS
    power = np.square(abs(spectrum)).mean(0)
    near = sliding_window_view(np.pad(power, reach, "reflect"), 2 * reach + 1)
    least = np.maximum(_PROMINENT * np.median(near, 1), (2 * _FAINTEST) ** 2)
    peaks = np.flatnonzero((power == near[:, reach - 1 : reach + 2].max(1)) & (power > least))
    peaks, waves = peaks[peaks >= _FEWEST_ERRATIC][:_MOST_WAVES], []
    for peak in peaks if _matters(power[peaks], changes) else ():
        turns = np.cumulative_sum(spectrum[:, peak], include_initial=True)
        turns -= _centre(turns)
        bands = peak + _vertex(np.log(near[peak, reach - 1 : reach + 2] + 1e-20))
        waves.append(Wave(bands, turns / np.sqrt(np.square(abs(turns)).mean())))
    return waves


def _matters(peaks: Floats, changes: Floats) -> bool:
    """Whether the strongest peak is worth fitting, beside the usual change along a profile."""
    return bool(len(peaks) and peaks.max() / 2 > _LEAST_SHARE * median(changes.var(2)))


def _centre(points: Complex) -> complex:
    """Of the circle on which the bands' phases lie, which is the scene's own part. Their mean would be far rougher."""
    mean = points.mean()
    terms = np.c_[(points - mean).real, (points - mean).imag]
    moments = terms.T @ terms
    x, y = np.linalg.solve(moments + 0.02 * moments.trace() * np.eye(2), terms.T @ np.square(terms).sum(1)) / 2
    return complex(mean + x + 1j * y)


def standing_harmonics(wave: Wave, amplitude: Complex, logs: Floats) -> dict[Wave, Complex]:
    """Harmonics that stand still, as the third does of bands that repeat every three frames, with their amplitudes.

    No change shows them. Each is the wave's own pattern to a power, times one number, which is fitted to the slopes of
    the (T, C, strips, length) `logs` if it stands out of what the scene gives at the frequencies beside it.
    """
    length, turn, found = logs.shape[3], np.mean(wave.turns[1:] / wave.turns[:-1]), {}
    slopes, middle = np.gradient(logs[:, 1].mean(0), axis=-1), len(logs) // 2
    weight = 1 / (smooth(slopes**2, 8, 2) + 1e-5)  # plain walls say most
    for power in range(2, min(_HIGHEST_HARMONIC, int(length / 3 / wave.bands)) + 1):
        if abs(np.angle(turn**power)) * len(logs) > 1:
            continue
        harmonic = Wave(power * wave.bands, wave.turns**power)
        pattern = abs(amplitude) * np.exp(1j * power * np.angle(amplitude))
        shape, along = pattern[middle, 1] * harmonic.turns[middle], harmonic.along(length)
        slope = np.gradient(_along(shape, along) + 1j * _along(shape * -1j, along), axis=-1)
        fits = np.fft.fft((weight * slopes * slope.conj()).sum(0)) * 2 / ((weight * abs(slope) ** 2).sum() + 1e-12)
        if abs(fits[0]) < 1 and abs(fits[0]) ** 2 > _PROMINENT * np.median(abs(np.r_[fits[2:8], fits[-7:-1]]) ** 2):
            found[harmonic] = (pattern * fits[0]).astype(np.complex64)
    return found


def _vertex(values: Floats) -> float:
    """Of the parabola through three values, from the middle one."""
    return float((values[0] - values[2]) / min(2 * (values[0] - 2 * values[1] + values[2]), -1e-9))


def fit(wave: Wave, changes: Floats, weight: Floats, shift: Floats) -> tuple[Complex, Floats]:
    """The wave's (T + 1, C, strips, cells) complex amplitudes, and its part of the (T, C, strips, length) `changes`.

    Those are along the motion `shift`, in profile lengths. It and `weight` are (T, 1, strips, cells). By weighted least
    squares for changes = Re(A·q): A = 2(B·S − B̄·Q̄) / (S² − |Q|²), with B = Σ changes·q̄, S = Σ|q|² and Q = Σq².
    """
    strips, length = changes.shape[2:]
    along, cells = wave.along(length), (strips, shift.shape[-1])

    def pooled(values: Floats, carrier: Complex) -> Complex:
        real, imaginary = (resize(values * part, cells) for part in (carrier.real, carrier.imag))
        return real + 1j * imaginary

    q = wave.change(shift)
    # Slow bands change little from frame to frame, and need longer to be told from the scene.
    span = min(wave.slowness, 4)
    b = _averaged(weight * q.conj() * pooled(changes, along.conj()), span)
    square = _averaged(weight * q**2 * pooled(np.ones((strips, length), np.float32), along**2), span)
    s = _averaged(weight * abs(q) ** 2, span).real
    s = s * 1.002 + 0.002 * s.mean() + 1e-12
    amplitude = 2 * (b * s - (b * square).conj()) / (s**2 - abs(square) ** 2)
    return np.concatenate([amplitude[:1], amplitude]), _along(amplitude * q, along)


def drawn(wave: Wave, amplitude: Complex, length: int) -> Floats:
    """(T, C, strips, length): the wave itself."""
    return _along(amplitude * wave.turns[:, None, None, None], wave.along(length))


def _along(amplitude: Complex, carrier: Complex) -> Floats:
    size = amplitude.shape[-2], len(carrier)
    return floats(resize(amplitude.real, size) * carrier.real - resize(amplitude.imag, size) * carrier.imag)


def _averaged(values: Complex, span: float) -> Complex:
    """(T, ..., strips, cells), over neighbouring cells and a Gaussian in time, both `span` times as wide as usual."""
    parts, frames = smooth(np.stack([values.real, values.imag], 1), round(span**2)), span * _SMOOTHING
    flat = cv2.GaussianBlur(parts.reshape(len(parts), -1), (1, 0), 0, sigmaY=frames, borderType=cv2.BORDER_CONSTANT)
    real, imaginary = floats(flat).reshape(parts.shape).swapaxes(0, 1)
    result: Complex = real + 1j * imaginary
    return result

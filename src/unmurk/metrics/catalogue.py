"""The built-in metrics' names. Nothing here imports torch."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Metric:
    kind: Literal["picture", "time", "reference"]
    better: Literal["lower", "higher"]
    about: str
    needs: str = ""  # to have a value


METRICS = {
    "niqe": Metric("picture", "lower", "naturalness", "two blocks of 96×96 with detail in them"),
    "ilniqe": Metric("picture", "lower", "naturalness, with colour", "a picture with detail in it"),
    "niqmc": Metric("picture", "higher", "contrast"),
    "uiqm": Metric("picture", "higher", "underwater quality; unchecked"),
    "uciqe": Metric("picture", "higher", "underwater colour; unchecked"),
    "flicker": Metric("time", "lower", "wobble of light, in % of its mean", "three frames of one shot"),
    "warping": Metric(
        "time", "lower", "change along motion, in levels; brightening raises it", "two frames of one shot"
    ),
    "psnr": Metric("reference", "higher", "dB"),
    "ssim": Metric("reference", "higher", "up to 1"),
    "vmaf": Metric("reference", "higher", "up to 100", "frames of 48×48 or more"),
}
SAMPLED_FRAMES = 8
SOURCE = "source_"  # before the names of the source's scores


def rows(scores: dict[str, float | None]) -> list[tuple[str, ...]]:
    """A table's text, with its heading first."""
    compared = any(SOURCE + name in scores for name in scores)
    table = [("metric", *["source"] * compared, "score", "better", "")]
    for name in (name for name in scores if not (name.startswith(SOURCE) and name[len(SOURCE) :] in scores)):
        values = [scores.get(key) for key in [SOURCE + name] * compared + [name]]
        words = (METRICS[name].better, METRICS[name].about) if name in METRICS else ("", "your model")
        table.append((name, *("-" if value is None else f"{value:.3f}" for value in values), *words))
    return table

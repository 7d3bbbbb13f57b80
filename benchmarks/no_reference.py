"""The papers' no-reference tables: the input, per-frame enhancement and each preset, averaged over clips.

    python benchmarks/no_reference.py --dark night*.mp4 --water dive*.mp4 --metric nima.onnx

Per-frame enhancement is the fast preset given each frame as a still. Everything is written losslessly.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

import unmurk
from unmurk.media.reading import open_footage
from unmurk.media.simple import write_picture
from unmurk.media.viewing import View
from unmurk.settings import VERBS

METRICS = {
    "dark": ["niqe", "ilniqe", "niqmc"],
    "water": ["uiqm", "uciqe", "niqe"],
}


def versions(clip: Path, verb: str, arguments: argparse.Namespace, folder: Path) -> Iterator[tuple[str, Path]]:
    """Folders of frames, the input's first."""
    view, given, alone = View.of(open_footage(clip)), folder / "input", folder / "alone"
    given.mkdir()
    alone.mkdir()
    for number, frame in enumerate(view.frames(0, arguments.frames)):
        name = f"{number:06}.png"
        write_picture(given / name, frame, ".png")
        unmurk.restore(given / name, alone / name, VERBS[verb](preset="fast"))
    yield "input", given
    yield "per frame", alone
    for preset in arguments.presets:
        unmurk.restore(given, folder / preset, VERBS[verb](preset=preset), unmurk.Output(fps=view.rate))
        yield preset, folder / preset


def table(verb: str, arguments: argparse.Namespace) -> None:
    rows: dict[str, list[dict[str, float | None]]] = {}
    models = {"niqe_model": arguments.niqe_model, "ilniqe_model": arguments.ilniqe_model}
    of_pictures = METRICS[verb] + arguments.metric
    for clip in getattr(arguments, verb):
        with tempfile.TemporaryDirectory() as folder:
            for name, path in versions(clip, verb, arguments, Path(folder)):
                scores = unmurk.score(path, metrics=of_pictures, frames=arguments.sampled, **models)
                # Every version is measured along the input's motion.
                steadiness = unmurk.score(path, source=Path(folder) / "input", metrics=["flicker", "warping"])
                rows.setdefault(name, []).append(scores | {key: steadiness[key] for key in ("flicker", "warping")})
    columns = list(rows["input"][0])
    print(f"\n| {verb} | {' | '.join(columns)} |\n|---|{'---:|' * len(columns)}")
    for name, scores in rows.items():
        values = ([each[column] for each in scores] for column in columns)
        print(f"| {name} | {' | '.join('-' if None in each else f'{fmean(each):.3f}' for each in values)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for verb in METRICS:
        parser.add_argument(f"--{verb}", nargs="+", type=Path, metavar="CLIP", help=f"clips for {verb}")
    parser.add_argument("--presets", nargs="+", default=["fast", "balanced", "best"])
    parser.add_argument("--frames", type=int, default=100, help="from the start of each clip")
    parser.add_argument("--sampled", type=int, default=4, help="frames that the picture metrics take")
    parser.add_argument("--metric", action="append", default=[], help="a further scoring model")
    parser.add_argument("--niqe-model", type=Path)
    parser.add_argument("--ilniqe-model", type=Path)
    arguments = parser.parse_args()
    if not (verbs := [verb for verb in METRICS if getattr(arguments, verb)]):
        parser.error("give clips with --dark or --water")
    for verb in verbs:
        table(verb, arguments)


if __name__ == "__main__":
    main()

"""Frames a second of each verb through the command, a pipe and the Python calls, and the time of the other commands.

    python benchmarks/interfaces.py --dark night.mp4 --water dive.mp4 --size 720p --preset fast

Commands are timed as whole processes. The Python calls are timed after a first call, on RGB frames in memory.
"""

import argparse
import shlex
import subprocess
import tempfile
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path

import av
import numpy as np
from speed import FFMPEG, PRESETS, SIZES, UNMURK, VERBS, looped

import unmurk


def seconds_of(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def shell(*commands: list[str | Path]) -> Callable[[], object]:
    line = " | ".join(shlex.join(map(str, command)) for command in commands)
    return partial(subprocess.run, line, shell=True, check=True, stdout=subprocess.DEVNULL)


def rates(verb: str, given: Path, preset: str, output: Path) -> list[float]:
    how, settings = ["--preset", preset, "--quiet"], getattr(unmurk, verb.title())(preset=preset)
    with av.open(given) as container:
        frames = np.stack([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)])
    unmurk.restore_frames(frames[:8], settings)
    ways = (
        shell([*UNMURK, verb, given, "-o", output, "--overwrite", *how]),
        shell([*FFMPEG, "-i", given, "-c", "copy", "-f", "nut", "-"], [*UNMURK, verb, "-", "-o", "-", *how]),
        lambda: unmurk.restore_frames(frames, settings),
        lambda: deque(unmurk.stream(frames, settings), 0),
    )
    return [len(frames) / seconds_of(way) for way in ways]


def run(options: argparse.Namespace, folder: Path) -> None:
    clips = {name: vars(options)[name] for name in ("dark", "water")}
    clips = {name: looped(clip, options.size, options.frames, folder / f"{name}.mp4") for name, clip in clips.items()}
    print("| Frames/s | Command | Pipe | `restore_frames` | `stream` |\n" + "|---" * 5 + "|")
    for verb in VERBS:
        found = rates(verb, clips.get(verb, clips["water"]), options.preset, folder / "output.mp4")
        print(f"| `{verb}` | {' | '.join(f'{rate:.0f}' for rate in found)} |", flush=True)
    print("\n| Seconds | `preview` | `still` | `lut` |\n" + "|---" * 4 + "|")
    for verb, clip in clips.items():
        commands = (
            ["preview", verb, clip, "-o", folder / "preview.mp4"],
            ["still", clip, "--at", "1", "-o", folder / "still.png"],
            ["lut", verb, clip, "-o", folder / "look.cube"],
        )
        found = [seconds_of(shell([*UNMURK, *command, "--overwrite", "--quiet"])) for command in commands]
        print(f"| `{verb}` | {' | '.join(f'{seconds:.0f}' for seconds in found)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--dark", type=Path, required=True, metavar="CLIP")
    parser.add_argument("--water", type=Path, required=True, metavar="CLIP", help="for deflicker too")
    parser.add_argument("--size", choices=SIZES, default="720p")
    parser.add_argument("--preset", choices=PRESETS[:3], default="fast")
    parser.add_argument("--frames", type=int, default=600)
    with tempfile.TemporaryDirectory() as scratch:
        run(parser.parse_args(), Path(scratch))

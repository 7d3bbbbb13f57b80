"""Train the weights that the denoiser's network starts from, on generated scenes alone.

    python training/start.py

It takes about 20 minutes on two cores, and gives the same weights on the same kind of processor.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import safetensors.numpy
import scenes

from unmurk import Dark
from unmurk.analysis.planes import Planes
from unmurk.engine.restoration import Restoration
from unmurk.frames import FrameList
from unmurk.runtime import running
from unmurk.stage import Window
from unmurk.stages.denoise import training
from unmurk.stages.denoise.conditions import Conditions
from unmurk.stages.denoise.pairs import Burst, Pair

FRAMES = 28
RECIPE = training.Recipe(steps=16_000, batch=16, rate=0.002, momentum=0.9, decay=0.1)
SETTINGS = Dark(device="cpu", threads=1)


def pairs_of(seed: int) -> list[Pair]:
    """Frames of one clip as the network meets them: fused both ways, one way as in a stream, or alone."""
    random = np.random.default_rng(seed)
    dark, truth = map(scenes.as_frames, scenes.underexposed(scenes.film(random, FRAMES if seed % 8 else 1), random))
    clip = FrameList(scenes.compressed(dark, random))
    with running(SETTINGS) as runtime:
        engine = Restoration(clip, SETTINGS, runtime)
        items = engine.sample(clip, engine.verb.planning(), range(len(clip)))
        items = max((shot.own for shot in Window([], items, []).shots()), key=len)
        burst, pairs = Burst(items, engine.verb.denoiser.aligner), []
    for turn, index in enumerate(random.permutation(len(items))[:5].tolist()):
        fused = burst.states[index, -1].merged(burst.expected(index, 1) if turn < 4 else None)
        # In the matrix that the codec's frames have.
        true = truth[items[index].number]
        true = items[index].frame.with_rgb(true.rgb())
        pair = Pair.of(fused, Planes.of(true, 8, items[index][Conditions].gains), burst.seen[index], 1)
        # Each counts by the share of its own error that goes, as decibels do.
        error = (np.square(pair.cells - pair.target, dtype=np.float32).mean(2) * pair.weight[..., 0]).mean()
        pairs.append(pair._replace(held=0, weight=(pair.weight / np.float32(error + 0.01)).astype(np.float16)))
    return pairs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--clips", type=int, default=300)
    parser.add_argument("--steps", type=int, default=RECIPE.steps)
    parser.add_argument("--output", type=Path, default=Path(training.__file__).with_name("start.safetensors"))
    options = parser.parse_args()

    def report(stage: str, done: int, total: int, _: str) -> None:
        if done % max(1, total // 10) == 0:
            print(f"{stage} {done}/{total}", flush=True)

    pairs = []
    with running(Dark(device="cpu"), report) as runtime:
        for done, found in enumerate(runtime.map(pairs_of, range(options.clips)), 1):
            pairs += found
            report("filming", done, options.clips, "clips")
        device, recipe = runtime.device(), replace(RECIPE, steps=options.steps)
        fit = device.run(training.Training, training.closed_form(), pairs, device, 0, recipe)
        for done in range(1, recipe.steps + 1):
            fit.step()
            report("learning", done, recipe.steps, "steps")
    safetensors.numpy.save_file(fit.weights(), options.output)


if __name__ == "__main__":
    main()

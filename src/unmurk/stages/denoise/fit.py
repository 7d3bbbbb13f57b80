"""Go on from the shipped weights on a clip's own pairs. PyTorch is imported only when a fit begins."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files

import safetensors.numpy

from unmurk.runtime import Runtime
from unmurk.stages.denoise.pairs import Pair
from unmurk.stages.learned import FittedNetwork, Weights

_HELD_OUT = 7  # one pair in this many judges the network instead of teaching it
_FEWEST_CELLS = 20_000  # with fewer to learn from, the start is better than any fit


@cache
def start_weights() -> Weights:
    """What the network learned from generated scenes, which `training/start.py` makes."""
    return safetensors.numpy.load((files(__package__) / "start.safetensors").read_bytes())


def are_enough(pairs: Sequence[Pair]) -> bool:
    return len(pairs) >= _HELD_OUT and sum(pair.cells[..., 0].size for pair in pairs) >= _FEWEST_CELLS


class Fit:
    def __init__(self, pairs: Sequence[Pair], steps: int, runtime: Runtime) -> None:
        from unmurk.stages.denoise.training import Recipe, Training

        teaching, self._device, self._seed = list(pairs), runtime.device(), runtime.settings.seed
        self._judging = teaching[_HELD_OUT // 2 :: _HELD_OUT]
        del teaching[_HELD_OUT // 2 :: _HELD_OUT]
        self._training = self._device.run(Training, start_weights(), teaching, self._device, self._seed, Recipe(steps))

    def step(self) -> None:
        self._training.step()

    def judged(self) -> FittedNetwork:
        """The best of the fit, its start and the closed form."""
        from unmurk.stages.denoise.training import best_of, closed_form

        def best() -> tuple[Weights, float]:
            candidates = [self._training.weights(), start_weights(), closed_form()]
            return best_of(candidates, start_weights(), self._judging, self._device, self._seed)

        return FittedNetwork(*self._device.run(best))

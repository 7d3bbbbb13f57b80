"""Solve overlapping windows of frames for their corrections, and fade from each window into the next."""

from collections.abc import Callable
from dataclasses import dataclass

from unmurk.stage import Item, RecursiveStage, Scope, Stage, Window
from unmurk.stages.deflicker.plan import Plan
from unmurk.stages.deflicker.shot import Shot

type Solver = Callable[[Shot], list[Plan]]

LONGEST = 120  # frames in a window
SHORTEST = 36


def steadying(solver: Solver, scope: Scope, look_ahead: int, shortest: int = SHORTEST) -> list[Stage]:
    """Stages that note each frame's `Correction`. Frames that are past make a window up to the `shortest`."""
    solve = _Solve(solver, scope.rate, min(LONGEST, look_ahead + 1), shortest)
    return [solve, _CrossFade(solve.look_ahead)]


@dataclass(frozen=True)
class _Overlap:
    """On a window's last frame: what it found for the frames after that."""

    plans: list[Plan]


class _Solve(Stage):
    def __init__(self, solver: Solver, rate: float, length: int, shortest: int) -> None:
        self._solver, self._rate = solver, rate
        self.look_ahead = length // 3
        self.hop, self.history = length - self.look_ahead, max(0, shortest - length)

    def __call__(self, window: Window) -> list[Item]:
        results: list[Item] = []
        for part in window.shots():
            closes = part.items[-1].number < window.own[0].number + self.hop + self.look_ahead - 1
            plans = self._solver(Shot(part.items, self._rate, closes))
            found = plans[len(part.before) :]
            results += map(Item.noting, part.own, found, strict=False)
        return [*results[:-1], results[-1].noting(_Overlap(found[len(part.own) :]))]


class _CrossFade(RecursiveStage[tuple[int, _Overlap]]):
    """Its state is the latest overlap, with the number of its first frame."""

    def __init__(self, overlap: int) -> None:
        self._overlap, self.warm_up = overlap, overlap + 1

    def step(
        self, state: tuple[int, _Overlap] | None, window: Window
    ) -> tuple[tuple[int, _Overlap] | None, list[Item]]:
        [item] = window.own
        plan = item[Plan]
        if state and (place := item.number - state[0]) < len(state[1].plans):
            plan = state[1].plans[place].towards(plan, (place + 0.5) / self._overlap)
        else:
            state = None
        overlap = item.get(_Overlap)
        return (item.number + 1, overlap) if overlap else state, [item.without(_Overlap, Plan).noting(*plan.notes())]

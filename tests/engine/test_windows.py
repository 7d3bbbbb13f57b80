"""What the engine promises of any stage."""

from dataclasses import dataclass
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from unmurk import Dark
from unmurk.engine.windows import needed, through
from unmurk.runtime import running
from unmurk.stage import Cut, Item, RecursiveStage, Stage, Window, delay_of


@dataclass(frozen=True)
class Seen:
    windows: tuple


class Recording(Stage):
    def __init__(self, hop, history, look_ahead):
        self.hop, self.history, self.look_ahead = hop, history, look_ahead

    def __call__(self, window):
        numbers = tuple(tuple(item.number for item in part) for part in (window.before, window.own, window.after))
        return [item.noting(Seen((*(item.get(Seen) or Seen(())).windows, numbers))) for item in window.own]


class Counting(RecursiveStage):
    warm_up = 3

    def step(self, state, window):
        return (state or 0) + 1, [window.own[0].noting(state or 0)]


def run(stages, wanted, length, slack=1, read=None):
    spans = needed(stages, wanted, length)
    items = (Item(number, None) for number in spans[0] if read is None or not read.append(number))
    with running(Dark(threads=2)) as runtime:
        for stage, span in zip(stages, spans[1:], strict=True):
            items = through(stage, items, span, slack, runtime)
        yield from items


STAGES = st.lists(st.builds(Recording, st.integers(1, 7), st.integers(0, 5), st.integers(0, 5)), min_size=1, max_size=3)


@given(STAGES, st.integers(1, 40), st.integers(0, 39), st.integers(1, 40), st.integers(0, 9))
def test_every_frame_gets_the_window_that_its_number_gives_wherever_a_run_starts(stages, length, start, count, slack):
    wanted = range(length)[start % length :][:count]
    items = list(run(stages, wanted, length, slack))
    assert [item.number for item in items] == list(wanted)
    for item in items:
        for stage, window in zip(stages, item[Seen].windows, strict=True):
            first = item.number // stage.hop * stage.hop
            edges = max(0, first - stage.history), first, first + stage.hop, first + stage.hop + stage.look_ahead
            assert window == tuple(tuple(range(length)[a:b]) for a, b in pairwise(edges))


@given(STAGES, st.integers(0, 3))
def test_no_more_is_read_ahead_than_the_stages_delay_and_slack(stages, slack):
    read = []
    leads = [read[-1] - item.number for item in run(stages, range(100), 100, slack, read)]
    assert max(leads) == delay_of(stages) + slack * len(stages)


def test_a_recursive_stage_runs_in_order_from_its_warm_up():
    assert [item[int] for item in run([Counting()], range(10, 14), 100, slack=4)] == [3, 4, 5, 6]


def test_a_window_is_split_at_its_cuts():
    items = [Item(number, None).noting(Cut() if number in (1, 4, 7) else None) for number in range(9)]
    shots = Window(items[:3], items[3:6], items[6:]).shots()
    numbers = [[[item.number for item in part] for part in (shot.before, shot.own, shot.after)] for shot in shots]
    assert numbers == [[[1, 2], [3], []], [[], [4, 5], [6]]]

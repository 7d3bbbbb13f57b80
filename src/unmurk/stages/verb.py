"""What the engine asks of a verb."""

from collections.abc import Callable, Sequence
from typing import Protocol

from unmurk.frames import Clip
from unmurk.stage import Item, Stage
from unmurk.stages.learned import Learned

# Runs stages over a few of a clip's frames, as if it had no others.
type Sampler = Callable[[Clip, Sequence[Stage], range], list[Item]]


class Verb(Protocol):
    @property
    def frames_a_minute(self) -> int:
        """Roughly, at 1080p on two cores."""

    def learn(self, clip: Clip, guide: Clip | None, sample: Sampler) -> Learned:
        """From samples, in a time that does not grow with the clip's length."""

    def stages(self, learned: Learned) -> list[Stage]: ...

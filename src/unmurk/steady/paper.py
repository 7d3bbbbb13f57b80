"""The published method, for a shot's pairs of frames."""

import torch
from torch import Tensor

from unmurk.frames import Frame
from unmurk.motion.flow_model import FlowModel
from unmurk.papers import waterwave
from unmurk.runtime import Runtime
from unmurk.steady.moments import Pair


def steady_pictures(pairs: list[Pair], model: FlowModel | None, steps: int, runtime: Runtime) -> Tensor:
    """A shot's steady (T, 3, H, W) R'G'B'."""

    def flow(*frames: Tensor) -> Tensor:
        assert model
        frame, other = (model.prepare(Frame.from_rgb(one)) for one in frames)
        return model(frame, other, pairs[0][0].size)

    enhanced = torch.stack([frame.rgb() for frame, _ in pairs])
    sources = torch.stack([(source or frame).rgb(frame.size) for frame, source in pairs])
    return waterwave.restore(enhanced, sources, waterwave.Recipe(steps), runtime.fitting, flow if model else None)

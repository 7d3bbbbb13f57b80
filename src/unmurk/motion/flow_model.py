"""A user's own optical flow."""

from torch import Tensor

from unmurk.filters import resize
from unmurk.frames import Frame
from unmurk.plugins import Model
from unmurk.runtime import Runtime
from unmurk.sampling import proxy_size

_PIXELS = 360 * 640


class FlowModel:
    """A model that takes two pictures and returns the flow, x then y in pixels, from the first to the second."""

    def __init__(self, given: object, runtime: Runtime) -> None:
        self._model = Model(given, "flow model", runtime)

    def prepare(self, frame: Frame) -> Tensor:
        """The frame at no more than about 360p, with sides that RAFT accepts: multiples of 8, from 128."""
        height, width = (max(128, round(side / 8) * 8) for side in proxy_size(frame.size, _PIXELS))
        return frame.rgb(self._model.fixed_size or (height, width))

    def __call__(self, frame: Tensor, other: Tensor, size: tuple[int, int]) -> Tensor:
        """The (2, *size) flow between two prepared frames, in pixels of `size`."""
        flow = self._model(frame, other, channels=2)
        return resize(flow, size) * flow.new_tensor([size[1] / flow.shape[2], size[0] / flow.shape[1]])[:, None, None]

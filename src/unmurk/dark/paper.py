"""The published method, shot by shot."""

from collections.abc import Iterator
from itertools import pairwise

import torch

from unmurk.filters import resize
from unmurk.frames import Clip, Frame, mix_channels
from unmurk.method import Fit
from unmurk.motion.cuts import is_cut, thumbnail
from unmurk.papers import slbnr
from unmurk.runtime import Runtime
from unmurk.settings import Dark


class PaperMethod:
    segment_length = 64

    def __init__(self, clip: Clip, settings: Dark, runtime: Runtime) -> None:
        self._clip, self._runtime = clip, runtime
        self._recipe = slbnr.Recipe(settings.epochs, settings.exposure, settings.denoise)

    def fit(self) -> Fit:
        slbnr.check_memory((len(self._clip), *self._clip.size), self._runtime.device)
        frames = torch.stack([frame.rgb().clamp_(0, 1).cpu() for frame in self._clip.frames()])
        thumbnails = (thumbnail(frame.mean(0, keepdim=True)) for frame in frames)
        cuts = [index for index, pair in enumerate(pairwise(thumbnails), 1) if is_cut(*pair)]
        with self._runtime.all_threads():
            shots = [slbnr.restore(shot, self._recipe, self._runtime.fitting) for shot in frames.tensor_split(cuts)]
        return {"frames": torch.cat(shots), "cuts": torch.tensor(cuts, dtype=torch.int64)}

    def restore(self, fit: Fit, start: int, stop: int) -> Iterator[Frame]:
        for frame, result in zip(self._clip.frames(start, stop), fit["frames"][start:stop], strict=False):
            planes = mix_channels(frame.coding.from_rgb(), result)
            rows, columns = frame.stored_chroma.shape[1:]
            yield frame.with_planes(planes[:1], resize(planes[1:], (rows, columns)))

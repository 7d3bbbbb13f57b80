"""The paper's two-stage schedule, and its result."""

from collections.abc import Iterator
from itertools import pairwise

import torch
from torch import Tensor

from unmurk.dark.paper.gamma import enhanced
from unmurk.dark.paper.losses import tvl1_motion
from unmurk.dark.paper.model import Model
from unmurk.dark.retinex import DISPLAY_GAMMA, brightest_channel
from unmurk.filters import resize
from unmurk.fitting import initialise, minimise
from unmurk.frames import Clip, Frame, mix_channels
from unmurk.method import Fit
from unmurk.motion.cuts import is_cut, thumbnail
from unmurk.runtime import Runtime
from unmurk.settings import Dark

_FLOW_EVERY = 50  # epochs; TV-L1 takes about a second a pair
_BYTES_A_FRAME_PIXEL, _BYTES_A_STEP_PIXEL, _BYTES_FIXED = 21, 2200, 5e8


class PaperMethod:
    segment_length = 64

    def __init__(self, clip: Clip, settings: Dark, runtime: Runtime, brighten: bool, kind: type[Model] = Model) -> None:
        self.clip, self.settings, self.runtime, self.brighten, self.kind = clip, settings, runtime, brighten, kind

    def fit(self) -> Fit:
        clip, runtime, epochs = self.clip, self.runtime, self.settings.epochs
        length, pixels = len(clip), clip.size[0] * clip.size[1]
        memory = pixels * (length * _BYTES_A_FRAME_PIXEL + _BYTES_A_STEP_PIXEL) + _BYTES_FIXED
        runtime.require(memory, f"the paper preset, with its {epochs * length} steps,")
        frames = [frame.to(runtime.device).rgb().clamp_(0, 1)[None] for frame in clip.frames()]
        thumbnails = (thumbnail(frame.mean(1)) for frame in frames)
        cuts = [index for index, pair in enumerate(pairwise(thumbnails), 1) if is_cut(*pair)]
        level = torch.stack([brightest_channel(frame).mean() for frame in frames]).mean().clamp(0.01, 0.99)
        generator = torch.Generator().manual_seed(runtime.seed)
        model = self.kind(clip.size, length, float(level))
        initialise(model, generator)
        model.to(runtime.device)
        order = torch.cat([torch.randperm(length, generator=generator) for _ in range(epochs)]).tolist()
        second_stage = epochs // 2 * length
        motions: dict[int, tuple[Tensor, Tensor]] = {}

        def motion_at(index: int) -> tuple[Tensor, Tensor]:
            with torch.no_grad():
                previous, current = model.layers(torch.cat(frames[index - 1 : index + 1]), [index - 1, index])[0]
            return tvl1_motion(current, previous)

        def loss(step: int) -> Tensor:
            index = order[step]
            if step >= second_stage and (step - second_stage) % (_FLOW_EVERY * length) == 0 and min(clip.size) > 1:
                moving = [frame for frame in range(1, length) if frame not in cuts]
                motions.update(zip(moving, runtime.map(motion_at, moving), strict=True))
            with runtime.autocast():
                if step < second_stage:
                    return model.first_stage(frames[index], index)
                return model.second_stage(_with_neighbours(frames, index), index, motions.get(index))

        with runtime.all_threads():
            minimise(loss, model.parameters(), steps=len(order), rate=1e-3, runtime=runtime, stage="learning")
        weights = {name: weight.cpu() for name, weight in model.state_dict().items()}
        return weights | {"level": level.cpu(), "cuts": torch.tensor(cuts, dtype=torch.int64)}

    def restore(self, fit: Fit, start: int, stop: int) -> Iterator[Frame]:
        model = self.kind(self.clip.size, len(self.clip), float(fit["level"])).requires_grad_(False)
        model.load_state_dict({name: fit[name] for name in model.state_dict()})
        model.to(self.runtime.device)

        def render(numbered: tuple[int, Frame]) -> Frame:
            frame = numbered[1].to(self.runtime.device)
            given = frame.rgb().clamp_(0, 1)[None]
            reflectance, illumination = model.layers(given, [numbered[0]])
            reflectance = torch.lerp(given / illumination.clamp_min(1e-5), reflectance, min(1, self.settings.denoise))
            result = reflectance * illumination
            if self.brighten:
                result = enhanced(reflectance, illumination, model.gamma(illumination))
                result *= 2 ** (self.settings.exposure / DISPLAY_GAMMA)
            planes = mix_channels(frame.coding.from_rgb(), result[0].clamp_(0, 1))
            rows, columns = frame.stored_chroma.shape[1:]
            return frame.with_planes(planes[:1], resize(planes[1:], (rows, columns)))

        return self.runtime.map(render, enumerate(self.clip.frames(start, stop), start), 2)


def _with_neighbours(frames: list[Tensor], index: int) -> Tensor:
    """A frame between its neighbours. A missing one is black, since a copy would show the prior what it must guess."""
    places = range(index - 1, index + 2)
    return torch.cat([frames[place] if 0 <= place < len(frames) else frames[index] * 0 for place in places])

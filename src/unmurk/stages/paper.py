"""The published methods as stages, whose window is the shot."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from unmurk.filters import Size
from unmurk.fitting import Fitting
from unmurk.frames import Frame
from unmurk.papers import slbnr, waterwave
from unmurk.plugins import FlowModel
from unmurk.settings import Dark
from unmurk.stage import Item, Networked, Scope, Stage, Window


class _Shots(Stage):
    reads_pixels = writes_pixels = True

    def __init__(self, scope: Scope, restore: Callable[[Tensor, Tensor, Fitting], Tensor]) -> None:
        runtime = scope.runtime
        self.hop, self._restore, self._device, self._threads = (
            scope.length or 1,
            restore,
            runtime.device(),
            runtime.threads,
        )
        self._fitting = Fitting(
            self._device.place, runtime.settings.seed, runtime.report, runtime.say, runtime.checkpoints
        )

    def __call__(self, window: Window) -> list[Item]:
        return [item for shot in window.shots() for item in self._device.run(self._restored, list(shot.own))]

    def _restored(self, items: list[Item]) -> list[Item]:
        size = items[0].frame.size
        pictures = _stacked([item.frame for item in items], size)
        sources = _stacked([item.pixels.source or item.frame for item in items], size)
        torch.set_num_threads(self._threads)  # nothing else runs beside so long a fit
        try:
            result = self._restore(pictures, sources, self._fitting).cpu().numpy()
        finally:
            torch.set_num_threads(1)
        return [
            item.noting(Networked()).showing(item.frame.with_rgb(rgb)) for item, rgb in zip(items, result, strict=True)
        ]


def self_learned_bottleneck(settings: Dark, scope: Scope) -> Stage:
    recipe = slbnr.Recipe(epochs=settings.epochs, exposure=settings.exposure, denoise=settings.denoise)
    slbnr.check_memory((scope.length or 1, *scope.size), scope.runtime.device().place)
    return _Shots(scope, lambda pictures, _, fitting: slbnr.restore(pictures, recipe, fitting))


def water_wave(steps: int | None, flow_model: FlowModel | None, scope: Scope) -> Stage:
    recipe = waterwave.Recipe() if steps is None else replace(waterwave.Recipe(), steps=steps)
    waterwave.check_memory((scope.length or 1, *scope.size), scope.runtime.device().place)
    flow = flow_model.on_tensors if flow_model else None
    return _Shots(scope, lambda pictures, sources, fitting: waterwave.restore(pictures, sources, recipe, fitting, flow))


def _stacked(frames: list[Frame], size: Size) -> Tensor:
    return torch.from_numpy(np.stack([frame.rgb(size).clip(0, 1) for frame in frames]))

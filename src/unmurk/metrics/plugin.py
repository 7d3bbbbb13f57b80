"""Users' own scoring models, which are loaded as enhancers are."""

from pathlib import Path

import torch

from unmurk.errors import UnmurkError
from unmurk.filters import resize, size_of
from unmurk.kernels.compiling import Floats
from unmurk.metrics.statistics import Picture
from unmurk.plugins import Model
from unmurk.runtime import Runtime


def name_of(given: object) -> str:
    if isinstance(given, str | Path):
        return Path(given).stem if str(given).lower().endswith(".onnx") else str(given).rpartition(":")[2]
    return str(getattr(given, "__name__", type(given).__name__))


class Scorer:
    """A model that takes (1, 3, H, W) R'G'B' in [0, 1], and gives a number or the probabilities of ratings 1 to N."""

    def __init__(self, given: object, runtime: Runtime) -> None:
        self._model = Model(given, f"metric {name_of(given)}", runtime)

    def __call__(self, picture: Picture) -> float:
        rgb = picture.transpose(2, 0, 1)
        return self._model.device.run(self._score, resize(rgb, self._model.fixed_size or size_of(rgb)) / 255)

    def _score(self, rgb: Floats) -> float:
        model = self._model
        try:
            with torch.no_grad():
                result = model.function(torch.from_numpy(rgb)[None].to(model.device.place))
            if isinstance(result, list | tuple) and len(result) == 1:
                result = result[0]
            values = torch.as_tensor(result).cpu().double().flatten()
        except Exception as error:
            raise UnmurkError(f"the {model.role} failed: {type(error).__name__}: {error}") from error
        if len(values) == 1:
            return float(values)
        if (values < 0).any() or abs(values.sum() - 1) > 0.01:
            raise UnmurkError(
                f"the {model.role} gave {len(values)} values, not one number or probabilities that sum to 1"
            )
        return float((values * torch.arange(1, len(values) + 1)).sum())

"""Users' own models: a callable, a `torch.nn.Module`, `package.module:name` or an ONNX file. No pickle is loaded."""

import copy
import os
import pkgutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from unmurk.errors import UnmurkError
from unmurk.filters import Size, floats, resize_flow
from unmurk.frames import Frame
from unmurk.kernels.compiling import Floats
from unmurk.runtime import Runtime
from unmurk.sampling import proxy_size

_PICKLES = {".pt", ".pth", ".pkl", ".pickle", ".ckpt", ".bin", ".joblib"}
_FLOW_PIXELS = 360 * 640


class Model:
    """Takes (1, 3, H, W) float32 R'G'B' tensors in [0, 1], and returns one checked (C, H, W) tensor."""

    def __init__(self, given: object, role: str, runtime: Runtime) -> None:
        self.role, self.device = role, runtime.device()
        self.fixed_size: tuple[int, int] | None = None  # the only size that it takes, if it says so
        if isinstance(given, str | Path):
            given = self._load(str(given), runtime)
        self.is_module = isinstance(given, nn.Module)
        if isinstance(given, nn.Module):
            given = self.device.run(
                lambda module: copy.deepcopy(module).to(self.device.place, torch.float32).eval(), given
            )
        if isinstance(given, type) or not callable(given):
            kind = "a class: give an instance of it" if isinstance(given, type) else f"a {type(given).__name__}"
            raise UnmurkError(f"the {role} must be a callable, package.module:name or an ONNX file, but is {kind}")
        self.function: Callable[..., Any] = given

    def picture(self, *pictures: Floats, channels: int) -> Floats:
        """The same from and to (C, H, W) arrays, on any thread."""

        def on_device() -> Floats:
            tensors = (torch.from_numpy(picture).to(self.device.place) for picture in pictures)
            return floats(self(*tensors, channels=channels).cpu().numpy())

        return self.device.run(on_device)

    def __call__(self, *pictures: Tensor, channels: int) -> Tensor:
        shape = (1, channels, *pictures[0].shape[1:])
        try:
            with torch.no_grad():
                result = self.function(*(picture[None].clamp(0, 1) for picture in pictures))
        except Exception as error:
            given = (1, *pictures[0].shape)
            raise UnmurkError(f"the {self.role} failed on a tensor of shape {given}: {_line(error)}") from error
        if isinstance(result, list | tuple) and result:
            result = result[-1]  # RAFT returns every refinement, the last being the best
        if isinstance(result, np.ndarray):
            result = torch.from_numpy(result.copy())
        if not isinstance(result, Tensor):
            raise UnmurkError(f"the {self.role} must return a tensor or an array, not a {type(result).__name__}")
        if result.shape not in (shape, shape[1:]):
            raise UnmurkError(f"the {self.role} returned the shape {tuple(result.shape)}, where {shape} is needed")
        result = result.reshape(shape[1:]).to(pictures[0])
        if not result.isfinite().all():
            raise UnmurkError(f"the {self.role} returned values that are not finite")
        return result

    def _load(self, name: str, runtime: Runtime) -> object:
        suffix = "" if ":" in Path(name).name else Path(name).suffix.lower()
        if suffix == ".onnx":
            return self._load_onnx(name, runtime)
        if suffix in _PICKLES:
            raise UnmurkError(f"{name} may hold a pickle, which can run any code: export the {self.role} to ONNX")
        if ":" not in name:
            raise UnmurkError(f"the {self.role} must be package.module:name or an .onnx file, not {name!r}")
        if "" not in sys.path:
            sys.path.append("")  # the current folder, which a command's path lacks; last, so that it hides nothing
        try:
            return pkgutil.resolve_name(name)
        except Exception as error:
            raise UnmurkError(f"cannot import the {self.role} {name}: {_line(error)}") from error

    def _load_onnx(self, path: str, runtime: Runtime) -> Callable[..., Any]:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, on import
        try:
            import onnxruntime  # type: ignore[import-untyped]
        except ImportError as error:
            raise UnmurkError("ONNX models need onnxruntime: pip install onnxruntime") from error
        onnxruntime.disable_telemetry_events()  # for Windows, and where the caller has imported it already
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = runtime.threads, 4
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        wanted = ["CUDAExecutionProvider"] * (self.device.place.type == "cuda") + ["CPUExecutionProvider"]
        providers = [provider for provider in wanted if provider in onnxruntime.get_available_providers()]
        try:
            session = onnxruntime.InferenceSession(path, options, providers)
        except Exception as error:
            raise UnmurkError(f"cannot load the {self.role} {path}: {_line(error)}") from error
        inputs = session.get_inputs()
        shape = inputs[0].shape if inputs else []
        if len(shape) != 4 or (isinstance(shape[1], int) and shape[1] != 3):
            raise UnmurkError(f"the {self.role} {path} takes the shape {shape}, where (1, 3, H, W) is needed")
        if all(isinstance(side, int) for side in shape[2:]):
            self.fixed_size = shape[2], shape[3]
        kind = np.float16 if inputs[0].type == "tensor(float16)" else np.float32
        return lambda *pictures: session.run(
            None,
            {slot.name: picture.cpu().numpy().astype(kind) for slot, picture in zip(inputs, pictures, strict=True)},
        )


class FlowModel:
    """A model that takes two pictures and returns the flow, x then y in pixels, from the first to the second."""

    def __init__(self, given: object, runtime: Runtime) -> None:
        self._model = Model(given, "flow model", runtime)

    def __call__(self, frame: Frame, other: Frame, size: Size) -> Floats:
        """The (2, *size) flow, in pixels of `size`."""
        pictures = (each.rgb(self._size_for(frame.size)) for each in (frame, other))
        return resize_flow(self._model.picture(*pictures, channels=2), size)

    def on_tensors(self, picture: Tensor, other: Tensor) -> Tensor:
        """The same for (3, H, W) pictures, on the device's own thread."""
        size = picture.shape[1], picture.shape[2]
        pair = nn.functional.interpolate(
            torch.stack([picture, other]), self._size_for(size), mode="bilinear", antialias=True
        )
        return torch.from_numpy(resize_flow(self._model(*pair, channels=2).cpu().numpy(), size)).to(picture)

    def _size_for(self, size: Size) -> Size:
        """No more than about 360p, with sides that RAFT accepts: multiples of 8, from 128."""
        height, width = (max(128, round(side / 8) * 8) for side in proxy_size(size, _FLOW_PIXELS))
        return self._model.fixed_size or (height, width)


def _line(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())}"

"""Users' own models: a callable, a `torch.nn.Module`, `package.module:name` or an ONNX file. No pickle is loaded."""

import copy
import pkgutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from unmurk.errors import UnmurkError
from unmurk.runtime import Runtime

_PICKLES = {".pt", ".pth", ".pkl", ".pickle", ".ckpt", ".bin", ".joblib"}


class Model:
    """Takes (1, 3, H, W) float32 R'G'B' tensors in [0, 1], and returns one checked (C, H, W) tensor."""

    def __init__(self, given: object, role: str, runtime: Runtime) -> None:
        self.role = role
        self.fixed_size: tuple[int, int] | None = None  # the only size that it takes, if it says so
        if isinstance(given, str | Path):
            given = self._load(str(given), runtime)
        if isinstance(given, nn.Module):
            given = copy.deepcopy(given).to(runtime.device, torch.float32).eval()
        if isinstance(given, type) or not callable(given):
            kind = "a class: give an instance of it" if isinstance(given, type) else f"a {type(given).__name__}"
            raise UnmurkError(f"the {role} must be a callable, package.module:name or an ONNX file, but is {kind}")
        self.function: Callable[..., Any] = given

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
        try:
            import onnxruntime  # type: ignore[import-untyped]
        except ImportError as error:
            raise UnmurkError("ONNX models need onnxruntime: pip install onnxruntime") from error
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = runtime.threads, 4
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        wanted = ["CUDAExecutionProvider"] * (runtime.device.type == "cuda") + ["CPUExecutionProvider"]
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


def _line(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())}"

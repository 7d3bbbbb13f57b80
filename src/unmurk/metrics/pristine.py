"""The models of pristine pictures that NIQE and IL-NIQE compare with. Their terms keep them out of this package."""

from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pooch
from scipy.io import loadmat

from unmurk.errors import UnmurkError, explaining
from unmurk.metrics.statistics import Floats
from unmurk.runtime import Say


@dataclass(frozen=True)
class Published:
    url: str
    sha256: str
    shapes: tuple[tuple[int, int], ...]


MODELS = {
    "niqe": Published(
        "https://raw.githubusercontent.com/utlive/niqe/d80aead297ff48b0254c39806f3a277b3ecbfc8d/modelparameters.mat",
        "fa2aa4d12dd9595c3fb6bf8b4e1a15c79d5d1469238d0901c88dead195be578d",
        ((1, 36), (36, 36)),
    ),
    "ilniqe": Published(
        "https://raw.githubusercontent.com/IceClear/IL-NIQE/57e9dfa2378a316e7e0eba3a9cfb5e91d1ece491/templateModel.mat",
        "14f4919a630498d732bbf11837d894d45a57f89c9ed84bea98851147290ce93c",
        ((1, 430), (430, 430), (468, 1), (468, 430)),
    ),
}


def load_model(name: str, given: Path | None, say: Say) -> list[Floats]:
    """The arrays that the metric takes after its picture, from the given MATLAB file or else the published one."""
    path = Path(given or _fetched(name, say))
    with explaining("read", path), path.open("rb") as file:
        try:
            stored = loadmat(file)
            parts = [stored["mu_prisparam"], stored["cov_prisparam"]] if name == "niqe" else stored["templateModel"][0]
            arrays: list[Floats] = [np.asarray(part, float) for part in parts]
        except Exception:  # a file of another kind fails in many ways
            arrays = []
    if tuple(array.shape for array in arrays) != MODELS[name].shapes:
        raise UnmurkError(f"{path} is not a model for {name}")
    return arrays


def _fetched(name: str, say: Say) -> str:
    model, folder = MODELS[name], pooch.os_cache("unmurk")
    host = urlsplit(model.url).hostname
    if not (folder / f"{name}.mat").exists():
        say(f"downloading {name}'s model from {host}, once")
    pooch.get_logger().disabled = True
    try:
        return str(pooch.retrieve(model.url, model.sha256, f"{name}.mat", folder))
    except (OSError, ValueError) as error:
        why = "cannot be downloaded" if isinstance(error, OSError) else "has the wrong checksum"
        raise UnmurkError(f"{name}'s model at {host} {why}: give the file with --{name}-model") from error

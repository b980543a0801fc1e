"""Running a PyTorch network with the weights in a `.pt` file."""

import pickle
import re
from collections.abc import Callable
from typing import Any

from droidlab_check.array_type import Array
from droidlab_check.errors import Mistake

_BATCH = 16
_ADVICE = "Save it with lab.save_model, or torch.save(model.state_dict(), name)."


def scores(network: Callable[[], Any], name: str, images: Array) -> Array:
    """What `network()` gives for uint8 images, which have their channels last."""
    import torch

    weights, model = _weights(name), network()
    try:
        model.load_state_dict(_renamed(weights, list(model.state_dict())))
    except RuntimeError as error:
        cause = " ".join(str(error).partition("\n")[2].split())[:300]
        raise Mistake(
            "These weights do not fit the notebook's network. Delete the file, and choose Run all "
            f"to make it again. ({cause})"
        ) from None
    model.eval()
    # NumPy reorders the axes: torch's permute leaves grey images in a layout that `view` refuses.
    pixels = torch.from_numpy(images.transpose(0, 3, 1, 2).copy())
    with torch.no_grad():
        rows: Array = torch.cat([model(batch / 255) for batch in pixels.split(_BATCH)]).numpy()
    return rows


def _weights(name: str) -> dict[str, Any]:
    import torch

    try:
        # With weights_only, nothing that the file names is called.
        saved = torch.load(name, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise Mistake(f"It holds something other than weights, such as code. {_ADVICE}") from None
    except (RuntimeError, EOFError, OSError, LookupError, ValueError):
        raise Mistake(f"It is cut short, or is not a PyTorch file. {_ADVICE}") from None
    if not (isinstance(saved, dict) and all(map(torch.is_tensor, saved.values()))):
        raise Mistake(f"It should hold the network's state_dict() and nothing else. {_ADVICE}")
    return {str(key): value for key, value in saved.items()}


def _renamed(weights: dict[str, Any], names: list[str]) -> dict[str, Any]:
    """DataParallel and torch.compile each add a word to the names of the weights that they wrap."""
    if weights.keys() == set(names):
        return weights
    wanted = {_unwrapped(name): name for name in names}
    return {wanted.get(_unwrapped(name), name): value for name, value in weights.items()}


def _unwrapped(name: str) -> str:
    return re.sub(r"\b(module|_orig_mod)\.", "", name)

"""For checks of PyTorch code. The functions that import PyTorch run in that code's process."""

import math
from typing import Any

import numpy as np

from droidlab_check.array_type import Array
from droidlab_check.errors import Mistake, require_library
from droidlab_check.remote.proxy import Handle, describe
from droidlab_check.remote.tensors import Tensor


def tensor(values: Any, dtype: Any = None, requires_grad: bool = False) -> Any:
    """An array that reaches the code as a tensor. Floats are float32, unless `dtype` is given."""
    require_library("torch")
    array = np.array(values, dtype)
    if dtype is None and array.dtype.kind == "f":
        array = array.astype(np.float32)
    marked = array.view(Tensor)
    marked.requires_grad = requires_grad
    return marked


def same_weights(rng: np.random.Generator, theirs: Any, ours: Any) -> None:
    """Give two `nn.Module`s the same random parameters, so that they should compute the same.

    Parameters are paired by their shape, and then by their order. Their names do not matter.
    """
    if not isinstance(theirs, Handle):
        raise Mistake(f"It returned {describe(theirs)}; it should be an nn.Module.")
    got, right = (model._owner.ask("apply", _shapes, model) for model in (theirs, ours))
    if got != right:
        raise Mistake(
            "Its layers are not the ones asked for.",
            [f"Its parameters have the shapes {got!s:.300}.", f"They should be {right}."],
        )
    weights = [tensor(_drawn(rng, shape)) for shape in right]
    for model in (theirs, ours):
        model._owner.ask("apply", _assign, model, weights)


def _drawn(rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
    """Random parameters, sized so that every layer and every bias affects the network's output."""
    if len(shape) < 2:
        return np.asarray(rng.choice([-1, 1], shape) * rng.uniform(0.25, 0.5, shape))
    return rng.normal(size=shape) / math.sqrt(math.prod(shape[1:]))


def _parameters(model: Any) -> list[Any]:
    import torch

    if not isinstance(model, torch.nn.Module):
        raise Mistake("It should be an nn.Module.")
    if any(map(torch.nn.parameter.is_lazy, model.parameters())):
        raise Mistake("A lazy layer has no size until it is used. Give each layer its input size.")
    return sorted(model.parameters(), key=lambda parameter: tuple(parameter.shape))


def _shapes(model: Any) -> list[tuple[int, ...]]:
    return [tuple(parameter.shape) for parameter in _parameters(model)]


def _assign(model: Any, weights: list[Any]) -> None:
    for parameter, weight in zip(_parameters(model), weights, strict=True):
        parameter.data.copy_(weight)

"""For checks of PyTorch code. The functions that import PyTorch run in that code's process."""

import copy
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from droidlab_check.array_type import Array
from droidlab_check.errors import CannotCheckHere, Mistake, Raised, require_library
from droidlab_check.remote.proxy import Handle, describe
from droidlab_check.remote.tensors import Tensor, is_torch_tensor

Shape = tuple[int, ...]
Roles = Callable[[list[int]], Array]
"""Runs a network with the weights of these numbers, and sums up each parameter's gradient."""

_MAX_TRIALS = 6
"""Runs of each network, to pair their parameters."""
_MEASURES = 6
"""How many numbers sum up a parameter's gradient."""


def tensor(values: Any, dtype: Any = None, requires_grad: bool = False) -> Any:
    """An array that reaches the code as a tensor. Floats are float32, unless `dtype` is given."""
    require_library("torch")
    array = np.array(values, dtype)
    if dtype is None and array.dtype.kind == "f":
        array = array.astype(np.float32)
    marked = array.view(Tensor)
    marked.requires_grad = requires_grad
    return marked


def same_weights(rng: np.random.Generator, theirs: Any, ours: Any, *inputs: Any) -> None:
    """Give two `nn.Module`s the same random parameters, so that they should compute the same.

    Parameters are paired by their shape, and then by what they do to `inputs`, which by default
    are those of the check's next call of `theirs`. Names and order of declaration do not matter.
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
    if len(set(right)) == len(right):
        return
    vars(theirs)["_before_call"] = partial(_pair_by_use, theirs, ours, right, weights)
    if inputs:
        vars(theirs).pop("_before_call")(*inputs)


def _pair_by_use(
    theirs: Handle,
    ours: Handle,
    shapes: list[Shape],
    weights: list[Any],
    /,
    *inputs: Any,
    **keywords: Any,
) -> None:
    """Move their parameters' values to where the solution uses them, if that is elsewhere."""
    if any(isinstance(value, Handle) for value in (*inputs, *keywords.values())):
        return  # An object in one process cannot be given to the other.

    def roles(model: Handle, sources: list[int]) -> Array:
        given = [weights[source] for source in sources]
        return np.asarray(model._owner.ask("apply", _roles, model, given, inputs, keywords))

    try:
        places = _paired(partial(roles, theirs), partial(roles, ours), shapes)
    except (Raised, CannotCheckHere):
        return  # The order of declaration stands. The check's own call reports any error.
    if places:
        theirs._owner.ask("apply", _rearrange, theirs, places)


def _paired(their_roles: Roles, our_roles: Roles, shapes: list[Shape]) -> list[int]:
    """The solution's parameter for each of theirs, or none if the networks differ.

    While all parameters of one shape are equal, it does not matter how they are paired, so a right
    network computes what the solution does. The gradient of each then shows which one it is.
    """
    sources = [shapes.index(shape) for shape in shapes]
    places = list(range(len(shapes)))
    for _ in range(_MAX_TRIALS):
        right, their_sources = our_roles(sources), [sources[place] for place in places]
        got, places = their_roles(their_sources), []
        for role, source in zip(got, their_sources, strict=True):
            if not (free := [n for n in _fits(role, source, right, sources) if n not in places]):
                return []
            places.append(free[0])
        tied = [
            n for n, role in enumerate(right) if len(_fits(role, sources[n], right, sources)) > 1
        ]
        if not tied:
            break
        # Twin branches have equal gradients. Once one parameter differs, its branch can be told.
        sources = [source if n in tied[:-1] else n for n, source in enumerate(sources)]
    return places


def _fits(role: Array, source: int, roles: Array, sources: list[int]) -> list[int]:
    """The parameters that were given the same weights, and got the same gradient."""
    limits = 1e-3 * np.abs(roles).max(axis=1) + 1e-7 * np.abs(roles).max()
    is_near = np.abs(roles - role).max(axis=1) <= limits
    return [n for n, other in enumerate(sources) if other == source and is_near[n]]


def _drawn(rng: np.random.Generator, shape: Shape) -> Array:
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


def _shapes(model: Any) -> list[Shape]:
    return [tuple(parameter.shape) for parameter in _parameters(model)]


def _assign(model: Any, weights: list[Any]) -> None:
    for parameter, weight in zip(_parameters(model), weights, strict=True):
        parameter.data.copy_(weight)


def _rearrange(model: Any, places: list[int]) -> None:
    values = [parameter.detach().clone() for parameter in _parameters(model)]
    _assign(model, [values[place] for place in places])


def _roles(model: Any, weights: list[Any], inputs: Any, keywords: dict[str, Any]) -> Array:
    """A row of numbers for each parameter, from its gradient in a copy that has these weights."""
    import torch

    twin = copy.deepcopy(model).eval().requires_grad_()
    _assign(twin, weights)
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.manual_seed(0)
        outputs = torch.cat([part.flatten() for part in _tensors(twin(*inputs, **keywords))])
    total = _measured(outputs)[0]
    gradients = torch.autograd.grad(total, _parameters(twin), materialize_grads=True)
    return np.array([_measured(gradient).tolist() for gradient in gradients])


def _tensors(output: Any) -> list[Any]:
    if isinstance(output, dict):
        output = [output[key] for key in sorted(output)]
    if isinstance(output, list | tuple):
        return [part for item in output for part in _tensors(item)]
    return [output] if is_torch_tensor(output) else []


def _measured(values: Any) -> Any:
    """A few sums of the values, with random weights that are the same in every process."""
    import torch

    rng = np.random.default_rng(0)
    draws = (rng.standard_normal(values.numel(), np.float32) for _ in range(_MEASURES))
    return torch.stack([values.flatten().float() @ torch.from_numpy(draw) for draw in draws])

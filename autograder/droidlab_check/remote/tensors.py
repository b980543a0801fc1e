"""PyTorch's tensors as a check holds them, so that the judge need not import PyTorch."""

import operator
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from droidlab_check.array_type import Array
from droidlab_check.errors import Mistake
from droidlab_check.remote.proxy import Handle

Recipe = tuple[Callable[..., Any], tuple[Array, bool]]


class Tensor(Array):
    """An array to the check, and a tensor to the code that it is passed to."""

    original: Handle | None = None
    """The tensor that this array copies. Passed back to the same code, it is that tensor again."""
    requires_grad = False

    def recipe(self) -> Recipe:
        """A function and its arguments, which make it where the code runs."""
        return _to_torch, (np.asarray(self), self.requires_grad)


class ReturnedTensor(Tensor):
    """The values that a tensor had when the code returned it."""

    original: Handle

    @property
    def grad(self) -> Any:
        if (gradient := self.original.grad) is None:
            raise Mistake("No gradient reached a tensor that should have one.")
        return gradient

    def backward(self) -> None:
        self.original._apply(operator.methodcaller("backward"), self.original)

    def recipe(self) -> Recipe:
        """A student may answer in PyTorch where the solution is written for arrays."""
        return _to_torch_if_in_use, (np.asarray(self), self.requires_grad)


def is_torch_tensor(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def _to_torch(array: Array, requires_grad: bool) -> Any:
    import torch

    return torch.from_numpy(array.copy()).requires_grad_(requires_grad)


def _to_torch_if_in_use(array: Array, requires_grad: bool) -> Any:
    return _to_torch(array, requires_grad) if "torch" in sys.modules else array.copy()

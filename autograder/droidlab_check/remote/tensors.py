"""PyTorch's tensors as a check holds them, so that the judge need not import PyTorch."""

import operator
import sys
from typing import Any

import numpy as np

from droidlab_check.errors import Mistake
from droidlab_check.remote.proxy import Handle


class Tensor(np.ndarray):
    """An array to the check, and a tensor to the code that it is passed to.

    One that the code returned is that very tensor again when it is passed back.
    """

    original: Handle | None = None
    requires_grad = False

    @property
    def grad(self) -> Any:
        if (gradient := self._returned().grad) is None:
            raise Mistake("No gradient reached a tensor that should have one.")
        return gradient

    def backward(self) -> None:
        original = self._returned()
        original._owner.ask("apply", operator.methodcaller("backward"), original)

    def _returned(self) -> Handle:
        if self.original is None:
            raise TypeError("only a tensor that came from `student` or `solution` has a gradient")
        return self.original

    def __deepcopy__(self, memo: Any) -> Any:
        """Code in this same process gets a real tensor."""
        if "objects" not in memo:
            return super().__deepcopy__(memo)
        if self.original is not None and self.original._owner is memo["owner"]:
            return memo["objects"](self.original)
        return to_torch(np.asarray(self), self.requires_grad)


def as_tensor(array: np.ndarray, requires_grad: bool, original: Handle | None = None) -> Tensor:
    tensor = array.view(Tensor)
    tensor.requires_grad, tensor.original = requires_grad, original
    return tensor


def to_torch(array: np.ndarray, requires_grad: bool) -> Any:
    import torch

    return torch.from_numpy(array.copy()).requires_grad_(requires_grad)


def is_torch_tensor(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))

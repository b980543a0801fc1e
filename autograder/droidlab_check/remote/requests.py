"""The judge's requests, as pickles. They go only to the code's side, and never come from it."""

import pickle
import sys
from typing import IO, Any

import cloudpickle

from droidlab_check.questions import PACKAGE
from droidlab_check.remote.proxy import Handle, Owner
from droidlab_check.remote.tensors import Tensor


class RequestPickler(cloudpickle.Pickler):  # type: ignore[misc]  # cloudpickle has no annotations.
    """A handle that belongs to `owner` goes as its number, and arrives as the object itself."""

    def __init__(self, file: Any, owner: Owner) -> None:
        super().__init__(file, protocol=5)
        self._owner = owner

    def reducer_override(self, value: Any) -> Any:
        held = value.original if isinstance(value, Tensor) else value
        if isinstance(held, Handle) and held._owner is self._owner:
            return _kept_object, (held._number,)
        return value.recipe() if isinstance(value, Tensor) else super().reducer_override(value)


class RequestUnpickler(pickle.Unpickler):
    def __init__(self, file: IO[bytes], objects: list[Any]) -> None:
        super().__init__(file)
        self._objects = objects

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        return self._objects.__getitem__ if found is _kept_object else found


def _kept_object(number: int) -> Any:
    """A name for the unpickler to replace. `persistent_id` would cost a call for every value."""


def send_helpers_by_value() -> None:
    """A child cannot import an author's helper, so it is sent whole, with only what it uses."""
    for name in [name for name in sys.modules if name.startswith(PACKAGE) and "." not in name]:
        cloudpickle.register_pickle_by_value(sys.modules[name])

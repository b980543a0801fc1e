"""`isinstance` and `issubclass` for an author's modules, where a handle stands for an object.

Python's own would describe the handle. The engine keeps those, since it must not take an object's
word for what it is.
"""

from collections.abc import Callable
from typing import Any, cast

from droidlab_check.remote.code import Code
from droidlab_check.remote.proxy import Handle


def is_instance(value: Any, kinds: Any) -> bool:
    return _asked(isinstance, value, kinds)


def is_subclass(value: Any, kinds: Any) -> bool:
    return _asked(issubclass, value, kinds)


def _asked(question: Callable[[Any, Any], bool], value: Any, kinds: Any) -> bool:
    for part in (value, *(kinds if isinstance(kinds, tuple) else [kinds])):
        if isinstance(part, Handle):
            # The link is asked directly, so that True is not taken for what the answer returned.
            return cast(Code, part._owner).link.ask("apply", question, value, kinds) is True
    return question(value, kinds)

"""A guard for keys and labels that come from a student's process."""

import collections
from collections.abc import Iterable
from typing import Any

_MAX_SHARING_A_HASH = 50


def refuse_shared_hashes(keys: Iterable[Any]) -> None:
    """Keys chosen to collide would make building a dict take hours."""
    if max(collections.Counter(map(hash, keys)).values(), default=0) > _MAX_SHARING_A_HASH:
        raise ValueError("too many keys share a hash")

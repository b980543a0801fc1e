"""Matching class names however they were typed."""

import re
from collections.abc import Mapping
from pathlib import PurePosixPath

from droidlab_kit.errors import UserError


class Labels:
    """Maps the names that sets give a class, in any letter case or spacing, to one label."""

    def __init__(self, label_by_name: Mapping[str, str]) -> None:
        self._names = list(label_by_name)
        self._labels = {_bare(name): label for name, label in label_by_name.items()}

    def __contains__(self, name: str) -> bool:
        return _bare(name) in self._labels

    def of(self, name: str, found_in: PurePosixPath) -> str:
        if name not in self:
            raise UserError(
                f"{found_in} has the unknown label {name!r}. Use one of: {', '.join(self._names)}."
            )
        return self._labels[_bare(name)]


def _bare(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.casefold())

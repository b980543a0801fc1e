"""In the child: variables that are made only when something reads them.

They live in a replacement for `__builtins__`, which Python searches when a global is missing.
"""

import builtins
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any

from droidlab_check.remote.host import refill


class Waiting(dict[str, Any]):
    """Takes the place of a notebook's `__builtins__`."""

    def __init__(self, notebook: dict[str, Any]) -> None:
        super().__init__(vars(builtins))
        self._notebook = notebook
        self.makers: dict[str, Callable[[], Any]] = {}
        """By name, a function that makes the variable, or raises KeyError if it fails to."""
        self.is_making = False
        notebook["__builtins__"] = self

    def __missing__(self, name: str) -> Any:
        return self.makers[name]() if name in self.makers else vars(builtins)[name]

    def add(self, name: str, make: Callable[[], Any]) -> None:
        self._notebook.pop(name, None)
        self.makers[name] = make

    def put_off(self, run: Callable[[], None], names: Iterable[str]) -> None:
        """`run` sets these names. It will see the notebook's variables as they are now."""
        makers = dict(self.makers)
        made = cache(partial(self._run_as_of, run, dict(self._notebook), makers))

        def value(name: str) -> Any:
            return made()[name] if name in made() else makers[name]()

        for name in names:
            self.add(name, partial(value, name))

    def _run_as_of(
        self, run: Callable[[], None], variables: dict[str, Any], makers: dict[str, Any]
    ) -> dict[str, Any]:
        now = dict(self._notebook), dict(self.makers), self.is_making
        refill(self._notebook, variables)
        refill(self.makers, makers)
        self.is_making = True
        try:
            run()
            return dict(self._notebook)
        finally:
            refill(self._notebook, now[0])
            refill(self.makers, now[1])
            self.is_making = now[2]

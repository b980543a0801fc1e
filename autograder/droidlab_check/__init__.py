"""The API that an assignment's `checks.py` and `samples.py` are written with; see `api.py`."""

import importlib.util
import pkgutil
from typing import TYPE_CHECKING

# In a clone, the course's modules of this package lie under solutions/.
__path__ = pkgutil.extend_path(__path__, __name__)

if TYPE_CHECKING:
    from droidlab_check.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        # The API is loaded on first use, so a command that needs only `errors` skips NumPy.
        is_special = name.startswith("__") and name != "__all__"
        if is_special or importlib.util.find_spec(f"{__name__}.{name}"):
            raise AttributeError(name)
        return getattr(importlib.import_module(f"{__name__}.api"), name)

"""Stand-ins for what a notebook has and a child lacks, so that showing or saving costs nothing."""

import sys
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np


def _nothing(*_: Any, **__: Any) -> bool:
    return True


class _Quiet(SimpleNamespace):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return _nothing


def install() -> dict[str, Any]:
    """Silence whatever needs a screen or a browser, and return the notebook's own globals."""
    modules: dict[str, Any] = sys.modules
    modules["google.colab.patches"] = modules["IPython.display"] = _Quiet()
    for module, functions in {
        "cv2": ("imshow", "waitKey", "destroyAllWindows"),
        "keras.utils": ("plot_model",),
        "keras._tf_keras.keras.utils": ("plot_model",),
    }.items():
        for function in functions if module in modules else ():
            setattr(modules[module], function, _nothing)
    lab = _Quiet(load=partial(np.load, allow_pickle=True), sample=False)
    return {"display": print, "lab": lab}

import importlib
import shutil
import sys
from pathlib import Path

import pytest


@pytest.fixture
def browser(monkeypatch):
    """Makes this process look like Colab, and gives the person's side of it."""
    if not shutil.which("chromium"):
        pytest.skip("chromium is not installed")
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "stand_ins")
    front_end = importlib.import_module("google.colab.output").front_end
    yield front_end
    front_end.stop()
    del sys.modules["google"].colab
    for name in [name for name in sys.modules if name.startswith("google.colab")]:
        del sys.modules[name]

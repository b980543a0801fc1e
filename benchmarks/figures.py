"""The one table that `make bench` ends with. Each benchmark reports its headline figures to it."""

import json
import os
from pathlib import Path

FILE = "DROIDLAB_FIGURES"
"""The environment variable that names where figures are collected."""


def report(what: str, measured: str, target: str = "") -> None:
    print(f"{what}: {measured}" + (f" (target: {target})" if target else ""), flush=True)
    if FILE in os.environ:
        with Path(os.environ[FILE]).open("a", encoding="utf-8") as collected:
            print(json.dumps([what, measured, target]), file=collected)

"""What `Lab` does as it starts: take a newer handout, and get the libraries ready."""

import contextlib
import importlib.metadata
import os
import re
import subprocess
import sys
from pathlib import Path

from droidlab_check.errors import UserError
from droidlab_kit import unpacking

# A model that a newer version of these saved may not load in the grader's.
_SAVE_MODELS = ("keras", "keras-hub")
_PIP_SECONDS = 180


def prepare() -> None:
    # Students still hold notebooks from 0.2, whose first cell does not look for a newer handout.
    if unpacking.update("*.files"):
        raise UserError("The handout has been updated. Run this cell again.")
    file = Path("requirements.txt")
    text = file.read_text(encoding="utf-8", errors="replace") if file.exists() else ""
    wanted = dict(re.findall(r"(?m)^(\w[\w.-]*)==([\w.]+)$", text))
    if "keras" in wanted:
        _match_versions({name: wanted[name] for name in _SAVE_MODELS if name in wanted})
    if any(name.startswith("tensorflow") for name in wanted):
        _load_tensorflow_quietly()
    if in_colab() and (missing := {n: v for n, v in wanted.items() if not _installed(n)}):
        print(f"Colab lacks a library of this assignment. Run: %pip install {_pins(missing)}")


def _match_versions(wanted: dict[str, str]) -> None:
    """Installs only in Colab: what is on a student's own computer is theirs to change."""
    others = {name: version for name, version in wanted.items() if _installed(name) != version}
    if others and not (in_colab() and _install(others)):
        here = ", ".join(f"{name} {_installed(name) or 'missing'}" for name in others)
        print(
            f"The grader may not be able to read a model that you save here ({here}). "
            f"Before you train, run `%pip install {_pins(others)}` in a new cell, and restart."
        )
        return
    for name, version in wanted.items():
        loaded = getattr(sys.modules.get(name.replace("-", "_")), "__version__", version)
        if loaded != version:
            print(
                f"{name} {loaded} was imported before this cell, and the grader has {version}. "
                "Restart (in Colab, Runtime → Restart session), and run this cell first."
            )


def _load_tensorflow_quietly() -> None:
    """It writes its first log lines straight to the standard error file, whatever its settings."""
    standard_error = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere, contextlib.suppress(ImportError):
            os.dup2(nowhere.fileno(), 2)
            importlib.import_module("tensorflow")
    finally:
        os.dup2(standard_error, 2)
        os.close(standard_error)


def _install(versions: dict[str, str]) -> bool:
    print(f"Installing {_pins(versions)}, as the grader has.")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", *_pins(versions).split()]
    try:
        done = subprocess.run(pip, capture_output=True, text=True, timeout=_PIP_SECONDS)
    except subprocess.TimeoutExpired:
        print(f"pip did not finish in {_PIP_SECONDS} seconds.")
        return False
    if done.returncode:
        print(f"pip failed: {done.stderr.strip()[-300:]}")
    importlib.invalidate_caches()
    return done.returncode == 0


def _installed(name: str) -> str | None:
    return next((found.version for found in importlib.metadata.distributions(name=name)), None)


def _pins(versions: dict[str, str]) -> str:
    return " ".join(f"{name}=={version}" for name, version in versions.items())


def in_colab() -> bool:
    return "google.colab" in sys.modules

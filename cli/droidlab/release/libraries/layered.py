"""This Python with a few more libraries: a small environment that falls back on this one.

It is a real environment, so kernels, judges and confined children all find what it holds.
"""

import hashlib
import importlib.metadata
import os
import sys
import sysconfig
import venv
from collections.abc import Iterable, Mapping
from pathlib import Path

from filelock import FileLock
from packaging.requirements import Requirement
from platformdirs import user_cache_path

from droidlab.release.libraries import locking
from droidlab.release.libraries.locking import library_name
from droidlab_autograder.process import IS_LINUX

NOT_ADDED = frozenset(locking.PYTORCH_NEEDS if IS_LINUX else ())
"""On Linux, PyPI's builds of these need gigabytes of CUDA."""


def python_with(libraries: Iterable[str], container_requirements: str) -> Path | None:
    """A Python that has the container's packages, if this one lacks any of these `libraries`.

    None if there is nothing to add, or if it cannot be added.
    """
    if not (asked := set(libraries) - NOT_ADDED):
        return None
    installed = _installed()
    absent = {
        name: version
        for name, version in locking.versions_in(container_requirements).items()
        if name not in installed and name not in NOT_ADDED
    }
    missing = " ".join(sorted(asked & absent.keys()))
    if not missing:
        return None
    key = hashlib.sha256(repr([sys.prefix, sys.version, installed, absent]).encode()).hexdigest()
    folder = _home() / key[:12]
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        if not (folder / "ready").exists():
            print(f"Installing {missing} in {folder}, once.", file=sys.stderr)
            try:
                _build(folder, absent, installed)
            except locking.Unavailable as error:
                print(f"{missing} cannot be added to this Python.\n{error}", file=sys.stderr)
                return None
            (folder / "ready").touch()
    return _python_in(folder)


def _installed() -> dict[str, str]:
    # Reversed, so that of two copies the one that is imported wins.
    packages = reversed([package.metadata for package in importlib.metadata.distributions()])
    versions = {library_name(each["Name"]): each["Version"] for each in packages if "Name" in each}
    return dict(sorted(versions.items()))


def _home() -> Path:
    """Under root, children run as another user, who can read this Python but not root's cache."""
    parent = Path(sys.prefix) if os.access(sys.prefix, os.W_OK) else user_cache_path("droidlab")
    return parent / "added-libraries"


def _build(folder: Path, absent: Mapping[str, str], installed: Mapping[str, str]) -> None:
    # The container's version may need a newer Python than this.
    wanted = [f"{name}<={version}" for name, version in absent.items()]
    preferred = "\n".join(f"{name}=={version}" for name, version in {**absent, **installed}.items())
    constraints = map(str, own_requirements())
    pins = locking.compile_pins(wanted, constraints, preferred, ["--python", sys.executable])
    new = [
        f"{name}=={version}"
        for name, version in locking.versions_in(pins).items()
        if installed.get(name) != version and name not in NOT_ADDED
    ]
    venv.create(folder, symlinks=os.name != "nt")
    # A confined child cannot save bytecode, so each would compile the libraries again.
    options = ["--no-deps", "--compile-bytecode", "--python", str(_python_in(folder))]
    locking.uv_pip(folder, "install", *options, *new)
    ours = [entry for entry in sys.path if entry.endswith("-packages")]
    lines = [f"import site; site.addsitedir({entry!a})\n" for entry in ours]
    (_path_in(folder, "purelib") / "droidlab.pth").write_text("".join(lines))


def own_requirements() -> list[Requirement]:
    """What droidlab itself needs, on any system."""
    declared = map(Requirement, importlib.metadata.requires("droidlab") or [])
    return [needed for needed in declared if not needed.marker]


def _python_in(folder: Path) -> Path:
    return _path_in(folder, "scripts") / ("python.exe" if os.name == "nt" else "python")


def _path_in(folder: Path, name: str) -> Path:
    return Path(sysconfig.get_path(name, "venv", {"base": str(folder)}))

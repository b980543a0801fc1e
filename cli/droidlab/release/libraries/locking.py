"""Choosing versions for the grader's container, with uv. `make lock` runs this module.

libraries.lock holds the outcome for Colab's libraries, so that most releases need no network.
"""

import importlib.metadata
import json
import re
import subprocess
import tempfile
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.utils import canonicalize_name
from uv import find_uv_bin

from droidlab_check import atomic
from droidlab_check.errors import UserError

LOCK = Path(__file__).with_name("libraries.lock")
ENGINE = ("cloudpickle", "ipython", "numpy", "pyseccomp")
CUDA = re.compile(r"^nvidia-|cuda|^triton$|^tensorrt")
# The container gets these from conda-forge. uv is told what those builds need, so that it never
# fetches PyPI's.
PYTORCH_NEEDS = {
    "torch": [
        "filelock",
        "fsspec",
        "jinja2",
        "networkx",
        "setuptools",
        "sympy",
        "typing-extensions",
    ],
    "torchvision": ["numpy", "pillow", "torch"],
}
_PYTORCH_IMPORTS = {"torch": ["functorch", "torch", "torchgen"], "torchvision": ["torchvision"]}
# Large, and of use only to a browser, an editor, a compiler or a GPU.
_LEFT_OUT = [
    *("debugpy", "jedi", "jupyterlab-widgets", "libclang", "widgetsnbextension"),
    *("nvidia-nccl-cu12", "nvidia-nccl-cu13"),
]
_SAME_LIBRARY = {
    "opencv-python": "opencv-python-headless",
    "pytorch": "torch",
    "tensorflow-cpu": "tensorflow",
}
_CONTAINER = ["--python-version", "3.13", "--python-platform", "linux"]


class Unavailable(UserError):
    """uv could not find or install a library. The message is uv's."""


@dataclass(frozen=True)
class Package:
    version: str
    needs: list[str]
    imports: list[str]
    as_in_colab: bool = False


def library_name(written: str) -> str:
    """One name for a library, however it is spelt and whichever build is named."""
    name = canonicalize_name(written)
    return _SAME_LIBRARY.get(name, name)


def container_pin(name: str, version: str) -> str:
    return f"{'tensorflow-cpu' if name == 'tensorflow' else name}=={version}"


def locked(file: Path = LOCK) -> dict[str, Package]:
    return {name: Package(**fields) for name, fields in tomllib.loads(file.read_text()).items()}


def write(file: Path, packages: Mapping[str, Package], heading: str = "") -> None:
    lines = [f"# {heading}"] if heading else []
    for name, package in packages.items():
        values = ", ".join(f"{key} = {json.dumps(value)}" for key, value in vars(package).items())
        lines.append(f"{name} = {{ {values} }}")
    atomic.write(file, "\n".join(lines) + "\n")


def resolve(
    requirements: Iterable[str],
    constraints: Iterable[str],
    preferred: str,
    known: Mapping[str, Package],
) -> dict[str, Package]:
    """The `requirements` and all that they need, at the `preferred` pins where those will do.

    A package that is not `known` at that version is downloaded, to learn its import names.
    """
    pins = compile_pins(requirements, constraints, preferred, _CONTAINER)
    versions = versions_in(pins)
    users = {
        library_name(name): [*map(library_name, via.split(", "))]
        for name, via in re.findall(r"(?m)^(\S+)==\S+ *# via (.*)", pins)
    }
    imports = _PYTORCH_IMPORTS | {
        name: package.imports
        for name, package in known.items()
        if package.version == versions.get(name)
    }
    imports |= _import_names({n: v for n, v in versions.items() if n not in imports})
    if "keras" in versions:  # It declares no backend, and cannot be imported without one.
        users.setdefault("tensorflow", []).append("keras")
    return {
        name: Package(version, sorted(n for n in users if name in users[n]), imports[name])
        for name, version in versions.items()
    }


def compile_pins(
    requirements: Iterable[str], constraints: Iterable[str], preferred: str, target: list[str]
) -> str:
    """Lines like `six==1.17.0  # via astunparse, google-pasta`, for the Python of `target`."""
    settings = "".join(
        f'[[dependency-metadata]]\nname = "{name}"\nrequires-dist = {json.dumps(needs)}\n'
        for name, needs in PYTORCH_NEEDS.items()
    )
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "uv.toml").write_text(settings)
        (folder / "pins").write_text(preferred)
        lists = {"wanted": requirements, "constraints": constraints, "left-out": _LEFT_OUT}
        for name, lines in lists.items():
            (folder / name).write_text("\n".join(lines))
        files = ["wanted", "--constraints", "constraints", "--excludes", "left-out", "-o", "pins"]
        uv_pip(folder, "compile", "--no-header", "--annotation-style", "line", *files, *target)
        return "\n".join(
            line
            for line in (folder / "pins").read_text().splitlines()
            if not CUDA.search(line.partition("==")[0])
        )


def versions_in(pins: str) -> dict[str, str]:
    rows = re.findall(r"(?m)^(\S+)==(\S+)", pins)
    return {library_name(name): version for name, version in rows}


def _import_names(versions: dict[str, str]) -> dict[str, list[str]]:
    if not versions:
        return {}
    pins = [container_pin(name, version) for name, version in versions.items()]
    found = {}
    with tempfile.TemporaryDirectory() as scratch:
        uv_pip(Path(scratch), "install", "--no-deps", "--target", scratch, *pins, *_CONTAINER)
        for package in importlib.metadata.distributions(path=[scratch]):
            modules = (file for file in package.files or [] if file.suffix in (".py", ".so"))
            names = {file.parts[0].removesuffix(".py") for file in modules}
            names = {re.sub(r"(\.[\w-]+)?\.so$", "", name) for name in names} - {"bin"}
            found[library_name(package.name)] = sorted(filter(str.isidentifier, names))
    return found


def uv_pip(folder: Path, *arguments: str) -> None:
    command = [find_uv_bin(), "pip", *arguments, "--quiet"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise Unavailable(done.stderr.strip())


def colab_pins(project: Path) -> dict[str, str]:
    settings = tomllib.loads((project / "solutions" / "pyproject.toml").read_text())
    lines = settings["project"]["dependencies"] + settings["dependency-groups"]["container"]
    return dict(re.findall(r"(?m)^([\w-]+)==(\S+)$", "\n".join(lines)))


def write_lock(project: Path) -> None:
    colab = colab_pins(project)
    wanted = [*ENGINE, *(f"{name}=={version}" for name, version in colab.items())]
    packages = resolve(wanted, [], (project / "requirements.txt").read_text(), {})
    marked = {name: replace(each, as_in_colab=name in colab) for name, each in packages.items()}
    write(LOCK, marked, "Written by `make lock`, from the versions in solutions/pyproject.toml.")


if __name__ == "__main__":
    write_lock(Path.cwd())

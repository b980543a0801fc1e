"""An assignment's libraries, from its requirements.txt: for its container and for its handout."""

import codecs
import hashlib
import re
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from platformdirs import user_cache_path

from droidlab.release.libraries import locking
from droidlab.release.libraries.locking import CUDA, ENGINE, Package, library_name
from droidlab_check.errors import UserError

DEFAULT = ("matplotlib", "numpy", "pandas", "scipy")
"""Every assignment gets these, whatever else it lists."""
_DAY = 24 * 60 * 60
_FIXED = ("ipython", *locking.PYTORCH_NEEDS)
_KIT = ("cloudpickle", "numpy", "requests")
# Colab's versions of these are too old for a student's own JupyterLab.
_JUPYTER = {"ipykernel", "ipython", "ipywidgets", "jupyterlab"}
_CONTAINER = {
    "os_name": "posix",
    "platform_machine": "x86_64",
    "platform_system": "Linux",
    "python_full_version": "3.13.0",
    "python_version": "3.13",
    "sys_platform": "linux",
}
_GONE_FROM_PYTHON_3_13 = {
    *("aifc", "asynchat", "asyncore", "audioop", "cgi", "cgitb", "chunk", "crypt", "distutils"),
    *("imghdr", "imp", "lib2to3", "mailcap", "msilib", "nis", "nntplib", "ossaudiodev", "pipes"),
    *("smtpd", "sndhdr", "spwd", "sunau", "telnetlib", "uu", "xdrlib"),
}
_PYTORCH_NOTE = (
    "# On Linux, pip's PyTorch brings gigabytes of CUDA. If you have no GPU, first install\n"
    "# the CPU build of the version below, as PyTorch's own site explains.\n"
)


@dataclass(frozen=True)
class Libraries:
    container_requirements: str
    """The requirements.txt that goes beside setup.sh: every package, pinned."""
    handout_requirements: str
    """The requirements.txt for a student's own computer, on Python 3.11 to 3.13."""
    imports: frozenset[str]
    """The top-level names that can be imported in the container, Python's own among them."""
    versions: dict[str, str]
    """The version of each default library, and of each that the assignment asks for."""
    for_students: dict[str, list[str]]
    """The libraries that students need, with the names that they are imported by."""


def libraries_of(folder: Path) -> Libraries:
    """Needs the network only for a library, or a version, that libraries.lock lacks."""
    file = folder / "requirements.txt"
    lines = list(_read(file)) if file.exists() else []
    listed = {requirement.name for requirement, _ in lines}
    lines += [(Requirement(name), False) for name in DEFAULT if name not in listed]
    try:
        packages = _packages([requirement for requirement, _ in lines])
    except locking.Unavailable as error:
        raise UserError(
            f"{file}: These libraries cannot be had for the grader (Python 3.13 on Linux). "
            f"Check their names and versions, and the network.\n{error}"
        ) from None
    except UserError as error:
        raise UserError(f"{file}: {error}") from None
    direct = {requirement.name for requirement, _ in lines} & packages.keys()
    for_students = {requirement.name for requirement, grader_only in lines if not grader_only}
    handed_out = _with_colabs(for_students & direct, packages)
    installed = {name: packages[name] for name in _with_needs([*ENGINE, *direct], packages)}
    return Libraries(
        "".join(f"{locking.container_pin(n, p.version)}\n" for n, p in installed.items()),
        _handout_requirements(handed_out, packages),
        (sys.stdlib_module_names - _GONE_FROM_PYTHON_3_13).union(
            *(package.imports for package in installed.values())
        ),
        {name: packages[name].version for name in sorted(direct)},
        {name: packages[name].imports for name in sorted(handed_out)},
    )


def _read(file: Path, parents: tuple[Path, ...] = ()) -> Iterator[tuple[Requirement, bool]]:
    """Each requirement that applies to the container, and whether it is for the grader only."""
    data = file.read_bytes()
    # PowerShell saves `pip freeze > requirements.txt` as UTF-16.
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")
    for number, whole in enumerate(text.splitlines(), 1):
        line, _, comment = (part.strip() for part in whole.partition("#"))
        place = f"{file}, line {number}"
        if included := re.fullmatch(r"(?:-r|--requirement)[ =]*(.+)", line):
            other = (file.parent / included[1]).resolve()
            if not other.is_file() or other in parents:
                raise UserError(f"{place}: {included[1]} is missing, or includes itself.")
            yield from _read(other, (*parents, other))
        elif line and (requirement := _requirement(line, place)):
            yield requirement, comment.lower().split()[:2] == ["grader", "only"]


def _requirement(line: str, place: str) -> Requirement | None:
    problem = UserError(
        f"{place}: cannot use `{line[:100]}`. Write one library from PyPI on each line, like "
        "`seaborn` or `xgboost==3.1.2`, with no option, path or address."
    )
    try:
        requirement = Requirement(line)
    except InvalidRequirement:
        raise problem from None
    if requirement.url:
        raise problem
    applies = requirement.marker is None or requirement.marker.evaluate(_CONTAINER)
    requirement.name, requirement.marker = library_name(requirement.name), None
    requirement.extras = {extra for extra in requirement.extras if not CUDA.search(extra)}
    return requirement if applies and not CUDA.search(requirement.name) else None


def _packages(requirements: list[Requirement]) -> dict[str, Package]:
    locked = locking.locked()
    others = [
        wanted
        for wanted in requirements
        if wanted.extras
        or wanted.name not in locked
        or locked[wanted.name].version not in wanted.specifier
    ]
    if not others:
        return locked
    for wanted in others:
        _refuse_if_unusable(wanted, locked)
    pins = {name: f"{name}=={package.version}" for name, package in locked.items()}
    colab = {name for name, package in locked.items() if package.as_in_colab}
    changed = {wanted.name for wanted in others if wanted.specifier}
    constraints = [pins[name] for name in colab - changed]
    lines = [*ENGINE, *map(str, requirements)]
    return locked | _resolve_daily(lines, sorted(constraints), "\n".join(pins.values()), locked)


def _resolve_daily(
    lines: list[str], constraints: list[str], preferred: str, locked: Mapping[str, Package]
) -> dict[str, Package]:
    """Resolving takes seconds, and each process of a command needs the same outcome."""
    key = hashlib.sha256(repr([lines, constraints, locked]).encode()).hexdigest()[:12]
    kept = user_cache_path("droidlab", ensure_exists=True) / f"libraries-{key}.lock"
    if not kept.exists() or time.time() - kept.stat().st_mtime > _DAY:
        locking.write(kept, locking.resolve(lines, constraints, preferred, locked))
    return locking.locked(kept)


def _refuse_if_unusable(wanted: Requirement, locked: Mapping[str, Package]) -> None:
    name = wanted.name
    if name in _FIXED and locked[name].version not in wanted.specifier:
        raise UserError(f"The grader has {name} {locked[name].version} only. Write just `{name}`.")
    if name in sys.stdlib_module_names - _GONE_FROM_PYTHON_3_13:
        raise UserError(f"{name} comes with Python. Delete that line.")
    for library, package in locked.items():
        if name not in locked and package.as_in_colab and name in map(str.lower, package.imports):
            raise UserError(f"{name} is the name to import. Write `{library}`.")


def _with_needs(names: Iterable[str], packages: Mapping[str, Package]) -> list[str]:
    found = set(names)
    while more := {need for name in found for need in packages[name].needs} - found:
        found |= more
    return sorted(found)


def _with_colabs(direct: set[str], packages: Mapping[str, Package]) -> set[str]:
    """Adds those of Colab's libraries that they need, since these too decide results."""
    colab = {name for name, package in locking.locked().items() if package.as_in_colab}
    return direct | colab.intersection(_with_needs(direct, packages))


def _handout_requirements(handed_out: set[str], packages: Mapping[str, Package]) -> str:
    """What these need besides is left to pip, since it differs with the Python."""
    names = {*handed_out, *_KIT}
    # The detectors open a window, which the headless OpenCV cannot.
    lines = [
        name if name in _JUPYTER else f"{name.removesuffix('-headless')}=={packages[name].version}"
        for name in sorted(names | {"jupyterlab"})
    ]
    return (_PYTORCH_NOTE if "torch" in names else "") + "\n".join(lines) + "\n"

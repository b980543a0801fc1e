"""Landlock: after `restrict`, a process can read its libraries and write one folder."""

import ctypes
import os
import struct
import sys
from collections.abc import Iterator
from pathlib import Path

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_WRITE_FILE, _READ_FILE, _READ_DIR = 1 << 1, 1 << 2, 1 << 3
_RIGHTS_BY_VERSION = {1: (1 << 13) - 1, 2: (1 << 14) - 1, 3: (1 << 15) - 1}
_TRUNCATE = 1 << 14
_SYSTEM = (
    "/lib /lib64 /usr/lib /usr/lib64 /usr/local/lib /usr/share/fonts /usr/share/zoneinfo "
    "/etc/ld.so.cache /etc/localtime /dev/urandom /proc/cpuinfo /proc/meminfo "
    "/sys/devices/system/cpu"
)

_libc = ctypes.CDLL(None, use_errno=True)

Rule = tuple[str, int]


def version() -> int:
    """Zero where the kernel lacks Landlock or the container forbids it."""
    return max(_libc.syscall(_CREATE_RULESET, None, ctypes.c_size_t(0), 1), 0)


def library_rules(hidden: list[Path]) -> list[Rule]:
    """Read access to Python and its libraries, less `hidden` and any installed solutions."""
    prefixes = [Path(sys.prefix), Path(sys.base_prefix)]
    roots = [prefix / name for prefix in prefixes for name in ("lib", "lib64", "share")]
    packages = [Path(entry) for entry in sys.path if entry.endswith("-packages")]
    packages.append(Path(__file__).parents[2])  # The sandbox's copy of our own library.
    roots = sorted({root.resolve() for root in [*roots, *packages, *map(Path, _SYSTEM.split())]})
    homes = ("droidlab_solutions", "droidlab/starter")
    patterns = [*homes, *(f"python3*/*-packages/{home}" for home in homes)]
    ours = [path for root in roots for pattern in patterns for path in root.glob(pattern)]
    hidden = [path.resolve() for path in [*hidden, *ours]]
    return [rule for root in roots if root.exists() for rule in _rules_under(root, hidden)]


def _rules_under(path: Path, hidden: list[Path]) -> Iterator[Rule]:
    if path in hidden or path.is_symlink():
        return
    inside = [secret for secret in hidden if secret.is_relative_to(path)]
    if not inside:
        yield str(path), _READ_FILE | (_READ_DIR if path.is_dir() else 0)
        return
    yield str(path), _READ_DIR
    for child in path.iterdir():
        yield from _rules_under(child, inside)


def restrict(readable: list[Rule], scratch: str) -> None:
    handled = _RIGHTS_BY_VERSION[min(version(), 3)]
    ruleset = _call(_CREATE_RULESET, struct.pack("Q", handled), ctypes.c_size_t(8), 0)
    own = [
        (scratch, handled),
        ("/proc/self", _READ_FILE | _READ_DIR),
        (os.devnull, _READ_FILE | _WRITE_FILE | _TRUNCATE),
    ]
    for path, rights in readable + own:
        try:
            descriptor = os.open(path, os.O_PATH)
        except (FileNotFoundError, PermissionError):
            continue
        _call(_ADD_RULE, ruleset, 1, struct.pack("=Qi", rights & handled, descriptor), 0)
        # Left open in /proc, whose entries are otherwise dropped when memory is short, and come
        # back as new files that no rule covers. TensorFlow aborts without /proc/self/cmdline.
        if not path.startswith("/proc/"):
            os.close(descriptor)
    _call(_RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def _call(*arguments: object) -> int:
    result: int = _libc.syscall(*arguments)
    if result < 0:
        raise OSError(ctypes.get_errno(), "Landlock: " + os.strerror(ctypes.get_errno()))
    return result

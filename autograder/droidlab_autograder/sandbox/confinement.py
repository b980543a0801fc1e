"""Taking away a fresh child's privileges, then proving that they are gone."""

import contextlib
import ctypes
import os
import signal
import stat
import struct
import sys
from pathlib import Path

import numpy as np

from droidlab_autograder.process import NoConfinement
from droidlab_autograder.sandbox import landlock, syscalls
from droidlab_autograder.sandbox.watchdog import set_limits

_SET_PARENT_DEATH_SIGNAL, _SET_NO_NEW_PRIVILEGES = 1, 38
_CAPABILITY_VERSION = 0x20080522
_UNUSED_IDS = range(50_000, 60_000)

_libc = ctypes.CDLL(None, use_errno=True)


class Confinement:
    """Planned once by the fork server, entered by each child."""

    def __init__(self, hidden: list[Path]) -> None:
        self._hidden = hidden
        self._rules = landlock.library_rules(hidden) if landlock.version() else None
        libraries = (Path(module.__file__ or "").resolve() for module in (os, np))
        self._changes_user = os.geteuid() == 0 and all(map(_anyone_can_read, libraries))
        if hidden and self._rules is None and not self._changes_user:
            raise NoConfinement(
                "this machine has no Landlock (Linux 5.13 or later), and without it the grader "
                f"must run as root with a Python that other users can read ({sys.prefix})"
            )

    def enter(self, scratch: str, memory_bytes: int) -> None:
        with contextlib.suppress(OSError):
            # If the container runs out of memory, the answer dies and the judge does not.
            Path("/proc/self/oom_score_adj").write_text("1000")
        set_limits(memory_bytes)
        os.umask(0o077)
        _libc.prctl(_SET_NO_NEW_PRIVILEGES, 1, 0, 0, 0)
        user = _UNUSED_IDS[os.getpid() % len(_UNUSED_IDS)]
        if self._changes_user:
            os.chown(scratch, user, user)
        if self._rules is not None:
            landlock.restrict(self._rules, scratch)
        if self._changes_user:
            os.setgroups([])
            os.setresgid(user, user, user)
            os.setresuid(user, user, user)
        if _libc.capset(struct.pack("Ii", _CAPABILITY_VERSION, 0), bytes(24)) != 0:
            raise NoConfinement("capabilities could not be dropped")
        _libc.prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL, 0, 0, 0)
        syscalls.restrict()
        self._prove()

    def _prove(self) -> None:
        for path in self._hidden:
            try:
                os.close(os.open(path, os.O_RDONLY))
            except OSError:
                continue
            raise NoConfinement(
                f"student code could read {path}. Without Landlock only file modes keep it "
                f"out: run `chmod o-rwx` on that path"
            )


def _anyone_can_read(file: Path) -> bool:
    searchable = all(folder.stat().st_mode & stat.S_IXOTH for folder in file.parents)
    return searchable and bool(file.stat().st_mode & stat.S_IROTH)

"""Watching a child's time, memory, threads and files from outside."""

import contextlib
import os
import re
import time
from pathlib import Path

from droidlab_autograder import limits
from droidlab_autograder.process import out_of_memory
from droidlab_check.errors import Stopped

_LONGEST_SLEEP = 0.05
"""The most sleep that is charged between two looks. A longer gap may be the machine's delay."""
_LISTING_SHARE = 0.1
"""The largest share of the judge's time that is spent counting the child's files."""
_STATUS = re.compile(r"\n(VmData|RssAnon|RssShmem|Threads):\s*(\d+)")


def status_numbers(pid: int) -> dict[str, int]:
    status = _read(f"/proc/{pid}/status").decode("latin-1")
    return {name: int(number) for name, number in _STATUS.findall(status)}


def set_limits(memory_bytes: int) -> None:
    """Called in the child. The kernel then stops what would be too quick for the watchdog."""
    import resource  # Windows has none.

    in_use = status_numbers(os.getpid()).get("VmData", 0) * 1024
    for kind, value in {
        resource.RLIMIT_DATA: in_use + memory_bytes,
        resource.RLIMIT_FSIZE: limits.SCRATCH_BYTES,
        resource.RLIMIT_NOFILE: limits.OPEN_FILES,
        resource.RLIMIT_CORE: 0,
    }.items():
        resource.setrlimit(kind, (value, value))


class ScratchWatch:
    """The watch for any system. It counts files and time by the clock, but not memory."""

    memory_used = 0

    def __init__(self, scratch: str) -> None:
        self._scratch = scratch
        self._room: tuple[int, int] | None = None
        self._next_listing = 0.0

    def seconds_used(self, is_silent: bool = False) -> float:
        self._check_files()
        return time.monotonic()

    def count_files_from_now(self) -> None:
        count, size = _usage(self._scratch, float("inf"))
        self._room = count + limits.SCRATCH_FILES, size + limits.SCRATCH_BYTES

    def _check_files(self) -> None:
        if self._room is None or (started := time.monotonic()) < self._next_listing:
            return
        with contextlib.suppress(OSError):  # A folder that cannot be listed could hide anything.
            count, size = _usage(self._scratch, self._room[0])
            self._next_listing = started + (time.monotonic() - started) / _LISTING_SHARE
            if count <= self._room[0] and size <= self._room[1]:
                return
        raise Stopped(
            f"It wrote more than the limit of {limits.SCRATCH_BYTES // limits.MB} MB "
            f"or {limits.SCRATCH_FILES:,} files."
        )


class Watchdog(ScratchWatch):
    """The watch for Linux. It charges computing and sleeping, never waiting for a busy machine."""

    def __init__(self, pid: int, scratch: str, memory_bytes: int) -> None:
        super().__init__(scratch)
        self._pid, self._memory_bytes = pid, memory_bytes
        self._looked = time.monotonic()
        self._cpu = self._asleep = 0.0
        self._memory_at_start = _memory(status_numbers(pid))

    def seconds_used(self, is_silent: bool = False) -> float:
        fields, now = _stat(f"/proc/{self._pid}"), time.monotonic()
        cpu = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
        if is_silent and cpu == self._cpu and self._is_asleep():
            self._asleep += min(now - self._looked, _LONGEST_SLEEP)
        self._cpu, self._looked = cpu, now
        status = status_numbers(self._pid)
        self.memory_used = _memory(status) - self._memory_at_start
        if self.memory_used > self._memory_bytes:
            raise out_of_memory(self._memory_bytes)
        if status.get("Threads", 1) > limits.THREADS:
            raise Stopped(f"It started more than {limits.THREADS} threads, which is the limit.")
        self._check_files()
        return cpu + self._asleep

    def _is_asleep(self) -> bool:
        """Whether none of its threads is waiting for a core or for the disk."""
        with contextlib.suppress(OSError):  # A thread has just ended.
            threads = Path(f"/proc/{self._pid}/task").iterdir()
            return all(_stat(thread)[0] not in (b"R", b"D") for thread in threads)
        return False


def _stat(process: str | Path) -> list[bytes]:
    return _read(f"{process}/stat").rpartition(b")")[2].split()


def _read(path: str) -> bytes:
    """Several times as quick as `Path.read_bytes`, which counts since every statement calls it."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return os.read(descriptor, 1 << 16)
    finally:
        os.close(descriptor)


def _memory(status: dict[str, int]) -> int:
    return (status.get("RssAnon", 0) + status.get("RssShmem", 0)) * 1024


def _usage(scratch: str, most_files: float) -> tuple[int, int]:
    """The number of files and their bytes. It stops counting once there are too many."""
    folders, count, size = [scratch], 0, 0
    while folders and count <= most_files:
        with contextlib.suppress(FileNotFoundError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                count, size = count + 1, size + entry.stat().st_size
                folders += [entry.path] if entry.is_dir() else []
    return count, size

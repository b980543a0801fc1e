"""Watching a child's time, memory, threads and files from outside."""

import os
import time
from pathlib import Path

from droidlab_autograder import limits
from droidlab_autograder.process import out_of_memory
from droidlab_check.errors import Stopped

_POLL_SECONDS = 0.025


def status_numbers(pid: int) -> dict[str, int]:
    rows = map(str.split, Path(f"/proc/{pid}/status").read_text("latin-1").split("\n"))
    return {row[0][:-1]: int(row[1]) for row in rows if len(row) > 1 and row[1].isdecimal()}


class Watchdog:
    """Charges time spent computing or sleeping, so that a busy machine costs a student nothing."""

    def __init__(self, pid: int, scratch: str, memory_bytes: int) -> None:
        self._pid, self._scratch = pid, scratch
        self._memory_bytes = memory_bytes
        self._looked = time.monotonic()
        self._cpu = self._asleep = 0.0
        self._memory_at_start = _memory(status_numbers(pid))

    def seconds_used(self) -> float:
        now = time.monotonic()
        if now - self._looked < _POLL_SECONDS:
            return self._cpu + self._asleep
        fields = Path(f"/proc/{self._pid}/stat").read_bytes().rpartition(b")")[2].split()
        cpu = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
        if cpu == self._cpu and fields[0] not in (b"R", b"D"):
            self._asleep += min(now - self._looked, 2 * _POLL_SECONDS)
        self._cpu, self._looked = cpu, now
        status = status_numbers(self._pid)
        if _memory(status) - self._memory_at_start > self._memory_bytes:
            raise out_of_memory(self._memory_bytes)
        if status.get("Threads", 1) > limits.THREADS:
            raise Stopped(f"It started more than {limits.THREADS} threads, which is the limit.")
        if not _scratch_fits(self._scratch):
            raise Stopped(
                f"It wrote more than the limit of {limits.SCRATCH_BYTES // limits.MB} MB "
                f"or {limits.SCRATCH_FILES} files."
            )
        return cpu + self._asleep


def _memory(status: dict[str, int]) -> int:
    return (status.get("RssAnon", 0) + status.get("RssShmem", 0)) * 1024


def _scratch_fits(scratch: str) -> bool:
    folders, count, size = [scratch], 0, 0
    try:
        while folders:
            with os.scandir(folders.pop()) as entries:
                for entry in entries:
                    count, size = count + 1, size + entry.stat().st_size
                    if count > limits.SCRATCH_FILES or size > limits.SCRATCH_BYTES:
                        return False
                    folders += [entry.path] if entry.is_dir() else []
    except OSError as error:
        # A folder that cannot be looked into could hide anything.
        return isinstance(error, FileNotFoundError)
    return True

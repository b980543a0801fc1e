"""Watching a child's time, memory, threads and files from outside."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

from droidlab_autograder.faults import GraderFault
from droidlab_autograder.sandbox import limits

POLL_SECONDS = 0.025
_OVERLOAD_FACTOR = 20


@dataclass
class Stopped(Exception):
    """An answer gave no result. The message is for the student."""

    message: str


def out_of_memory(memory_bytes: int) -> Stopped:
    return Stopped(
        f"It ran out of memory (the limit is {memory_bytes // limits.MB} MB). "
        "Look for a list that grows forever, or a broadcast that makes a huge array."
    )


def status_numbers(pid: int) -> dict[str, int]:
    rows = map(str.split, Path(f"/proc/{pid}/status").read_text("latin-1").split("\n"))
    return {row[0][:-1]: int(row[1]) for row in rows if len(row) > 1 and row[1].isdecimal()}


class Watchdog:
    """Charges time spent computing or sleeping, so that a busy machine costs a student nothing."""

    def __init__(self, pid: int, scratch: str, seconds: float, memory_bytes: int) -> None:
        self._pid, self._scratch = pid, scratch
        self._seconds, self._memory_bytes = seconds, memory_bytes
        self._started = self._looked = time.monotonic()
        self._cpu = self._asleep = 0.0
        self._memory_at_start = _memory(status_numbers(pid))

    def check(self) -> None:
        now = time.monotonic()
        if now - self._looked < POLL_SECONDS:
            return
        fields = Path(f"/proc/{self._pid}/stat").read_bytes().rpartition(b")")[2].split()
        cpu = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
        if cpu == self._cpu and fields[0] not in (b"R", b"D"):
            self._asleep += min(now - self._looked, 2 * POLL_SECONDS)
        self._cpu, self._looked = cpu, now
        status = status_numbers(self._pid)
        if cpu + self._asleep > self._seconds:
            raise Stopped(
                f"It did not finish within the time limit of {self._seconds:g} seconds. Look for "
                "an endless loop, or Python loops that NumPy could do in one step.",
            )
        if _memory(status) - self._memory_at_start > self._memory_bytes:
            raise out_of_memory(self._memory_bytes)
        if status.get("Threads", 1) > limits.THREADS:
            raise Stopped(f"It started more than {limits.THREADS} threads, which is the limit.")
        if not _scratch_fits(self._scratch):
            raise Stopped(
                f"It wrote more than the limit of {limits.SCRATCH_BYTES // limits.MB} MB "
                f"or {limits.SCRATCH_FILES} files."
            )
        if now - self._started > _OVERLOAD_FACTOR * self._seconds:
            raise GraderFault("the machine is too busy to run the answer")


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

"""Releasing several assignments side by side."""

import contextlib
import multiprocessing
import os
import shutil
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import psutil

from droidlab.release.lesson.folder import AssignmentFolder
from droidlab.release.progress import Progress
from droidlab.workers import core_count, when_ended
from droidlab_autograder.zip_layout import read_manifest
from droidlab_check.errors import UserError
from droidlab_datasets.prepared import DataRequest

_MEMORY_EACH = 4 << 30
_THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "TF_NUM_INTRAOP_THREADS")


def release_all(chosen: list[AssignmentFolder], request: DataRequest, out: Path) -> None:
    """An assignment that fails does not stop the others."""
    # Those with the most to prove take longest, so they start first.
    chosen = sorted(chosen, key=lambda folder: -sum(map(os.path.getsize, folder.path.glob("*.py"))))
    with _pool(len(chosen), out) as pool:
        # `replace` leaves behind what a folder has loaded, which cannot be pickled.
        builds = [
            pool.submit(_release_one, replace(one), request, out, os.getpid()) for one in chosen
        ]
        try:
            problems = [build.result() for build in builds]
        except BrokenExecutor:
            raise UserError("A release's process died. Each needs 4 GB of memory.") from None
        except KeyboardInterrupt:
            _abandon(out)
            raise
    released = [folder for folder, problem in zip(chosen, problems, strict=True) if not problem]
    _summarise(sorted(out / folder.name for folder in released))
    if any(problems):
        raise UserError("\n".join(filter(None, problems)))


def _scratch_prefix(command: int) -> str:
    """It holds the command's process id, so that a stopped command clears only its own folders."""
    return f".building-{command}-"


def _summarise(released: list[Path]) -> None:
    for target in released:
        print(f"Hand out {target}/handout.zip; upload {target}/autograder.zip to Gradescope.")
    if samples := [t.name for t in released if read_manifest(t / "autograder.zip").sample]:
        print(
            f"This is the generated SAMPLE of {', '.join(samples)}. For the real course, add "
            "DATA=download or DATA=folder (--data). If data.py gives the real data already, have "
            "it set needs_download=False."
        )


def _abandon(out: Path) -> None:
    """End the workers and all that they started, or the pool would go on to the next assignment."""
    for worker in multiprocessing.active_children():
        with contextlib.suppress(psutil.NoSuchProcess):
            kernels_and_graders = psutil.Process(worker.pid).children(recursive=True)
            worker.kill()
            _kill(kernels_and_graders)
            psutil.wait_procs(kernels_and_graders, timeout=2)
        worker.join()
    _clear_scratch(out, os.getpid())


def _give_up(out: Path, command: int) -> None:
    """In a worker whose command was killed: end before publishing anything."""
    try:
        _kill(psutil.Process().children(recursive=True))
        _clear_scratch(out, command)
    finally:
        os._exit(1)


def _kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


def _clear_scratch(out: Path, command: int) -> None:
    for scratch in out.glob(f"{_scratch_prefix(command)}*"):
        shutil.rmtree(scratch, ignore_errors=True)


def _pool(builds: int, out: Path) -> ProcessPoolExecutor:
    memory = psutil.virtual_memory().total
    workers = max(1, min(builds, core_count(), memory // _MEMORY_EACH))
    for setting in _THREAD_SETTINGS:
        os.environ.setdefault(setting, str(core_count() // workers))
    # Sample answers that edit a model load TensorFlow, which is loud.
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    end_with_this = partial(when_ended, os.getpid(), partial(_give_up, out, os.getpid()))
    return ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), end_with_this)


def _release_one(folder: AssignmentFolder, request: DataRequest, out: Path, command: int) -> str:
    """Returns what went wrong, if anything."""
    from droidlab.release.builder import release  # Slow to import, and only workers need it.

    try:
        with Progress(folder.name).never_silent():
            release(folder, request, out, _scratch_prefix(command))
    except Exception as error:
        print(f"[{folder.name}] Stopped. The reason follows at the end.", flush=True)
        why = error if isinstance(error, UserError | OSError) else folder.blame(error, "")
        return f"{folder.name} was not released. {why}"
    return ""

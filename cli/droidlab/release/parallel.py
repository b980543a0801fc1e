"""Releasing several assignments side by side."""

import contextlib
import multiprocessing
import os
import shutil
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from pathlib import Path

import psutil

from droidlab.course import Course
from droidlab.release import freshness
from droidlab.release.lesson.folder import AssignmentFolder
from droidlab.workers import core_count
from droidlab_autograder.archive import read_manifest
from droidlab_check.errors import UserError
from droidlab_datasets.prepared import DataRequest

_MEMORY_EACH = 4 << 30
_THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "TF_NUM_INTRAOP_THREADS")


def release_all(chosen: list[AssignmentFolder], request: DataRequest, out: Path) -> None:
    """One that fails does not stop the others."""
    inputs = {content.name: freshness.inputs_of(content, request) for content in chosen}
    stale = []
    for content in chosen:
        if freshness.is_fresh(out / content.name, inputs[content.name]):
            print(f"[{content.name}] Nothing has changed: {out / content.name} is up to date.")
        else:
            stale.append(content)
    # Those with the most to prove take longest, so they start first.
    stale.sort(key=lambda content: -sum(map(os.path.getsize, content.path.glob("*.py"))))
    with _pool(len(stale)) as pool:
        builds = [
            pool.submit(release_one, c.name, c.course, c.home, request, out, inputs[c.name])
            for c in stale
        ]
        try:
            problems = [build.result() for build in builds]
        except BrokenExecutor:
            raise UserError("A release's process died. Each needs 4 GB of memory.") from None
        except KeyboardInterrupt:
            _abandon(stale, out)
            raise
    failed = [content for content, problem in zip(stale, problems, strict=True) if problem]
    _summarise([out / content.name for content in chosen if content not in failed])
    if failed:
        raise UserError("\n".join(filter(None, problems)))


def scratch_prefix(name: str, command: int) -> str:
    """With the command's process id, so that one that is stopped clears only its own."""
    return f".building-{name}-{command}-"


def _summarise(released: list[Path]) -> None:
    for target in released:
        print(f"Hand out {target}/handout.zip; upload {target}/autograder.zip to Gradescope.")
    if samples := [t.name for t in released if read_manifest(t / "autograder.zip").sample]:
        print(
            f"This is the generated SAMPLE of {', '.join(samples)}. For the real course, add "
            "DATA=download or DATA=folder (--data)."
        )


def _abandon(chosen: list[AssignmentFolder], out: Path) -> None:
    """The pool would otherwise go on to the next assignment."""
    for worker in multiprocessing.active_children():
        with contextlib.suppress(psutil.NoSuchProcess):
            kernels_and_graders = psutil.Process(worker.pid).children(recursive=True)
            worker.kill()
            for process in kernels_and_graders:
                process.kill()
            psutil.wait_procs(kernels_and_graders, timeout=2)
        worker.join()
    for content in chosen:
        for scratch in out.glob(f"{scratch_prefix(content.name, os.getpid())}*"):
            shutil.rmtree(scratch, ignore_errors=True)


def _pool(builds: int) -> ProcessPoolExecutor:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    workers = max(1, min(builds, core_count(), memory // _MEMORY_EACH))
    for setting in _THREAD_SETTINGS:
        os.environ.setdefault(setting, str(core_count() // workers))
    # Sample answers that edit a model load TensorFlow, which is loud.
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    return ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"))


def release_one(
    name: str, course: Course, home: Path, request: DataRequest, out: Path, inputs: str
) -> str | None:
    """What went wrong, if anything."""
    # Imported late, since it loads the notebook tools, which an unchanged course never needs.
    from droidlab.release.builder import release

    content = AssignmentFolder(name, home, course)
    try:
        release(content, request, out, scratch_prefix(name, os.getppid()))
    except Exception as error:
        print(f"[{name}] Stopped. The reason follows at the end.", flush=True)
        why = error if isinstance(error, UserError | OSError) else content.blame(error, "")
        return f"{name} was not released. {why}"
    freshness.mark_fresh(out / name, inputs)
    return None

"""Releasing several assignments side by side."""

import multiprocessing
import os
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from pathlib import Path

from droidlab.course import Course
from droidlab.release import freshness
from droidlab.release.content import Content
from droidlab.workers import core_count
from droidlab_datasets.prepared import DataRequest
from droidlab_kit.errors import UserError

_MEMORY_EACH = 4 << 30
_THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "TF_NUM_INTRAOP_THREADS")


def release_all(chosen: list[Content], request: DataRequest, out: Path) -> None:
    """One that fails does not stop the others."""
    stale = []
    for content in chosen:
        if freshness.is_fresh(out / content.name, freshness.inputs_of(content, request)):
            print(f"[{content.name}] Nothing has changed: {out / content.name} is up to date.")
        else:
            stale.append(content)
    if not stale:
        return
    # Those with the most to prove take longest, so they start first.
    stale.sort(key=lambda content: -len(content.text("samples.toml")))
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    workers = max(1, min(len(stale), core_count(), memory // _MEMORY_EACH))
    for setting in _THREAD_SETTINGS:
        os.environ.setdefault(setting, str(core_count() // workers))
    # Sample answers that edit a model load TensorFlow, which is loud.
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    failures = []
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        builds = {
            c.name: pool.submit(_release, c.name, c.course, c.home, request, out) for c in stale
        }
        try:
            for name, build in builds.items():
                try:
                    build.result()
                except UserError as error:
                    failures.append(f"{name} was not released. {error}")
                except BrokenExecutor:
                    failures.append(f"{name} was not released: its process died. It needs 4 GB.")
        finally:
            pool.shutdown(cancel_futures=True)
    if failures:
        raise UserError("\n".join(failures))


def _release(name: str, course: Course, home: Path, request: DataRequest, out: Path) -> None:
    # Imported late, since it loads the notebook tools, which an unchanged course never needs.
    from droidlab.release.builder import release

    content = Content(name, course, home)
    try:
        release(content, request, out)
    except (UserError, OSError):
        raise
    except Exception as error:
        raise content.blame(error, "") from error

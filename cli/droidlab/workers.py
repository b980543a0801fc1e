"""Running an autograder.zip's own engine on this machine."""

import hashlib
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from droidlab.installation import course_folder
from droidlab_autograder.process import NO_SANDBOX, can_confine
from droidlab_autograder.results_format import Results
from droidlab_check.errors import UserError

SECRET = Path(".droidlab/secret")


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def core_share() -> int:
    """The cores that this process may use, counted as `nproc` does."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(int(limit), core_count()) if limit.isdecimal() else core_count()


def when_ended(pid: int, stop: Callable[[], object]) -> None:
    """Call `stop` in a thread once that process has ended. A killed one cannot tell anybody."""
    import psutil

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(pid)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.1)
        stop()

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def unpacked(autograder_zip: Path) -> Iterator[Path]:
    from droidlab_autograder.zip_layout import AUDIT_IMAGES, read_manifest

    read_manifest(autograder_zip)
    with tempfile.TemporaryDirectory(prefix="droidlab-") as folder:
        try:
            with zipfile.ZipFile(autograder_zip) as archive:
                archive.extractall(folder, [n for n in archive.namelist() if n != AUDIT_IMAGES])
        except zipfile.BadZipFile as error:
            raise UserError(f"{autograder_zip} is damaged ({error}). Release it again.") from error
        yield Path(folder)


def pinned_python(source: Path) -> Path:
    """The zip's own environment, built on first use and kept in the user's cache.

    DROIDLAB_ENV names one that setup.sh has built already.
    """
    from platformdirs import user_cache_path

    if built := os.environ.get("DROIDLAB_ENV"):
        if not (python := Path(built, "bin", "python").absolute()).exists():
            raise UserError(f"DROIDLAB_ENV is {built}, which has no bin/python.")
        return python
    recipe = b"".join((source / name).read_bytes() for name in ("install.py", "requirements.txt"))
    environment = user_cache_path("droidlab") / f"env-{hashlib.sha256(recipe).hexdigest()[:12]}"
    if not (environment / "ready").exists():
        print(f"Building the pinned environment in {environment}, once.", file=sys.stderr)
        command = [sys.executable, str(source / "install.py"), str(environment)]
        if subprocess.run(command, stdout=sys.stderr).returncode:
            raise UserError("The pinned environment could not be built. It needs the network.")
    return environment / "bin" / "python"


def _python_for(source: Path) -> Path | None:
    """This Python with the zip's libraries added, if it lacks any."""
    from importlib.metadata import distributions

    from droidlab_check.manifest import MANIFEST, Manifest

    libraries = Manifest.from_json((source / MANIFEST).read_bytes()).versions
    if not (missing := [name for name in libraries if not any(distributions(name=name))]):
        return None
    from droidlab.release.libraries.layered import python_with  # Slow to import.

    return python_with(missing, (source / "requirements.txt").read_text())


def solution_files(near: Sequence[Path] = ()) -> list[Path]:
    """Solutions, secrets and the git history beside them: this installation's, and a course's.

    A course is looked for in the current folder, and above `OUT/NAME/` for each zip in `near`.
    """
    found = []
    if installed := course_folder():
        found += [installed / "__init__.py", installed.parents[1] / ".git" / "HEAD"]
    for course in [Path.cwd(), *(up for path in near for up in path.resolve().parents[2:3])]:
        found.append(course / SECRET)
        if any(course.glob("solutions/*/lesson.*")):
            found += [course / "solutions", course / ".git"]
    return found


class WorkerDied(UserError):
    pass


class Worker:
    """One judge process. It grades one submission at a time and keeps its libraries loaded."""

    def __init__(self, source: Path, private: list[Path], python: Path | None = None) -> None:
        """Student code must be unable to open the `private` paths or the solutions, or none runs.

        Leave `private` empty only for the course's own code.
        """
        if private and not can_confine():
            raise UserError(f"Refusing to run student code: {NO_SANDBOX}.")
        if private and not python:
            python = _python_for(source)
        paths = private + solution_files(private) if private else []
        hidden = [str(path.absolute()) for path in paths]
        self._process = subprocess.Popen(
            [
                str(python or sys.executable),
                "-EP",
                "-Xutf8",
                str(source / "grade.py"),
                "serve",
                *hidden,
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with suppress(BrokenPipeError):
            self._process.communicate()

    def grade(self, submission: Path, metadata: dict[str, Any] | None = None) -> Results:
        """`metadata` is what submission_metadata.json would hold."""
        path = str(submission.absolute())
        assert self._process.stdin and self._process.stdout
        with suppress(BrokenPipeError):
            request = json.dumps([path, metadata] if metadata else path)
            print(request, file=self._process.stdin, flush=True)
        line = self._process.stdout.readline()
        if not line:
            raise WorkerDied(f"The grader itself stopped, with status {self._process.wait()}.")
        reply = json.loads(line)
        if "refused" in reply:
            raise UserError(f"Refusing to run student code: {reply['refused']}.")
        results: Results = reply["results"]
        return results

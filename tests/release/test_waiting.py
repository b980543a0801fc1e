"""A command that is slow shows that it is alive, and one that is killed leaves nothing running."""

import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest

from droidlab.main import main
from droidlab.release import progress
from droidlab.release.proof import checks_only
from submissions import DROIDLAB

PATIENCE = 120
"""Seconds after which a test gives up instead of hanging."""
ENDLESS_CELL = """```python skip=true
import pathlib, time
pathlib.Path({started!r}).touch()
time.sleep(600)
```

## Hand in"""
IN_ANOTHER_PYTHON = """
import sys
from droidlab.release.libraries.pinned import _run
_run(sys.executable, sys.argv[1:])
"""


@pytest.fixture
def scales(tmp_path):
    return shutil.copytree(Path(__file__).with_name("scales"), tmp_path / "solutions" / "scales")


def test_a_step_that_cannot_report_is_not_silent(scales, tmp_path, monkeypatch):
    said, spoke = [], threading.Event()

    def hear(_, text):
        said.append(text.strip())
        spoke.set()

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(progress, "SILENT_SECONDS", 0.1)
    monkeypatch.setattr(progress.Progress, "__call__", hear)
    monkeypatch.setattr(checks_only, "try_checks", lambda *_: spoke.wait(PATIENCE))
    assert main(["test", "scales"]) == 0
    assert set(said) == {"Still working"}


@pytest.mark.parametrize("start", [[DROIDLAB], [sys.executable, "-c", IN_ANOTHER_PYTHON]])
@pytest.mark.slow
def test_a_killed_release_takes_its_workers_with_it(scales, tmp_path, start):
    lesson, started = scales / "lesson.md", tmp_path / "started"
    cell = ENDLESS_CELL.format(started=str(started))
    lesson.write_text(lesson.read_text().replace("## Hand in", cell))
    with subprocess.Popen([*start, "release", "scales"], cwd=tmp_path) as command:
        while not started.exists():
            assert command.poll() is None
            time.sleep(0.1)
        others = psutil.Process(command.pid).children(recursive=True)
        command.kill()
    _, alive = psutil.wait_procs(others, PATIENCE)
    for process in alive:
        process.kill()
    assert not alive
    assert {path.name for path in (tmp_path / "dist").iterdir()} <= {".cache", ".gitignore"}

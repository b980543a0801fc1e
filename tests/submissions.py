"""Making submissions and reading results."""

import http.server
import io
import json
import shutil
import subprocess
import sys
import tempfile
import textwrap
import threading
import zipfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from droidlab.workers import Worker, unpacked

IMPORTS = "import numpy as np"
FLATTEN = "def flatten_faces(faces):\n    return faces.reshape(len(faces), -1)"
AVERAGE = "def cal_avgface(vectors):\n    return np.mean(vectors, axis=0)"
DISTANCE = "def dist2face_space(a, b):\n    return np.linalg.norm(a - b)"
STUB = 'def cal_avgface(vectors):\n    """Average."""\n    raise NotImplementedError()'
DROIDLAB = Path(sys.executable).with_name("droidlab")


def droidlab(*arguments, **options):
    return subprocess.run(
        [DROIDLAB, *map(str, arguments)], capture_output=True, text=True, **options
    )


def notebook(*sources):
    cells = [{"cell_type": "code", "source": textwrap.dedent(s).strip("\n")} for s in sources]
    return json.dumps({"cells": cells}).encode()


def write_files(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


class Results:
    def __init__(self, data):
        self.data = data
        self.score = data["score"]
        self.output = data["output"]
        self.faults = data["extra_data"]["grader_faults"]
        self.tests = {test["name"]: test for test in data["tests"]}

    def said(self, name):
        return self.tests[name]["output"]

    @property
    def passed(self):
        return {name for name, test in self.tests.items() if test.get("status") == "passed"}


class Graded:
    """Call it to grade a notebook with the given code cells, and any other files."""

    def __init__(self, worker, assignment, scratch):
        self._worker, self._notebook, self._scratch = worker, f"{assignment}.ipynb", scratch

    def __call__(self, *cells, files=None):
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        contents = {self._notebook: notebook(*cells)} if cells else {}
        return Results(self._worker.grade(write_files(folder, contents | (files or {}))))


@contextmanager
def worker_for(release, python=None):
    with (
        unpacked(release / "autograder.zip") as source,
        Worker(source, [release], python) as worker,
    ):
        yield worker


@contextmanager
def web_site(folder):
    """Serves the folder on loopback, and gives its address."""
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def printed_by(*cells):
    """Their output as text, `lab`'s cards included."""
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    return "".join(o.get("text") or o.get("data", {}).get("text/plain", "") + "\n" for o in outputs)


def release_in(course, name):
    write_files(course, {".droidlab/secret": "5a" * 32})
    done = droidlab("release", name, cwd=course)
    assert done.returncode == 0, done.stdout + done.stderr
    return course / "dist" / name


def released(assignment, course):
    """Copy an assignment's folder into a course, release it there, and give its release."""
    shutil.copytree(assignment, course / "solutions" / assignment.name)
    return release_in(course, assignment.name)


def files_in(folder, without=None):
    return {f.name: f.read_bytes() for f in folder.iterdir() if f.is_file() and f.suffix != without}

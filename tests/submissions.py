"""Making submissions and reading results."""

import io
import json
import subprocess
import sys
import textwrap
import zipfile
from pathlib import Path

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

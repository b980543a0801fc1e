import json
import zipfile
from contextlib import ExitStack

import nbformat
import pytest

from droidlab.workers import Worker, unpacked
from importing.notebooks import saved
from submissions import Results, droidlab, write_files


class Released:
    """A notebook that has been imported as `hw`, and released."""

    def __init__(self, course, cells, files, stack):
        source = saved(course / "source" / "hw" / "hw.ipynb", cells)
        write_files(source.parent, files)
        self.course, self.dist, self.said = course, course / "dist" / "hw", ""
        self.folder = course / "solutions" / "hw"
        for command in (("new", "hw", "--from", source), ("release", "hw")):
            done = droidlab(*command, cwd=course)
            assert done.returncode == 0, done.stdout + done.stderr
            self.said += done.stdout
        engine = stack.enter_context(unpacked(self.dist / "autograder.zip"))
        self._worker = stack.enter_context(Worker(engine, [self.dist]))
        with zipfile.ZipFile(self.dist / "handout.zip") as handout:
            own = (name for name in handout.namelist() if not name.startswith("droidlab_"))
            self.handout = {name: handout.read(name) for name in own}

    def grade(self, *changes, blank=False):
        solved = (self.dist / "reference" / "hw.ipynb").read_bytes()
        notebook = nbformat.reads((self.handout["hw.ipynb"] if blank else solved).decode(), 4)
        for old, new in changes:
            (cell,) = (c for c in notebook.cells if c.cell_type == "code" and old in c.source)
            cell.source = cell.source.replace(old, new)
        upload = write_files(self.course / "upload", {"hw.ipynb": json.dumps(notebook)})
        return Results(self._worker.grade(upload))

    def lost(self, *changes):
        """The points lost, by question."""
        results = self.grade(*changes)
        assert results.faults == {}
        missed = {name: t["max_score"] - t["score"] for name, t in results.tests.items()}
        return {name: round(points, 2) for name, points in missed.items() if points}


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    with ExitStack() as stack:
        yield lambda cells, files: Released(tmp_path_factory.mktemp("course"), cells, files, stack)

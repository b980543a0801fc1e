"""A student at work: in an IPython shell, and in a stand-in for Colab."""

import re
import sys
import zipfile
from pathlib import Path

import nbformat
from IPython.core.interactiveshell import InteractiveShell

from droidlab.release.reference.notebook import run_notebook
from submissions import notebook, printed_by, write_files

STAND_INS = Path(__file__).parents[1] / "stand_ins"


class Student:
    """Has written every answer rightly, in a shell whose folder holds the handout."""

    def __init__(self, release, folder, monkeypatch, capsys, imports):
        self.folder, self._capsys, self.cells = folder, capsys, []
        self._saved = folder / f"{release.name} (1).ipynb"
        with zipfile.ZipFile(release / "handout.zip") as handout:
            names = handout.namelist()
            handout.extractall(folder, [n for n in names if not n.endswith(".ipynb")])
        monkeypatch.chdir(folder)
        monkeypatch.setenv("IPYTHONDIR", str(folder / ".ipython"))
        monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
        monkeypatch.delitem(sys.modules, "google.colab", raising=False)
        self.shell = InteractiveShell(user_ns={})
        solved = nbformat.read(release / "reference" / f"{release.name}.ipynb", 4)
        self.answers = [cell.source for cell in solved.cells if "nbgrader" in cell.metadata]
        start = "from droidlab_kit.lab import Lab\nlab = Lab(globals())"
        self.write(imports, start, *self.answers)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.shell.user_ns.clear()

    def run(self, code):
        self._capsys.readouterr()
        self.shell.run_cell(code, store_history=True).raise_error()
        return self._capsys.readouterr().out

    def write(self, *cells):
        """Run them, and save them in the notebook."""
        for cell in cells:
            self.run(cell)
        self.cells += cells
        self._saved.write_bytes(notebook(*self.cells))


def left_to_do(said):
    """The names that a card marks as wrong or not done."""
    return re.findall(r"(?m)^[✗…] ([\w.]+)", said.rpartition("Packing ")[2])


def run_all(folder, name):
    """What the notebook prints in a real kernel."""
    run_notebook(opened := nbformat.read(folder / name, 4), folder / name)
    return printed_by(*opened.cells)


class Colab:
    """Runtimes that share a Drive, and the computer whose browser they are open in."""

    def __init__(self, root, name, monkeypatch):
        self._root, self._name = root, name
        self.computer = write_files(root / "computer", {})
        monkeypatch.setenv("PYTHONPATH", str(STAND_INS))
        monkeypatch.setenv("STAND_IN_DRIVE", str(root / "drive"))
        monkeypatch.setenv("STAND_IN_COMPUTER", str(self.computer))
        monkeypatch.setenv("STAND_IN_NOTEBOOK", str(root / name))

    def run_all(self, runtime, opened):
        """In an empty runtime of that name."""
        nbformat.write(opened, self._root / self._name)
        start = f"import os, google.colab; os.remove({self._name!r})"
        opened.cells.insert(0, nbformat.v4.new_code_cell(start))
        run_notebook(opened, write_files(self._root / runtime, {}) / self._name)
        return printed_by(*opened.cells)

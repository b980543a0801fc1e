"""The student's side, in a real kernel: lab.check and lab.pack say what Gradescope says."""

import pickle
import shutil
import subprocess
import sys
import zipfile

import nbformat
import pytest
from nbformat import v4

from droidlab.release.reference.notebook import run_notebook
from droidlab_kit.lab.outcomes import Status
from submissions import Results, printed_by, write_files, zipped
from submissions import notebook as notebook_of

NAME = "toolbox.ipynb"
ANSWERS = {
    "Scaler": "class Scaler:\n    def fit(self, table):\n        self.mean_ = table.median()\n        return self",
    "countdown": "def countdown(n, step=1):\n    !echo hi\n    return steps(n, step)",
    "squares": "def squares(n):\n    return 385",
    "tally": "import yaml\ndef tally(text):\n    return yaml.safe_load('{}') | {w: text.split().count(w) for w in text.split()}",
    "blend": "def blend(first, second, weight):\n    return np.outer(first, second)",
    "halfway": "def halfway(a, b):\n    return mean(a, b) * SCALE",
    "best_k": "best_k = json.load(open('choice.json'))",
}
BEFORE = [
    "import json, sys\nsys.path.append('../library')\nfrom elsewhere import steps",
    "%run tools/mine.py",
    "SCALE = 1",
]
AFTER = [
    "SCALE = 2\nlab.check('halfway')\nlab.check('halfwya')\nlab.check(squares)",
    "WHY = f'{len(animals)} rows, $\\frac12$'",
]


@pytest.fixture(scope="module")
def student(toolbox, tmp_path_factory):
    """A notebook with helpers from everywhere and several mistakes, after Run all."""
    folder = tmp_path_factory.mktemp("student") / "work"
    shutil.unpack_archive(toolbox / "handout.zip", folder)
    files = {
        "tools/mine.py": "def mean(a, b):\n    return (a + b) / 2",
        "../library/elsewhere.py": "def steps(n, step):\n    return iter(range(n, 0, -step))",
        "choice.json": "3",
        "diary.py": "",
    }
    notebook = nbformat.read(write_files(folder, files) / NAME, 4)
    for cell in notebook.cells:
        cell.source = ANSWERS.get(cell.metadata.get("nbgrader", {}).get("grade_id"), cell.source)
    notebook.cells[3:3] = map(v4.new_code_cell, BEFORE)
    notebook.cells[-1:-1] = map(v4.new_code_cell, AFTER)
    run_notebook(notebook, folder / NAME)
    return folder, notebook


def test_lab_check_gives_the_graders_diagnoses(student):
    everything = printed_by(*student[1].cells[:-1])
    for line in (
        "✗ scaler: That is the median.",
        "✓ countdown\n",
        "✓ squares\n    Gradescope has a hidden check of it too.",
        "Warning: Gradescope does not have yaml",
        "… report: Not written yet.",
        "✓ best_k",
        "Did you mean halfway?",
    ):
        assert line in everything


def test_a_wrong_answer_does_not_end_run_all(student):
    (cell,) = (cell for cell in student[1].cells if 'lab.ready("blend")' in cell.source)
    assert "This cell stopped early, with ValueError: cannot reshape" in printed_by(cell)


def test_lab_pack_lists_gradescopes_verdicts(student, toolbox_worker):
    folder, notebook = student
    results = Results(toolbox_worker.grade(folder / "submission.zip"))
    assert results.passed == {"countdown", "halfway", "best_k"}
    ticked = {
        line[2:].partition(":")[0]
        for line in printed_by(notebook.cells[-1]).split("\n")
        if line[:1] == "✓"
    }
    assert ticked == results.passed | {"WHY", "squares"}  # Only a hidden check can fail squares.
    assert "No module named 'yaml'" in printed_by(notebook.cells[-1])
    assert results.data["extra_data"]["for_staff"] == {"WHY": "5 rows, $\\frac12$"}


def test_lab_pack_takes_the_helpers_that_are_used(student):
    with zipfile.ZipFile(student[0] / "submission.zip") as packed:
        helpers = set(packed.namelist()) - {NAME, "shapes/__init__.py", "shapes/circle.py"}
    assert helpers == {"tools/mine.py", "elsewhere.py", "choice.json"}


def test_lab_pack_follows_each_change(toolbox, tmp_path):
    shutil.unpack_archive(toolbox / "handout.zip", tmp_path)
    notebook = nbformat.read(write_files(tmp_path, {"choice.json": "3"}) / NAME, 4)
    first_cell = next(cell for cell in notebook.cells if cell.cell_type == "code")
    steps = [
        "import json\nbest_k = json.load(open('choice.json'))",
        "Path('choice.json').write_text('4')",
        "Path('choice.json').write_text('3')",
        "Path(NAME).write_text(Path(NAME).read_text().replace('best_k = j', 'best_k = 1 + j'))",
    ]
    start = v4.new_code_cell(f"from pathlib import Path\nNAME = {NAME!r}")
    notebook.cells = [first_cell, start, *(v4.new_code_cell(f"{s}\nlab.pack()") for s in steps)]
    run_notebook(notebook, tmp_path / NAME)
    outputs = list(map(printed_by, notebook.cells[2:]))
    assert ["✓ best_k" in output for output in outputs] == [True, False, True, False]


def previewed(handout, packed, first=""):
    """`lab.pack`'s outcome for each question, from a process that has run `first`."""
    report = packed.with_name("report")
    script = (
        f"{first}\nimport runpy; runpy.run_module('droidlab_kit.lab.preview', {{}}, '__main__')"
    )
    subprocess.run([sys.executable, "-c", script, handout, packed, report], cwd=handout, check=True)
    return {outcome.name: outcome for outcome in pickle.loads(report.read_bytes()).outcomes}


def test_lab_pack_grades_alike_where_there_is_no_fork(student, tmp_path):
    files = {NAME: notebook_of("%run mine.py"), "mine.py": "best_k = 3\ndef tally(text): return {}"}
    packed = write_files(tmp_path, {"packed.zip": zipped(files)}) / "packed.zip"
    outcomes = previewed(student[0], packed, "import os; del os.fork")
    assert outcomes["best_k"].status is Status.RIGHT
    assert "The key 'be' is missing" in outcomes["tally"].message


@pytest.mark.parametrize(
    ("cell", "is_allowed"),
    [
        ("kept = b'x' * 700_000_000", False),
        ("kept = [open(f'file{n}', 'w').close() for n in range(540)]", True),
        ("kept = [open(f'file{n}', 'wb').truncate(150_000_000) for n in range(2)]", False),
    ],
)
def test_lab_pack_has_the_graders_limits(student, toolbox_worker, tmp_path, cell, is_allowed):
    files = {NAME: notebook_of(cell, "best_k = 3 if kept else 0")}
    packed = write_files(tmp_path, {"packed.zip": zipped(files)}) / "packed.zip"
    assert (previewed(student[0], packed)["best_k"].status is Status.RIGHT) == is_allowed
    assert toolbox_worker.grade(packed)["score"] == is_allowed


def test_lab_check_leaves_the_students_files_alone(toolbox, tmp_path):
    shutil.unpack_archive(toolbox / "handout.zip", tmp_path)
    notebook = nbformat.read(write_files(tmp_path, {"out/n.txt": "mine"}) / NAME, 4)
    answer = "def squares(n):\n    open('out/n.txt', 'r+').write('lost')\n    return 385"
    notebook.cells[-1] = v4.new_code_cell(f"{answer}\nlab.check('squares')")
    run_notebook(notebook, tmp_path / NAME)
    assert printed_by(notebook.cells[-1]).startswith("✓")
    assert (tmp_path / "out/n.txt").read_text() == "mine"


def test_lab_check_tells_whether_a_variable_is_right_and_no_more(toolbox, tmp_path):
    shutil.unpack_archive(toolbox / "handout.zip", tmp_path)
    notebook = nbformat.read(tmp_path / NAME, 4)
    weights = "pd.read_csv('animals.csv').groupby('kind').weight"
    answers = [f"heaviest = {weights}.{way}" for way in ("max()", "min()", "max() * 2")]
    notebook.cells[-1:] = [v4.new_code_cell(f"{a}\nlab.check('heaviest')") for a in answers]
    run_notebook(notebook, tmp_path / NAME)
    assert list(map(printed_by, notebook.cells[-3:])) == [
        "✓ heaviest\n",
        "✗ heaviest: Those are the lightest.\n",
        "✗ heaviest: The result is not right.\n",
    ]

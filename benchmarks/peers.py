"""droidlab beside three other graders, each in an environment of its own.

All grade the same notebook. The peers get one light test per function. droidlab runs
its real checks, and judges the saved files and detector.py as well.
"""

import argparse
import json
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import figures
import nbformat
from nbformat import NotebookNode, v4
from uv import find_uv_bin

from droidlab.release.lesson.folder import find_assignment
from droidlab.release.lesson.solved import Solved

PEERS = {"otter-grader": "7.0.0", "nbgrader": "0.9.6", "pytest-prairielearn-grader": "0.3.1"}
ALSO_NEEDS = {"pytest-prairielearn-grader": ["nbformat", "networkx", "pandas", "plot-serializer"]}
LIBRARIES = "numpy opencv-python-headless scikit-learn matplotlib tensorflow keras keras-hub safetensors huggingface-hub ipykernel"  # noqa: E501
NAME = "r2d2_hw4.ipynb"
TESTS = [
    "face_vectors.shape == (2000, 4096)",
    "np.allclose(average_face, faces.mean(0).ravel())",
    "np.allclose(C[0], A @ A[0])",
    "np.isclose(np.linalg.norm(C @ (v := eigenvectors[:, 0])), v @ C @ v)",
    "np.allclose(eigenfaces[0], eigenvectors[:, 0] @ A)",
    "proj2face_space(A[0], eigenfaces[:20]).shape == (4096,)",
    "np.isclose(dist2face_space(A[0], 0 * A[0]) ** 2, A[0] @ A[0])",
]


def peers_notebook() -> NotebookNode:
    notebook = Solved(find_assignment("r2d2_hw4")).notebook()
    cells = notebook.cells[:-1]
    for number, test in enumerate(TESTS):
        marks = {"grade": True, "solution": False, "locked": True, "points": 1, "schema_version": 3}
        metadata = {"nbgrader": marks | {"grade_id": f"test{number}"}}
        cells.append(v4.new_code_cell(f"assert {test}", metadata=metadata))
    notebook.cells = cells
    return notebook


def run(environment: Path, command: str, folder: Path) -> None:
    program, *arguments = command.split()
    done = subprocess.run(
        ["bash", "-c", 'source "$0/bin/activate"; exec "$@"', environment, program, *arguments],
        cwd=folder,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")


PRAIRIELEARN_TESTS = f"""
import builtins, pytest
from pytest_prairielearn_grader import ConfigObject

autograder_config = ConfigObject(
    sandbox_timeout=1800,
    student_code_pattern="{NAME}",
    import_blacklist=["antigravity"],
    builtin_whitelist=[name for name in dir(builtins) if not name.startswith("_")],
)

@pytest.mark.grading_data(points=1)
@pytest.mark.parametrize("number", range({len(TESTS)}))
def test_answer(module_sandbox, number):
    assert module_sandbox.query("passed")[number]
"""
"""The tests share one run of the notebook, which is its quickest way."""


def install(peer: str, environment: Path, libraries: str, *others: str) -> Path:
    """`libraries` get the versions that droidlab has here, and `others` their newest."""
    pins = [f"{name}=={version(name)}" for name in libraries.split()]
    subprocess.run([find_uv_bin(), "venv", "-q", "-p", sys.executable, environment], check=True)
    command = [find_uv_bin(), "pip", "install", "-q", "--compile-bytecode", "-p", environment]
    wanted = [f"{peer}=={PEERS[peer]}", *pins, *others, *ALSO_NEEDS.get(peer, [])]
    subprocess.run([*command, *wanted], check=True)
    return environment


def otter(
    environment: Path, folder: Path, files: Path, notebook: NotebookNode
) -> Callable[[], bool]:
    shutil.copytree(files, folder)
    (folder / "tests").mkdir()
    for number, test in enumerate(TESTS):
        case = {"code": f">>> bool({test})\nTrue", "hidden": True}
        suite = {
            "name": f"q{number}",
            "points": 1,
            "suites": [{"cases": [case], "type": "doctest"}],
        }
        (folder / "tests" / f"q{number}.py").write_text(f"OK_FORMAT = True\ntest = {suite!r}\n")
    run(environment, "otter generate " + " ".join(file.name for file in files.iterdir()), folder)
    nbformat.write(notebook, folder / NAME)

    def grade() -> bool:
        run(environment, f"otter run -a autograder.zip {NAME}", folder)
        tests = json.loads((folder / "results.json").read_bytes())["tests"]
        return sum(test.get("score", 0) for test in tests) == len(TESTS)

    return grade


def nbgrader(
    environment: Path, folder: Path, files: Path, notebook: NotebookNode
) -> Callable[[], bool]:
    source, submitted = folder / "source" / "hw", folder / "submitted" / "student" / "hw"
    shutil.copytree(files, source)
    submitted.mkdir(parents=True)
    for place in (source, submitted):
        nbformat.write(notebook, place / NAME)
    (folder / "nbgrader_config.py").write_text("c = get_config()\nc.Execute.timeout = 1800\n")
    run(environment, "nbgrader generate_assignment hw", folder)

    def grade() -> bool:
        run(environment, "nbgrader autograde hw --force", folder)
        with sqlite3.connect(folder / "gradebook.db") as gradebook:
            return gradebook.execute("select sum(auto_score) from grade").fetchone()[0] == len(
                TESTS
            )

    return grade


def prairielearn(
    environment: Path, folder: Path, files: Path, notebook: NotebookNode
) -> Callable[[], bool]:
    shutil.copytree(files, folder)
    (folder / "test_hw.py").write_text(PRAIRIELEARN_TESTS)
    (student := folder / "test_hw").mkdir()
    nbformat.write(notebook, student / NAME)
    passed = ", ".join(f"bool({test})" for test in TESTS)
    (student / "trailing_code.py").write_text(f"\npassed = [{passed}]\n")

    def grade() -> bool:
        # Unlike a kernel, its sandbox does not import from the working folder.
        run(environment, "env PYTHONPATH=. pytest -q test_hw.py", folder)
        return bool(json.loads((folder / "autograder_results.json").read_bytes())["score"] == 1)

    return grade


def ours(release: Path, folder: Path, notebook: NotebookNode) -> Callable[[], bool]:
    shutil.copytree(release / "reference", folder, ignore=shutil.ignore_patterns("*.keras"))
    nbformat.write(notebook, folder / NAME)
    command = [
        Path(sys.executable).with_name("droidlab"),
        "grade",
        release / "autograder.zip",
        folder,
    ]
    return lambda: json.loads(subprocess.check_output([*command, "--json"]))["score"] == 55


def seconds(grade: Callable[[], bool]) -> float:
    started = time.perf_counter()
    if not grade():
        sys.exit("A right submission did not get full marks.")
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", type=Path, required=True)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        environments = {peer: install(peer, Path(scratch, peer), LIBRARIES) for peer in PEERS}
        work, notebook = Path(scratch, "work"), peers_notebook()
        shutil.unpack_archive(options.release / "handout.zip", files := work / "files")
        (files / NAME).unlink()
        own = seconds(ours(options.release, work / "ours", notebook))
        theirs = {
            peer: seconds(prepare(environments[peer], work / peer, files, notebook))
            for peer, prepare in zip(PEERS, (otter, nbgrader, prairielearn), strict=True)
        }
    for peer, taken in theirs.items():
        print(f"{peer}: {taken:.2f} s, {taken / own:.1f} times as long")
    figures.report(
        "The whole assignment, which only the peers train, beside the fastest peer",
        f"{min(theirs.values()) / own:.1f} times as fast ({own:.2f} s)",
        "10 times",
    )


if __name__ == "__main__":
    main()

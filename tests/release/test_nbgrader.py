"""The export, through the real nbgrader."""

import os
import shutil
import subprocess
import sys
import zipfile

import nbformat
import pytest
from nbgrader.api import Gradebook
from nbgrader.converters import Autograde
from nbgrader.coursedir import CourseDirectory
from nbgrader.preprocessors import Execute
from traitlets.config.loader import PyFileConfigLoader

from droidlab.main import main
from droidlab.publish.leaks import Secrets
from droidlab.publish.released import find_releases
from submissions import DROIDLAB, Results, worker_for

POINTS = {"standardize": 3.5, "mean_squared_error": 2, "guesses.p": 4}
PARTLY_RIGHT = """
lab.save("guesses.p", lab.load("guesses.p")[:120] + [0] * 120)
print("Noise, which must cost nothing.", file=__import__("sys").stderr)
__import__("os").chdir("..")
"""

pytestmark = pytest.mark.slow


def nbgrader(course, *arguments):
    command = [
        sys.executable,
        "-c",
        "import droidlab.release, nbgrader.apps.nbgraderapp as n; n.main()",
    ]
    # It runs alembic by name.
    env = os.environ | {"PATH": f"{DROIDLAB.parent}:{os.environ['PATH']}"}
    return subprocess.run(
        [*command, *arguments], cwd=course, env=env, capture_output=True, text=True
    )


def export(small_course, out):
    return main(["nbgrader", "--release", str(small_course / "dist"), "--out", str(out)])


@pytest.fixture(scope="module")
def course(small_course, tmp_path_factory):
    course = tmp_path_factory.mktemp("nbgrader")
    assert export(small_course, course) == 0
    # As an instructor who tries the solved notebook would.
    trying = "import droidlab_nbgrader as d; d.start(); open('saved.p', 'w')"
    subprocess.run([sys.executable, "-Bc", trying], cwd=course / "source" / "small", check=True)
    done = nbgrader(course, "generate_assignment", "small")
    assert done.returncode == 0, done.stderr
    return course


@pytest.fixture(scope="module")
def marks(course):
    for student in ("solution", "skeleton", "partly"):
        shutil.copytree(course / "release" / "small", course / "submitted" / student / "small")
    solved = nbformat.read(course / "source" / "small" / "small.ipynb", 4)
    nbformat.write(solved, course / "submitted" / "solution" / "small" / "small.ipynb")
    for cell in solved.cells:
        cell.source = cell.source.replace("np.mean((truth", "np.sum((truth")
    solved.cells.insert(-4, nbformat.v4.new_code_cell(PARTLY_RIGHT))
    nbformat.write(solved, course / "submitted" / "partly" / "small" / "small.ipynb")
    done = nbgrader(course, "autograde", "small")
    assert done.returncode == 0, done.stderr
    with Gradebook(f"sqlite:///{course}/gradebook.db") as gradebook:
        return {
            submission.student_id: {
                grade.name.removeprefix("marks-").replace("-", "."): (
                    grade.auto_score,
                    grade.max_score,
                    grade.needs_manual_grade,
                )
                for grade in submission.notebooks[0].grades
            }
            for submission in gradebook.assignment_submissions("small")
        }


def test_the_solution_gets_the_courses_points_and_the_skeleton_none(marks):
    for_staff = {"ANSWER_1": (None, 2, True)}
    assert marks["solution"] == {n: (p, p, False) for n, p in POINTS.items()} | for_staff
    assert marks["skeleton"] == {n: (0, p, False) for n, p in POINTS.items()} | for_staff


def test_part_marks_and_diagnoses_are_our_own_graders(marks, course, small_course):
    graded = course / "autograded" / "partly" / "small"
    with worker_for(small_course / "dist" / "small") as worker:
        ours = Results(worker.grade(graded))
    scores = {name: marks["partly"][name][0] for name in POINTS}
    assert scores == {name: ours.tests[name]["score"] for name in POINTS}
    assert (scores["standardize"], scores["mean_squared_error"]) == (3.5, 0)
    assert 0 < scores["guesses.p"] < 4
    assert "Take their mean" in (graded / "small.ipynb").read_text()


def test_nothing_secret_is_handed_out(course, small_course):
    secrets = Secrets(find_releases(small_course / "dist", []))

    def leaks(folder):
        files = [file for file in (course / folder).rglob("*") if file.is_file()]
        return [leak for file in files for leak in secrets.found_in(file.name, file.read_bytes())]

    assert leaks("release") == []
    assert leaks("source") == ["small.ipynb holds the solution to small's standardize"]
    assert leaks("droidlab_graders")
    assert not (course / "release" / "small" / "saved.p").exists()
    assert (course / "droidlab_graders" / "small" / "saved.p").exists()


def test_a_fault_of_the_graders_records_no_mark(marks, course):
    shutil.copytree(course / "submitted" / "solution", course / "submitted" / "unlucky")
    grader = course / "droidlab_graders" / "small.zip"
    grader.rename(aside := grader.with_suffix(".aside"))
    done = nbgrader(course, "autograde", "small", "--student", "unlucky")
    aside.rename(grader)
    assert done.returncode == 1
    assert "droidlab_graders/small.zip is not in the course's folder" in done.stderr
    with Gradebook(f"sqlite:///{course}/gradebook.db") as gradebook:
        grades = gradebook.find_submission("small", "unlucky").notebooks[0].grades
        assert {grade.auto_score for grade in grades} == {None}


def test_slow_cells_and_students_scripts_are_provided_for(small_course, tmp_path):
    dist = shutil.copytree(small_course / "dist", tmp_path / "dist")
    with zipfile.ZipFile(dist / "small" / "handout.zip", "a") as handout:
        handout.writestr("script.py", "")
    assert export(tmp_path, tmp_path) == 0
    config = PyFileConfigLoader("nbgrader_config.py", str(tmp_path)).load_config()
    assert Execute(config=config).timeout == 1800
    kept = Autograde(CourseDirectory(), config=config).exclude_overwriting
    assert kept == {"small": ["script.py"]}


def test_an_existing_course_keeps_its_settings_and_assignments(small_course, tmp_path, capsys):
    (tmp_path / "nbgrader_config.py").write_text("c.CourseDirectory.course_id = 'mine'\n")
    (tmp_path / "source" / "small").mkdir(parents=True)
    (own := tmp_path / "source" / "small" / "small.ipynb").write_text("my own")
    assert export(small_course, tmp_path) == 1
    assert "your own source/small/small.ipynb" in capsys.readouterr().err
    assert own.read_text() == "my own"
    own.unlink()
    assert export(small_course, tmp_path) == 0
    assert 'load_subconfig("droidlab_config.py")' in capsys.readouterr().out
    assert (tmp_path / "nbgrader_config.py").read_text().count("\n") == 1
    assert (tmp_path / "droidlab_graders").stat().st_mode & 0o077 == 0

import json
import pickle
import re
import resource
import shutil
import signal
import stat
import subprocess
import zipfile
from pathlib import Path

import nbformat
import pytest

from droidlab.publish.leaks import Secrets
from droidlab.publish.released import Released
from droidlab.release.data.secret import course_secret
from droidlab.release.lesson.folder import find_assignment, find_assignments
from droidlab.release.lesson.skeleton import student_files
from droidlab.release.lesson.solved import Solved
from droidlab.release.packing.autograder import CONTAINER
from droidlab.release.proof.samples import read_samples
from droidlab_autograder.answer_key import AnswerKey
from droidlab_autograder.zip_layout import read_manifest
from droidlab_check.errors import UserError
from submissions import Results, droidlab, printed_by, release_in, write_files, zipped

ROOT = Path(__file__).parents[2]
CONTENT = find_assignment("r2d2_hw4")


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.mark.parametrize("content", find_assignments([]), ids=lambda content: content.name)
def test_committed_skeletons_are_current(content):
    committed = ROOT / "assignments" / content.name
    for name, text in student_files(content).items():
        assert (committed / name).read_text(encoding="utf-8") == text, "run `make skeletons`"


def test_the_handout_holds_no_solution_and_no_label(r2d2_release):
    handout = members(r2d2_release / "handout.zip")
    everything = b"".join(file for name, file in handout.items() if not name.endswith(".p")).decode(
        "latin-1"
    )
    solutions = "".join(file.read_text() for file in CONTENT.path.glob("*.py"))
    bodies = re.findall(r"### BEGIN SOLUTION\n(.*?)### END SOLUTION", solutions, re.S)
    last_lines = [body.strip().split("\n")[-1].strip() for body in bodies]
    assert len(bodies) > 10
    assert [line for line in last_lines if len(line) > 20 and line in everything] == []
    assert "A @ A.T" not in everything and "linalg.eig" not in everything
    secrets = Secrets([Released(r2d2_release)])
    assert list(secrets.found_in("handout", (r2d2_release / "handout.zip").read_bytes())) == []
    # The same search does find the labels, once they are there.
    labels = AnswerKey.from_zip(r2d2_release / "autograder.zip").labels
    planted = zipped({"extra.p": pickle.dumps({"y": labels})})
    assert "hidden labels" in next(secrets.found_in("handout", planted))


def test_the_zip_has_gradescopes_layout(r2d2_release):
    with zipfile.ZipFile(r2d2_release / "autograder.zip") as archive:
        for name in ("setup.sh", "run_autograder"):
            assert archive.getinfo(name).external_attr >> 16 & stat.S_IXUSR
            assert archive.read(name).startswith(b"#!")
        assert not [name for name in archive.namelist() if "masks.py" in name]


def test_setup_names_an_image_whose_python_is_too_old(tmp_path):
    old = '#!/bin/sh\ncase "$*" in --version) echo Python 3.8.10;; *version_info*) exit 1;; esac'
    (write_files(tmp_path, {"python3": old}) / "python3").chmod(0o755)
    settings = {"PATH": f"{tmp_path}:/usr/bin:/bin"}
    command = ["bash", CONTAINER / "setup.sh"]
    done = subprocess.run(command, env=settings, capture_output=True, text=True)
    assert done.returncode == 1
    assert "has Python 3.8.10" in done.stderr and "choose Ubuntu 22.04" in done.stderr


def test_results_follow_the_contract(r2d2_release):
    done = droidlab("grade", r2d2_release / "autograder.zip", r2d2_release / "reference", "--json")
    results = Results(json.loads(done.stdout))
    sections = {}
    for test in results.tests.values():
        sections[test["number"]] = sections.get(test["number"], 0) + test["score"]
    assert sections == {"1.1": 5, "1.2": 10, "1.3": 10, "2.1": 3, "2.2": 7, "2.3": 10, "2.4": 10}
    key = AnswerKey.from_zip(r2d2_release / "autograder.zip")
    assert results.data["leaderboard"][0]["value"] == round(
        key.manifest.reference_scores["best.p"], 4
    )
    assert "SAMPLE DATA" in results.output


def test_marks_start_above_a_colour_rule_and_the_best_model_leads(r2d2_release):
    manifest = read_manifest(r2d2_release / "autograder.zip")
    scores, baselines = manifest.reference_scores, manifest.baseline_scores
    assert max(scores, key=scores.get) == "best.p"
    assert all(0.5 < baselines[name] < score for name, score in scores.items())


def test_there_are_enough_sample_answers():
    wrong = [not sample.is_right for sample in read_samples(Solved(CONTENT))]
    assert wrong.count(False) >= 25
    assert wrong.count(True) >= 50


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["nonsense"], "Choose from: "),
        (["r2d2_hw4", "--data", "."], "lfwcrop"),
        (["--handout-url", "drive.google.com"], "must start with https://"),
    ],
)
def test_a_release_that_cannot_be_made_says_why_and_writes_nothing(tmp_path, arguments, says):
    done = droidlab("release", *arguments, cwd=tmp_path)
    assert done.returncode == 1
    assert says in done.stderr and "Traceback" not in done.stderr
    assert not list(tmp_path.glob("dist/[!.]*"))


def test_a_lesson_may_print_and_import_what_looks_like_the_labs_own(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("scales"), tmp_path / "solutions" / "scales")
    cell = """from sklearn.preprocessing import LabelEncoder
from droidlab_kit import drawing
print("✗ standardize: a cross marks a wrong answer")"""
    lesson = (
        (folder / "lesson.md")
        .read_text()
        .replace("import numpy as np", f"import numpy as np\n{cell}")
    )
    write_files(folder, {"lesson.md": lesson, "requirements.txt": "opencv-python\nscikit-learn"})
    release = release_in(tmp_path, "scales")
    assert "✗ standardize" in printed_by(
        *nbformat.read(release / "reference/scales.ipynb", 4).cells
    )
    assert "droidlab_kit/drawing.py" in members(release / "handout.zip")
    assert "library/droidlab_kit/drawing.py" in members(release / "autograder.zip")


def test_the_secret_is_made_once_private_and_never_replaced(tmp_path):
    path = tmp_path / ".droidlab" / "secret"
    secret = course_secret(path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    path.write_text(f"\ufeff{secret.hex().upper()}\r\n", encoding="utf-8")
    assert course_secret(path) == secret
    path.write_text("oops")
    with pytest.raises(UserError, match="backup"):
        course_secret(path)
    assert path.read_text() == "oops"


def test_a_full_disk_leaves_no_empty_secret(tmp_path):
    def no_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))

    done = droidlab("release", "r2d2_hw4", cwd=tmp_path, preexec_fn=no_room)
    assert done.returncode == 1 and "too large" in done.stderr
    assert not (tmp_path / ".droidlab" / "secret").exists()

import json
import shutil
import subprocess
import zipfile

import numpy as np
import psutil
import pytest

from droidlab.release.data.fingerprint import Fingerprint, refuse_other_data
from droidlab_check.errors import UserError
from droidlab_datasets.prepared import PreparedData
from submissions import DROIDLAB, Results, droidlab, write_files


@pytest.fixture
def clone(course, tmp_path):
    return shutil.copytree(course, tmp_path / "clone")


def refusal(folder, *arguments):
    before = (folder / "dist/coins/handout.zip").stat().st_mtime_ns
    done = droidlab("release", *arguments, cwd=folder)
    assert done.returncode == 1 and len(done.stderr.splitlines()) <= 2, done.stderr
    assert (folder / "dist/coins/handout.zip").stat().st_mtime_ns == before
    return done.stderr


def test_nothing_is_built_when_nothing_has_changed(course):
    assert "up to date" in droidlab("release", cwd=course).stdout


def test_a_corrected_check_keeps_data_predictions_and_cut_offs(course, clone):
    checks, recorded = clone / "solutions/coins/checks.py", clone / "fingerprints/coins.json"
    checks.write_text(checks.read_text().replace("1e-6", "1e-5"))
    unluckier = json.loads(recorded.read_text()) | {"reference_scores": {"best.p": 0.9}}
    recorded.write_text(json.dumps(unluckier))
    assert "Done." in droidlab("release", cwd=clone).stdout
    old, new = (folder / "dist" / "coins" for folder in (course, clone))
    with (
        zipfile.ZipFile(old / "handout.zip") as first,
        zipfile.ZipFile(new / "handout.zip") as last,
    ):
        assert first.read("coins.p") == last.read("coins.p")
    done = droidlab("grade", new / "autograder.zip", old / "reference", "--json")
    results = Results(json.loads(done.stdout))
    assert results.score == 10 and "full from 0.820" in results.said("best.p")


def test_a_clone_without_the_secret_is_stopped(clone):
    shutil.rmtree(clone / ".droidlab")
    assert "Copy that file from whoever released first" in refusal(clone)
    assert not (clone / ".droidlab").exists()


def test_another_secret_is_stopped(clone):
    (clone / ".droidlab/secret").write_text("ab" * 32)
    assert "another secret" in refusal(clone)


def test_changed_data_is_stopped(clone):
    (clone / "mint/count").write_text("44")
    message = refusal(clone)
    assert "(the test split, coins.p)" in message and "delete fingerprints/coins.json" in message


def test_the_sample_never_replaces_a_real_release(clone):
    assert "holds the real release" in refusal(clone, "--data", "sample")


@pytest.mark.slow
def test_an_interrupted_release_ends_its_processes_and_keeps_the_old_files(clone):
    lesson = clone / "solutions/coins/lesson.md"
    lesson.write_text(lesson.read_text().replace("lab.pack()", "while True: pass\nlab.pack()"))
    (another := clone / "dist" / ".building-coins-1-other").mkdir()
    with subprocess.Popen([DROIDLAB, "release"], cwd=clone, stdout=subprocess.PIPE) as process:
        next(line for line in process.stdout if line.endswith(b"Coins\n"))
        children = psutil.Process(process.pid).children(recursive=True)
        process.terminate()
    alive = psutil.wait_procs(children, timeout=20)[1]
    assert process.returncode == 130 and all(child.status() == "zombie" for child in alive)
    left = {path.name for path in (clone / "dist").iterdir()}
    assert left == {"coins", ".cache", ".gitignore", another.name}


def test_a_fingerprint_notices_the_images_that_models_are_marked_on():
    def taken(shade):
        tests = {"test": (np.full((2, 4, 4), shade), np.arange(2))}
        return Fingerprint.of(b"secret", PreparedData(model_tests=tests))

    with pytest.raises(UserError, match="the images that models are marked on"):
        refuse_other_data("coins", taken(1), taken(2))
    # Those of version 0.2 have no such entry.
    refuse_other_data("coins", Fingerprint.of(b"secret", PreparedData()), taken(2))


def edited(clone, file, old, new):
    path = clone / "solutions/coins" / file
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    return droidlab("release", cwd=clone)


def test_new_wording_points_and_checks_reach_a_release_without_running_the_notebook(clone):
    checks = clone / "solutions/coins/checks.py"
    checks.write_text(checks.read_text().replace("points=2", "points=3"))
    done = edited(clone, "lesson.md", "# Coins", "# Coins\n\nHeads look brighter.")
    assert "Done." in done.stdout and "Running the solved notebook" not in done.stdout
    assert "The solution gets 11 of 11" in done.stdout
    reference = (clone / "dist/coins/reference/coins.ipynb").read_text()
    assert "Heads look" in reference and "Saved best.p" in reference
    lax = edited(clone, "checks.py", "tolerance=1e-6", "tolerance=1e6")
    assert "kept its marks" in lax.stderr and "Running the solved notebook" not in lax.stdout


def test_a_changed_check_is_tried_on_the_handouts_inputs_too(clone):
    first = np.random.default_rng(0).uniform(1, 9, 7)[0]
    picky = f"    assert weights[0] != {first}, 'unlucky'\n    expect(theirs"
    done = edited(clone, "checks.py", "    expect(theirs", picky)
    assert "In the handout, the solution fails read_weights: unlucky" in done.stderr


def handed_out(clone, name):
    with zipfile.ZipFile(clone / "dist/coins/handout.zip") as handout:
        return handout.read(name)


@pytest.mark.slow
def test_whatever_data_py_reads_or_imports_is_never_stale(clone):
    write_files(clone, {"elsewhere/word.txt": "old", "elsewhere/marks.py": "MARK = b'?'"})
    reading = (
        "import subprocess, sys\n"
        "sys.path.append('elsewhere')\n"
        "from marks import MARK\n"
        "WORD = subprocess.check_output(['cat', 'elsewhere/word.txt']) + MARK\n\n"
    )
    path = clone / "solutions/coins/data.py"
    path.write_text(
        reading + path.read_text().replace('{"coins.p"', '{"word": WORD.decode(), "coins.p"')
    )
    shutil.rmtree(clone / "dist")
    for changed, expected in (
        ({}, b"old?"),
        ({"elsewhere/word.txt": "new"}, b"new?"),
        ({"elsewhere/marks.py": "MARK = b'!!'"}, b"new!!"),
    ):
        done = droidlab("release", "--data", "sample", cwd=write_files(clone, changed))
        assert "Running the solved notebook" in done.stdout, done.stderr
        assert handed_out(clone, "word") == expected


@pytest.mark.slow
def test_a_baseline_is_made_again_when_a_module_that_it_imports_changes(clone):
    baselines = (
        "from droidlab_check import baseline\n"
        "@baseline('best.p')\n"
        "def always():\n"
        "    from .guesses import GUESSES\n"
        "    return GUESSES\n"
    )
    files = {"baselines.py": baselines, "guesses.py": "GUESSES = [0] * 40"}
    write_files(clone / "solutions/coins", files)
    assert "always: 0.500" in droidlab("release", cwd=clone).stdout
    assert "39 predictions" in edited(clone, "guesses.py", "40", "39").stderr

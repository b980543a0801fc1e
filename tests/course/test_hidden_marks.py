import json
import shutil
import zipfile

import pytest

from submissions import droidlab


@pytest.fixture(scope="module")
def hiding(course, tmp_path_factory):
    """The same course, released again once its marks are to be hidden."""
    folder = shutil.copytree(course, tmp_path_factory.mktemp("hiding") / "course")
    with (folder / "course.toml").open("a") as settings:
        settings.write('visibility = "after_published"\n')
    done = droidlab("release", cwd=folder)
    assert done.returncode == 0, done.stdout + done.stderr
    return folder / "dist" / "coins"


def shown_to_students(results):
    tests = [t for t in results["tests"] if t.get("visibility", results["visibility"]) == "visible"]
    return results["output"], results["leaderboard"], tests


def test_right_and_wrong_work_look_alike_to_students_and_not_to_staff(hiding, tmp_path):
    spoilt = shutil.copytree(hiding / "reference", tmp_path / "spoilt")
    (spoilt / "best.p").write_bytes(b"")
    right, wrong = (
        json.loads(droidlab("grade", hiding / "autograder.zip", work, "--json").stdout)
        for work in (hiding / "reference", spoilt)
    )
    assert shown_to_students(right) == shown_to_students(wrong)
    assert "until grades are published" in right["output"]
    assert [test["visibility"] for test in right["tests"][:2]] == ["after_published"] * 2
    assert (right["score"], wrong["score"]) == (10, 2)
    said = droidlab("grade", hiding / "autograder.zip", hiding / "reference").stdout
    assert said.endswith("Balanced accuracy: 1.0\nScore: 10 of 10\n")


def test_the_handout_says_so(hiding, course):
    for release, is_hidden in ((hiding, True), (course / "dist" / "coins", False)):
        with zipfile.ZipFile(release / "handout.zip") as handout:
            assert (b"until grades are published" in handout.read("README.md")) == is_hidden

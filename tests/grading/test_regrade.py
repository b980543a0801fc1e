import csv
import signal
import subprocess
import time

import pytest

from submissions import AVERAGE, DROIDLAB, FLATTEN, IMPORTS, droidlab, notebook, write_files, zipped

SUM = "def cal_avgface(v):\n    print('<script>')\n    return v.sum(0)"


def rows(out):
    with (out / "grades.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["name"]: row for row in csv.DictReader(file)}


@pytest.fixture
def regrade(release, tmp_path):
    arguments = [
        "regrade",
        release / "autograder.zip",
        tmp_path / "class",
        "--out",
        tmp_path / "out",
    ]
    return [DROIDLAB, *arguments]


def test_an_export_gives_grades_feedback_and_a_report(release, tmp_path):
    metadata = """
submission_1:
  :submitters:
  - {":name": "=Ada <b>", ":sid": "007", ":email": ada@example.org}
  - {":name": Bo, ":sid": "8", ":email": bo@example.org}
submission_2:
  :submitters:
  - {":name": Cy}
submission_3:
  :submitters:
  - {":name": Di}
"""
    export = {
        "assignment_1_export/submission_metadata.yml": metadata,
        "assignment_1_export/submission_1/r2d2_hw4.ipynb": notebook(IMPORTS, FLATTEN, SUM),
        "assignment_1_export/submission_2/r2d2_hw4.ipynb": notebook(SUM),
    }
    write_files(tmp_path, {"export.zip": zipped(export)})
    out = tmp_path / "out"
    done = droidlab("regrade", release / "autograder.zip", tmp_path / "export.zip", "--out", out)
    grades = rows(out)
    assert [float(grades[name]["score"]) for name in ("'=Ada <b>", "Bo", "Cy")] == [2, 2, 0]
    assert (grades["Di"]["score"], done.returncode) == ("", 3)
    assert "lacks its files" in grades["Di"]["status"]
    page = (out / grades["Bo"]["feedback"]).read_text()
    assert "sum of the faces" in page
    assert "<script>" not in page and "<b>" not in page
    assert ">2</td><td><code>cal_avgface</code></td>" in (out / "report.html").read_text()


def test_resumes_after_a_kill_and_notices_a_changed_submission(regrade, tmp_path):
    write_files(
        tmp_path / "class", {f"s{n}/a.ipynb": notebook(IMPORTS, AVERAGE) for n in range(60)}
    )
    results = tmp_path / "out" / "results"
    with subprocess.Popen(regrade, stderr=subprocess.DEVNULL) as first:
        while first.poll() is None and len(list(results.glob("*.json"))) < 4:
            time.sleep(0.01)
        first.send_signal(signal.SIGKILL)
    assert not (tmp_path / "out" / "grades.csv").exists()
    finished = {file: file.stat().st_mtime_ns for file in results.glob("*.json")}
    changed = min(finished)
    write_files(tmp_path / "class", {f"{changed.stem}/a.ipynb": notebook(SUM)})
    subprocess.run(regrade, check=True)
    assert [file for file, at in finished.items() if file.stat().st_mtime_ns != at] == [changed]
    scores = {name: float(row["score"]) for name, row in rows(tmp_path / "out").items()}
    assert scores == {f"s{n}": 2 for n in range(60)} | {changed.stem: 0}

import csv
import signal
import subprocess
import time

import pytest
import yaml
from droidlab.term.reports import write_reports

from droidlab.term.store import Store
from droidlab_autograder.archive import read_manifest
from droidlab_autograder.export import ExportedSubmission, Person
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
    assert (
        '>2</td><td class="left"><code>cal_avgface</code></td>' in (out / "report.html").read_text()
    )


def test_predictions_past_the_daily_limit_stay_unscored(release, regrade, tmp_path):
    ranked = read_manifest(release / "autograder.zip")["ranked_file"]
    scored = {ranked: {"digest": "0", "score": 0.0}}
    attempts = [{"time": f"2027-02-27T0{hour}:00:00+00:00", "files": scored} for hour in range(10)]
    listed = {
        name: {
            ":submitters": [{":name": name}],
            ":created_at": "2027-02-27 12:00:00.5 Z",
            ":results": {"score": 0, "extra_data": {"attempts": attempts[:count]}},
        }
        for name, count in (("within", 9), ("past", 10))
    }
    files = {f"{name}/{ranked}": (release / "reference" / ranked).read_bytes() for name in listed}
    write_files(tmp_path / "class", files | {"submission_metadata.yml": yaml.dump(listed)})
    subprocess.run(regrade, check=True)
    marks = {name: float(row[ranked]) for name, row in rows(tmp_path / "out").items()}
    assert marks["past"] == 0 < marks["within"]


def test_a_plot_for_staff_is_shown_but_none_of_its_html(tmp_path):
    plot = '<img src="data:image/png;base64,iVBORw0KGgo="'
    output = (
        f'<p>{plot} onerror="a()"><img src="//x/y"><script>b()</script></p><p>&lt;b&gt;Axes</p>'
    )
    tests = [
        {"name": "mean", "number": "1", "score": 2, "max_score": 2, "status": "passed"},
        {"name": "best.p", "number": "2", "score": 0, "max_score": 0, "status": "passed"},
        {"name": "loss.png", "output": output, "output_format": "html"},
    ]
    extra = {"grader_faults": {}, "flags": []}
    submission, store = ExportedSubmission("ada", tmp_path, [Person("Ada")]), Store(tmp_path / "r")
    store.write(submission, "", {"score": 2, "output": "", "tests": tests, "extra_data": extra})
    points = {"mean": 2, "best.p": 0}
    manifest = {"title": "Means", "sample": False, "points": points, "for_staff": []}
    assert write_reports(tmp_path, manifest, [submission], store) == 0
    assert [rows(tmp_path)["Ada"][name] for name in ("score", "mean")] == ["2", "2"]
    assert "<td>-1</td>" not in (tmp_path / "report.html").read_text()
    page = (tmp_path / "feedback" / "ada.html").read_text()
    assert plot in page and "&lt;b&gt;Axes" in page
    assert not any(text in page for text in ("onerror", "//x/y", "<script", "<b>"))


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

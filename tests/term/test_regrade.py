"""`droidlab regrade` with a real grader."""

import os
import signal
import subprocess
import time

import yaml

from droidlab_autograder.zip_layout import read_manifest
from submissions import DROIDLAB, droidlab, notebook, write_files, zipped

RIGHT = "def mean_squared_error(a, b):\n    return float(((a - b) ** 2).mean())"
SUM = "def mean_squared_error(a, b):\n    print('<script>')\n    return ((a - b) ** 2).sum()"


def test_from_an_export_to_the_gradebook(starter, term):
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
        "assignment_1_export/submission_1/scales.ipynb": notebook(RIGHT, "ANSWER_1 = 'Units.'"),
        "assignment_1_export/submission_2/scales.ipynb": notebook(SUM),
    }
    write_files(term.path, {"export.zip": zipped(export)})
    assert term.run("regrade", starter, "export.zip", "--out", term.out) == 3
    ada, bo, cy, di = term.rows()
    assert (ada["name"], bo["ANSWER_1"]) == ("'=Ada <b>", "Units.")
    assert [row["score"] for row in (ada, bo, cy, di)] == ["2", "2", "0", ""]
    assert "lacks its files" in di["status"]
    assert "sum of the squares" in term.read(cy["feedback"])
    assert "<script>" not in term.read(cy["feedback"]) and "<b>" not in term.read(bo["feedback"])
    assert term.read(bo["feedback"]).count("Units.") == 1
    report = term.read("report.html")
    diagnosed, missing = report.split('id="mistakes"')[1].split('id="missing"')
    assert "sum of the squares" in diagnosed
    assert "standardize" in missing and "standardize" not in diagnosed
    term.mark("submission_1,ANSWER_1,0.5,Give an example.", "submission_2,ANSWER_1,0,")
    assert term.gradebook() == 3
    assert term.totals() == ["2.5", "2.5", "0", ""]
    assert "Give an example." in term.read(bo["feedback"])


def test_nobody_in_a_plain_folder_vanishes(starter, term, capsys):
    whole = zipped({"scales.ipynb": notebook(RIGHT)})
    files = {"a.py": RIGHT, "b.ipynb.txt": notebook(RIGHT), "c.7z": "7z", "d.zip": whole[:40]}
    write_files(term.path / "class", files | {"e.pdf": "", "f.zip": whole})
    (term.path / "class" / "g").mkdir()
    assert term.run("regrade", starter, "class", "--out", term.out) == 0
    rows = {row["name"]: row for row in term.rows()}
    assert list(rows) == list("abcdfg") and all(row["flags"] for row in rows.values())
    assert (rows["b"]["score"], rows["f"]["score"]) == ("2", "2")
    assert "identical to that of b" in rows["f"]["flags"]
    printed = capsys.readouterr()
    assert "e.pdf" in printed.out and "e.pdf" in term.read("report.html")
    assert "Graded 6 of 6" in printed.err and "00:00 left" in printed.err


def test_a_folder_with_a_decomposed_accent_is_marked_and_matched(starter, term):
    write_files(term.path, {"class/Zoe\u0308/a.ipynb": notebook(RIGHT)})
    write_files(term.path, {"lms.csv": "Name,SID,HW\nZo\u00eb,7,\n"})
    term.run("regrade", starter, "class", "--out", term.out)
    term.mark("Zo\u00eb,ANSWER_1,1,")
    assert term.gradebook("--into", "lms.csv", "--column", "HW") == 0
    assert term.totals("HW") == ["3"]


def test_predictions_past_the_daily_limit_stay_unscored(release, term, tmp_path):
    ranked = read_manifest(release / "autograder.zip").ranked_file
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
    assert term.run("regrade", release / "autograder.zip", "class", "--out", term.out) == 0
    marks = {row["name"]: float(row[ranked]) for row in term.rows()}
    assert marks["past"] == 0 < marks["within"]


def test_it_carries_on_after_being_stopped_and_runs_alone(starter, term):
    write_files(term.path / "class", {f"s{n}/a.ipynb": notebook(RIGHT) for n in range(30)})
    arguments = ["regrade", starter, "class", "--out", term.out, "--jobs", "1"]
    results = term.out / "results"

    def started(count):
        options = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True}
        process = subprocess.Popen([DROIDLAB, *arguments], **options)
        while process.poll() is None and len(list(results.glob("*.json"))) < count:
            time.sleep(0.005)
        return process

    with started(2) as first:
        os.killpg(first.pid, signal.SIGINT)
        assert "Traceback" not in first.communicate()[1] and first.returncode == 130
    with started(len(list(results.glob("*.json"))) + 2) as second:
        second.send_signal(signal.SIGSTOP)
        refused = droidlab(*arguments)
        second.kill()
    assert "Another regrade" in refused.stderr
    assert not (term.out / "grades.csv").exists()
    changed, damaged, *kept = sorted(results.glob("*.json"))
    times = [file.stat().st_mtime_ns for file in kept]
    write_files(term.path / "class", {f"{changed.stem}/a.ipynb": notebook(SUM)})
    damaged.write_text(damaged.read_text().replace('"tests"', '"tasts"'))
    assert term.run(*arguments) == 0
    assert [file.stat().st_mtime_ns for file in kept] == times
    scores = {row["name"]: row["score"] for row in term.rows()}
    assert scores == {f"s{n}": "2" for n in range(30)} | {changed.stem: "0"}
    assert term.run(*arguments, "--afresh") == 0
    assert all(file.stat().st_mtime_ns > time for file, time in zip(kept, times, strict=True))


def test_a_copy_of_last_years_work_is_listed_and_keeps_its_mark(starter, term):
    said = (
        "Without scaling, the column in grams swamps the one in metres, so distance means weight. "
        "A heavy ant then lies nearer to a light elephant than to its own twin, which no sane "
        "zoologist would accept. Dividing by each spread gives every column one vote, and my "
        "neighbours stopped being sorted by the kitchen scales. I checked it on twelve beetles, "
        "three voles and the lecturer's cat, whose whiskers had been measured in furlongs."
    )
    work = notebook(RIGHT, f"ANSWER_1 = {said!r}")
    files = {"class/ada.ipynb": work, "class/bo.ipynb": notebook(SUM), "2026/cy.ipynb": work}
    write_files(term.path, files)
    assert term.run("regrade", starter, "class", "--out", term.out, "--earlier", "2026") == 0
    _, pair = term.read("similar.csv").splitlines()
    assert pair.startswith("ada,2026/cy,") and "wording of ANSWER_1" in pair
    assert term.rows()[0]["score"] == "2"
    assert 'href="similar.html"' in term.read("report.html")
    assert "It may share its work with 2026/cy" in term.read("report.html")

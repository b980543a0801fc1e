import pickle
import shutil
import stat
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from droidlab.main import main
from droidlab_autograder.answer_key import balanced_accuracy
from droidlab_check.errors import UserError
from droidlab_leaderboard.classroom.people import Person
from droidlab_leaderboard.ranking import exact_score
from droidlab_leaderboard.server import students
from droidlab_leaderboard.server.contest import Contest
from leaderboard.builders import best_p, column, enrol, guesses, person, write_export, write_release
from submissions import zipped


def with_errors(key, private, public=0):
    predictions = key.labels.copy()
    predictions[np.flatnonzero(~key.is_public & (key.labels == 1))[:private]] = 0
    predictions[np.flatnonzero(key.is_public & (key.labels == 1))[:public]] = 0
    return {"best.p": pickle.dumps(predictions)}


def test_bonus_ties_groups_and_movement(final, key):
    errors = [0, 1, 1, 2, 3, 4, 5, 6, 7, 8, 8, 90]
    entries = [([person(n)], with_errors(key, e, 20 - n)) for n, e in enumerate(errors)]
    entries[0][0].append(person(99))
    rows, page = final(entries[::-1])
    assert list(rows[0])[:6] == ["rank", "name", "sid", "email", "score", "bonus"]
    assert " ".join(column(rows, "rank")) == "1 1 2 2 4 5 6 7 8 9 10 10 12"
    assert " ".join(column(rows, "bonus")) == "5 5 3 3 1 1 1 1 1 1 1 1 0"
    assert column(rows, "sid")[:2] == ["7000000", "7000099"]
    assert (rows[0]["score"], rows[0]["public_rank"]) == ("1.0", "12")
    assert column(rows, "clearly_ahead_of_next") == ["no"] * 11 + ["yes", ""]
    assert all(float(r["score_low"]) <= float(r["score"]) <= float(r["score_high"]) for r in rows)
    assert "Up 11 from place 12" in page


def test_staff_set_the_bonus_and_exclude(final, key):
    entries = [([person(n)], with_errors(key, n)) for n in range(4)]
    rows, page = final(entries, "--bonus", "2.5,1", "--exclude", "S0@example.edu", "--names")
    assert column(rows, "bonus") == ["2.5", "1", "0", "0"]
    assert (rows[-1]["name"], rows[-1]["notes"]) == ("Student 0", "Excluded by staff.")
    assert "Student 0" not in page


@pytest.mark.parametrize(("bonus", "given"), [([4, 2], ["4", "2", "0"]), ([], ["0", "0", "0"])])
def test_the_courses_bonus_is_the_default(final, release, bonus, given):
    key = write_release(release, described={"bonus": bonus})
    rows, page = final([([person(n)], with_errors(key, n)) for n in range(3)])
    assert column(rows, "bonus") == given
    assert ("Bonus" in page) == bool(bonus)


def test_a_file_counts_under_each_name_that_the_grader_accepts(final, release, tmp_path):
    key = write_release(release, described={"aliases": {"best.p": ["best_model.p"]}})
    files = [{"Best Model.pkl": best_p(key, 0)}, {"best_model.p": b"", "best.p": best_p(key, 0.2)}]
    folder = write_export(tmp_path / "in", [([person(n)], files[n]) for n in range(2)])
    for source in (folder, shutil.make_archive(tmp_path / "in", "zip", folder)):
        assert column(final(source)[0], "rank") == ["1", "2"]


def test_many_classes_one_of_them_absent(final, release):
    letters, labels = [[c] for c in "ABCDEFGHIJKLMNOPQRSTUVWXY"], np.arange(1200) % 25
    labels[labels == 9] = 0
    write_release(release, described={"classes": letters}, labels=labels)
    saved = [np.eye(25)[labels], ["c"] * 1200]
    rows, page = final([([person(n)], {"best.p": pickle.dumps(saved[n])}) for n in range(2)])
    assert [float(score) for score in column(rows, "score")] == [1, round(1 / 24, 6)]
    assert not any(word in page for word in ("photo", "mask", "face"))


@pytest.mark.parametrize(
    ("described", "command", "message"),
    [
        ({"ranked_file": None}, ["final", "x", "--out", "x"], "has no leaderboard"),
        ({"ranked_file": None}, ["serve"], "has no leaderboard"),
        ({"model_input": None}, ["audit", "x", "x"], "has nothing to audit"),
    ],
)
def test_an_assignment_that_lacks_the_part(described, command, message, release, capsys):
    with suppress(UserError):
        write_release(release, described=described)
    assert main(["leaderboard", command[0], str(release), *command[1:]]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


@pytest.mark.parametrize(
    "option", ["--bonus=a", "--bonus=1,5", "--bonus=nan", "--bonus=-1", "--exclude=nobody"]
)
def test_bad_options_write_nothing(tmp_path, release, key, option):
    source = write_export(tmp_path / "export", [([person(1)], with_errors(key, 0))])
    out = tmp_path / "out"
    assert main(["leaderboard", "final", str(release), str(source), f"--out={out}", option]) == 1
    assert not out.exists()


def test_a_failed_run_says_why_and_keeps_the_last_good_files(final, key, release, tmp_path, capsys):
    _, page = final([([person(1)], with_errors(key, 0))])
    command = ["leaderboard", "final", str(release), "export", "--out", "out"]
    assert main([*command, "--deadline", "2020-01-01T00:00Z"]) == 1
    assert "submission_1: Late by" in capsys.readouterr().out
    assert (tmp_path / "out" / "standings.html").read_text("utf-8") == page


def test_a_tie_is_a_tie_even_when_floats_differ(final, release):
    labels = np.tile(np.repeat([0, 1], 10), 2)
    key = write_release(release, count=40, labels=labels, is_public=np.arange(40) < 20)
    first, second = (
        np.where(np.arange(40) % 10 < np.take(hits, labels), labels, 1 - labels)
        for hits in ([1, 7], [3, 5])
    )
    assert key.private_score(first) != key.private_score(second)
    files = [{"best.p": pickle.dumps(predictions)} for predictions in (first, second)]
    rows, _ = final([([person(n)], files[n]) for n in range(2)])
    assert column(rows, "bonus") == ["5", "5"]


@given(st.lists(st.tuples(st.integers(0, 24), st.integers(0, 24)), min_size=1))
def test_the_exact_score_is_the_graders(pairs):
    labels, predictions = np.array(pairs).T
    assert exact_score(labels, predictions) == pytest.approx(balanced_accuracy(labels, predictions))


def test_nobody_vanishes_and_copies_are_flagged_for_staff_only(final, key, capsys):
    shared = guesses(key, 0.1)
    rows, page = final(
        [
            ([person(1)], {"best (1).p": pickle.dumps(shared.tolist())}),
            ([person(2)], {"best.p": pickle.dumps(shared == 1)}),
            ([person(3)], {"best.p": pickle.dumps([1, 0])}),
            ([person(4)], {"cnn.p": best_p(key, 0)}),
            ([person(1), person(5)], {"best.p": best_p(key, 0.3)}),
        ]
    )
    assert column(rows, "identical_to")[:3] == [
        "Student 2 (submission_2)",
        "Student 1 (submission_1)",
        "",
    ]
    assert column(rows, "bonus") == ["5", "5", "0", "3", "0", "0"]
    assert "Also in submission_1" in rows[2]["notes"]
    assert "2 predictions, but 1,200" in rows[4]["notes"]
    assert (rows[5]["rank"], rows[5]["notes"]) == ("", "No best.p was submitted.")
    assert "Identical predictions: Student 1" in capsys.readouterr().out
    assert "dentical" not in page


def test_students_with_no_real_id_each_get_their_own_bonus(final, key):
    people = [Person(name, "N/A", f"{name}@example.edu") for name in ("ada", "bo")]
    rows, _ = final([([p], with_errors(key, n)) for n, p in enumerate(people)])
    assert column(rows, "bonus") == ["5", "3"]


def test_the_page_holds_no_email_or_id_and_names_stay_text(final, key):
    names = ["s0@example.edu", "7000001", "Bo AB-12-cd", "x\uff20y.edu", "<b>R2D2</b>", "=1+1"]
    people = [Person(name, person(n).sid, person(n).email) for n, name in enumerate(names)]
    people.append(Person("Cy", "ab12cd", "cy@example.edu"))
    entries = [([p], with_errors(key, n)) for n, p in enumerate(people)]
    rows, page = final(entries, "--names")
    assert column(rows, "shown_as") == [
        *(f"Entrant {n}" for n in range(1, 5)),
        *("<b>R2D2</b>", "'=1+1", "Cy"),
    ]
    assert "&lt;b&gt;R2D2" in page
    assert not any(text in page for text in ("example.edu", "70000", "AB-12", "y.edu", "<b>"))


def test_by_default_the_page_has_no_names_and_the_sheet_is_private(final, key, tmp_path):
    rows, page = final([([person(n)], with_errors(key, n)) for n in range(2)])
    assert column(rows, "shown_as") == ["Entrant 1", "Entrant 2"]
    assert "Student" not in page
    assert stat.S_IMODE((tmp_path / "out" / "standings.csv").stat().st_mode) == 0o600


@pytest.mark.parametrize(
    "pseudonym", ["zoë núñez!", "ZoeNunez99", "xNunezZoex", "zn", "the_zn204x", "Zn204x"]
)
def test_a_real_name_or_login_is_not_published_as_a_pseudonym(final, key, database, pseudonym):
    login = "zn" if pseudonym == "zn" else "zn204x"
    people = [
        Person("Núñez, Zoë", "1", f"{login}@example.edu"),
        Person("Bo Li", "2"),
        Person("Al Ito", "3", "al.ito@example.edu"),
    ]
    zoe, bo, al = (
        students.authenticate(database, t) for t in enrol(database, dict.fromkeys(people, ""))
    )
    for n, student in enumerate((zoe, bo, al)):
        Contest(database, key).upload(student, best_p(key, n / 10), 1e9)
    with pytest.raises(UserError, match="your name or login"):
        students.set_pseudonym(database, zoe, pseudonym)
    # A classmate is not refused it, which would confirm that she is in the class.
    students.set_pseudonym(database, bo, pseudonym)
    students.set_pseudonym(database, al, "Bo Peep")
    assert column(final(database.path)[0], "shown_as")[1:] == ["Entrant 2", "Bo Peep"]
    assert column(final(database.path, "--names")[0], "shown_as") == [p.name for p in people]
    assert "Peep" not in final(database.path, "--anonymous")[1]


def test_a_download_from_canvas_is_ranked_without_its_late_work(final, key, tmp_path):
    files = {
        "lovelaceada_11_901_best-1.p": best_p(key, 0.1),
        "lovelaceada_11_902_r2d2_hw4.ipynb": b"{}",
        "diddleybo_LATE_12_903_best.p": best_p(key, 0),
    }
    (tmp_path / "canvas.zip").write_bytes(zipped(files))
    rows, _ = final(tmp_path / "canvas.zip", "--deadline", "2027-03-14 23:59-04:00")
    assert [(row["lms_account"], row["rank"]) for row in rows] == [
        ("Canvas 11", "1"),
        ("Canvas 12", ""),
    ]


def test_a_folder_named_like_an_id_is_not_published(final, key, tmp_path):
    for name in ("Ada", "ab123"):
        (tmp_path / "class" / name).mkdir(parents=True)
        (tmp_path / "class" / name / "best.p").write_bytes(best_p(key, 0))
    rows, _ = final(tmp_path / "class", "--names")
    assert sorted(column(rows, "shown_as")) == ["Ada", "Entrant 1"]


def test_the_database_gives_each_teams_chosen_entry(final, key, database, capsys):
    teams = {person(0): "Red", person(1): "red", Person("Cy", "cy99x"): "", person(3): ""}
    ann, bo, cy, _ = (students.authenticate(database, t) for t in enrol(database, teams))
    contest = Contest(database, key)
    for student, error_rate in ((ann, 0.05), (bo, 0.4), (cy, 0.01), (cy, 0.2)):
        contest.upload(student, best_p(key, error_rate), 1e9)
    contest.choose(bo, 1, 1e9)
    students.set_pseudonym(database, ann, "I am cy99x")
    students.set_pseudonym(database, cy, "Gonk")
    rows, page = final(database.path)
    assert column(rows, "bonus") == ["5", "5", "3", "0"]
    assert float(rows[2]["score"]) == pytest.approx(key.private_score(guesses(key, 0.2)), abs=1e-6)
    assert "Gonk" in page
    assert "cy99x" not in page
    assert "Student" not in page
    assert "still open" in capsys.readouterr().out

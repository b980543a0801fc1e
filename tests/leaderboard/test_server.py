import pickle
import re
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest
from fastapi.testclient import TestClient

from droidlab.main import main
from droidlab_leaderboard.classroom.deadlines import Deadline
from droidlab_leaderboard.server import students
from droidlab_leaderboard.server.app import create_app
from droidlab_leaderboard.server.contest import Contest
from droidlab_leaderboard.server.database import Database
from droidlab_leaderboard.server.rules import ContestRules
from leaderboard.builders import best_p, enrol, guesses, person, write_release

RULES = ContestRules().changed("2027-03-20 23:59", "America/New_York", daily_limit=3, max_mb=0.1)
DAY = 86400


class Site(TestClient):
    """The app with two students and a clock that the test moves."""

    def __init__(self, database, key, course=None):
        database.set_rules(RULES)
        self.tokens = enrol(database, 2)
        self.now = RULES.deadline - 2 * DAY
        super().__init__(create_app(Contest(database, key, course), lambda: self.now))

    def upload(self, content, student=0):
        headers = {"Authorization": f"Bearer {self.tokens[student]}"}
        return self.post("/api/uploads", content=content, headers=headers)

    def sign_in(self, student=0):
        return self.post("/sign-in", data={"token": self.tokens[student]})

    def upload_on_page(self, content):
        page = self.post("/upload", files={"file": ("best.p", content)}).text
        return re.search(r'role="status">(.*?)<', page)[1]

    def scores(self):
        return [row["public_score"] for row in self.get("/api/board").json()]


@pytest.fixture
def site(database, key):
    return Site(database, key)


def test_an_upload_gets_the_graders_public_score(site, key):
    answer = site.upload(best_p(key, 0.1))
    assert answer.status_code == 201
    assert answer.json()["public_score"] == pytest.approx(key.public_score(guesses(key, 0.1)))
    site.upload(best_p(key, 0.1), student=1)
    assert [row["rank"] for row in site.get("/api/board").json()] == [1, 1]
    assert not any(text in site.get("/").text for text in ("Student", "70000", "example.edu"))


def test_the_page_draws_scores_as_low_as_chance_among_many_classes(tmp_path, release):
    described = {"classes": [[str(n)] for n in range(25)], "reference_scores": {}}
    key = write_release(release, described=described, labels=np.arange(1200) % 25)
    with closing(Database(tmp_path / "many.db", key, create=True)) as database:
        site = Site(database, key)
        site.sign_in()
        site.upload(pickle.dumps([3] * 1200))
        assert 'cy="96.0%"' in site.get("/").text


def test_only_new_scored_files_use_the_daily_limit(site, key):
    assert site.upload(pickle.dumps([1, 0])).status_code == 422
    assert site.upload(bytes(100_001)).status_code == 413
    assert site.upload(iter([bytes(60_000)] * 2)).status_code == 413
    left = [site.upload(best_p(key, 0.1, seed)).json()["left_today"] for seed in (0, 0, 1, 2, 1)]
    assert left == [2, 2, 1, 0, 0]
    refused = site.upload(best_p(key, 0.1, 3))
    assert refused.status_code == 429
    assert "Fri 19 Mar 2027, 00:00 EDT" in refused.json()["error"]
    assert site.upload(best_p(key, 0.1, 3), student=1).status_code == 201
    site.now += 1
    assert site.upload(best_p(key, 0.1, 3)).json()["left_today"] == 2


def test_a_flood_of_bad_files_is_slowed(site, key):
    assert [site.upload(b"x").status_code for _ in range(11)] == [422] * 10 + [429]
    site.now += 60
    assert site.upload(best_p(key, 0.1)).json()["left_today"] == 2


def test_the_latest_counts_until_one_is_chosen(site, key):
    site.sign_in()
    first, second = (site.upload(best_p(key, rate)).json()["public_score"] for rate in (0.1, 0.2))
    assert site.scores() == pytest.approx([second])
    site.post("/choose", data={"upload": "1"})
    third = site.upload(best_p(key, 0.3)).json()
    assert third["counted"] == 1
    assert site.scores() == pytest.approx([first])
    site.post("/choose", data={"upload": "latest"})
    assert site.scores() == pytest.approx([third["public_score"]])
    site.sign_in(1)
    for number in ("1", "0", "-1", "x", "9" * 4000):
        assert site.post("/choose", data={"upload": number}).status_code == 404


def test_the_deadline_freezes_uploads_and_choices(site, key):
    site.sign_in()
    site.now = RULES.deadline
    assert site.upload(best_p(key, 0.1)).status_code == 201
    site.now += 1
    assert "closed on Sat 20 Mar 2027, 23:59 EDT" in site.upload(best_p(key, 0)).json()["error"]
    assert site.post("/choose", data={"upload": "1"}).status_code == 403
    assert "Upload 1 is your final entry" in site.get("/").text


def test_nothing_served_depends_on_private_labels(tmp_path, key):
    def transcript(answer_key, name):
        with closing(Database(tmp_path / name, answer_key, create=True)) as database:
            site = Site(database, answer_key)
            for n, token in enumerate(site.tokens):
                students.set_pseudonym(database, students.authenticate(database, token), f"R{n}")
            answers = [site.sign_in()]
            answers += [site.upload(best_p(key, n / 20, n), n % 2) for n in range(8)]
            for _ in ("before the deadline", "after it"):
                answers += [site.get(path) for path in ("/", "/?all", "/api/board")]
                site.now += 9 * DAY
            return [(a.status_code, a.headers, a.content) for a in answers]

    def flipped(where):
        return replace(key, labels=np.where(where, 1 - key.labels, key.labels))

    assert transcript(key, "a.db") == transcript(flipped(~key.is_public), "b.db")
    assert transcript(key, "c.db") != transcript(flipped(key.is_public), "d.db")


def test_changes_need_a_token_and_our_own_page(site, key):
    assert site.post("/api/uploads", content=best_p(key, 0)).status_code == 401
    assert site.post("/sign-in", data={"token": "droid_wrong"}).status_code == 401
    assert site.post("/pseudonym", data={"pseudonym": "Gonk"}).status_code == 401
    assert "httponly" in site.sign_in().history[0].headers["set-cookie"].lower()
    for headers in ({"Sec-Fetch-Site": "same-site"}, {"Origin": "http://other.testserver"}):
        assert site.post("/pseudonym", data={"pseudonym": "X"}, headers=headers).status_code == 403
    assert site.post("/upload", data={"file": "text"}).status_code == 400
    assert "Sign in to upload" in site.post("/sign-out").text


def test_pseudonyms(site, key):
    site.upload(best_p(key, 0.1))
    site.sign_in()
    page = site.post("/pseudonym", data={"pseudonym": '"><b>Gonk'}).text
    assert "&lt;b&gt;Gonk" in page
    assert "<b>" not in page
    site.sign_in(1)
    for name in ("", "?!", "x" * 31, "a\u202eb", "me@example.edu", "700 0001", "B GONK"):
        assert site.post("/pseudonym", data={"pseudonym": name}).status_code == 422


def test_a_full_disk_is_our_fault_and_acknowledges_nothing(site, key, database):
    with database.writing() as sql:
        sql.execute("PRAGMA max_page_count = 1")
    answers = []
    site.now -= 1000 * DAY
    while not answers or answers[-1].status_code == 201:
        site.now += DAY
        answers.append(site.upload(best_p(key, 0.3, len(answers))))
    assert "not your fault" in answers[-1].json()["error"]
    with database.reading() as sql:
        assert sql.execute("SELECT count(*) FROM uploads").fetchone()[0] == len(answers) - 1


def test_a_database_damaged_while_served_is_our_fault(site, key, database):
    site.sign_in()
    with closing(sqlite3.connect(database.path)) as other:
        other.execute("DROP TABLE records")
    for answer in (site.get("/"), site.upload(best_p(key, 0.1))):
        assert answer.status_code == 503
        assert "not your fault" in answer.text
        assert database.path.name not in answer.text


def test_a_repeated_upload_says_which_it_is_and_what_counts(site, key):
    site.sign_in()
    assert site.upload_on_page(best_p(key, 0.1)).startswith("Your file was scored, as upload 1.")
    assert "they use only one upload" in site.upload_on_page(best_p(key, 0.1))
    site.upload_on_page(best_p(key, 0.2))
    again = site.upload_on_page(best_p(key, 0.1))
    assert "are upload 1." in again
    assert again.endswith("It is now the entry that counts.")
    site.post("/choose", data={"upload": "2"})
    assert site.upload_on_page(best_p(key, 0.1)).endswith("Upload 2 is the entry that counts.")
    assert "1 of 3 left today" in site.get("/").text


def test_a_page_from_before_a_team_change_chooses_the_file_that_it_showed(site, key, database):
    site.upload(best_p(key, 0.3), student=1)
    shown = site.upload(best_p(key, 0.1)).json()["public_score"]
    site.upload(best_p(key, 0.2))
    value = re.search(r'value="(\d+)" aria-label="Choose upload 1"', site.sign_in().text)[1]
    enrol(database, {person(0): "Red", person(1): "Red"}, force=True)
    page = site.post("/choose", data={"upload": value}).text
    assert site.scores() == pytest.approx([shown])
    assert "with <strong>Student 1</strong>" in page


def test_a_pseudonym_stays_once_staff_set_it_or_the_board_closes(site, key, database):
    def rename(name):
        return site.post("/pseudonym", data={"pseudonym": name}).status_code

    site.upload(best_p(key, 0.1))
    site.sign_in()
    staff = ["leaderboard", "rename", "--database", str(database.path)]
    assert rename("Rude") == 200
    assert main([*staff, "rude", "Polite"]) == 0
    assert rename("Rude") == 422
    assert main([*staff, "polite", "Polite", "--unlock"]) == 0
    assert rename("Kind") == 200
    site.now = RULES.deadline + 1
    assert rename("Rude") == 403
    assert site.get("/api/board").json()[0]["pseudonym"] == "Kind"


def test_an_extension_and_the_grace_period_keep_the_board_open(database, key):
    course = Deadline(0, {person(1).email: RULES.deadline + DAY}, timedelta(minutes=5))
    site = Site(database, key, course)
    for after, statuses in ((300, [201, 201]), (301, [403, 201]), (DAY + 301, [403, 403])):
        site.now = RULES.deadline + after
        assert [site.upload(best_p(key, 0.1, after), n).status_code for n in (0, 1)] == statuses
    assert "Closed Sun 21 Mar" in site.sign_in(1).text

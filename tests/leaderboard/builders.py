"""Made-up releases, predictions, exports and server processes, for tests and benchmarks."""

import io
import json
import pickle
import subprocess
import sys
import zipfile
from contextlib import contextmanager

import numpy as np

from droidlab_autograder.answer_key import AnswerKey
from droidlab_leaderboard.classroom.people import Person
from droidlab_leaderboard.server import enrolment
from droidlab_leaderboard.server.roster import Roster

CLASSES = [["bad", "without_mask"], ["good", "with_mask"]]
DROIDLAB = [sys.executable, "-c", "import sys, droidlab.main; sys.exit(droidlab.main.main())"]


def write_release(path, seed=0, count=1200, described=(), **arrays):
    """About four faces a photo, half of the photos public, 84% masked.

    `described` replaces parts of the manifest.
    """
    rng = np.random.default_rng(seed)
    groups = rng.integers(count // 4, size=count)
    made = {"labels": (rng.random(count) < 0.84).astype(int), "is_public": groups % 2 == 0}
    packed = io.BytesIO()
    np.savez(packed, **{**made, "groups": groups, **arrays})
    manifest = {
        "format": 2,
        "name": "r2d2_hw4",
        "title": "Robot Exercise 4",
        "sample": True,
        "classes": CLASSES,
        "ranked_file": "best.p",
        "aliases": {},
        "bonus": [5, 3, 3, 1, 1, 1, 1, 1, 1, 1],
        "daily_attempts": None,
        "reference_scores": {"perceptron.p": 0.815, "cnn.p": 0.919, "best.p": 0.938},
    }
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("release.json", json.dumps(manifest | dict(described)))
        archive.writestr("data/answer_key.npz", packed.getvalue())
    return AnswerKey.from_zip(path)


def guesses(key, error_rate, seed=0):
    wrong = np.random.default_rng(seed).random(len(key.labels)) < error_rate
    return np.where(wrong, (key.labels + 1) % len(key.manifest.classes), key.labels)


def best_p(key, error_rate, seed=0):
    return pickle.dumps(guesses(key, error_rate, seed).tolist())


def column(rows, name):
    return [row[name] for row in rows]


def person(n):
    return Person(f"Student {n}", f"{7000000 + n}", f"s{n}@example.edu")


def enrol(database, teams, now=0, **options):
    """Tokens for the people in `teams`, a dict of each one's team, or for that many loners."""
    if isinstance(teams, int):
        teams = {person(n): "" for n in range(teams)}
    path = enrolment.enrol(database, Roster(teams), now, **options).tokens
    lines = path.read_text("utf-8-sig").splitlines()[1:] if path else []
    return [line.rpartition(",")[2] for line in lines]


def write_export(folder, submissions):
    """`submissions` are (people, {file name: bytes}), and optionally a time and attempts."""
    lines = ["---"]
    for number, (people, files, *more) in enumerate(submissions, 1):
        (folder / f"submission_{number}").mkdir(parents=True)
        for name, content in files.items():
            (folder / f"submission_{number}" / name).write_bytes(content)
        lines += [f"submission_{number}:", "  :submitters:"]
        for p in people:
            lines += [f"  - :name: {json.dumps(p.name)}", f"    :sid: {p.sid}"]
            lines += [f"    :email: {p.email}"]
        when = more[0] if more else "2027-02-27 06:58:05.746365000 Z"
        lines += [f"  :created_at: {when}", "  :score: 55.0"]
        if more[1:]:
            lines += ["  :results:", "    extra_data:", f"      attempts: {json.dumps(more[1])}"]
    (folder / "submission_metadata.yml").write_text("\n".join(lines), "utf-8")
    return folder


@contextmanager
def served(release, database_path, *options):
    """The real command on a free loopback port. Gives its process and address."""
    command = ["leaderboard", "serve", release, "--database", database_path, "--port", "0"]
    with subprocess.Popen([*DROIDLAB, *command, *options], stdout=subprocess.PIPE) as process:
        try:
            line = next(line for line in process.stdout if line.startswith(b"Serving on"))
            yield process, line.split()[-1].decode()
        finally:
            process.terminate()

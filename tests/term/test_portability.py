"""The commands that need no sandbox, with what only Linux or the `server` extra has taken away."""

import subprocess
import sys

import requests

from leaderboard.builders import best_p, person, write_export, write_release
from term.classes import ADA, HandedIn

WITHOUT_LINUX = """
import os, sys
import subprocess, filelock  # These two pick their platform's modules for themselves.
absent = "fcntl grp pwd resource termios pyseccomp fastapi multipart python_multipart"
sys.modules.update(dict.fromkeys(absent.split()))
for name in ("fork", "getuid", "killpg", "sched_getaffinity", "setsid"):
    delattr(os, name)
from droidlab.main import main
sys.exit(main())
"""
STRICT = ["-X", "warn_default_encoding", "-W", "error::EncodingWarning"]
DROIDLAB = [sys.executable, *STRICT, "-c", WITHOUT_LINUX]


def test_mark_and_gradebook(term):
    term.regrade(HandedIn([ADA], why=""))
    with subprocess.Popen([*DROIDLAB, "mark", term.out], stdout=subprocess.PIPE) as server:
        try:
            url = next(line for line in server.stdout if b"http://" in line).split()[-1].decode()
            for question in ("WHY", "loss.png"):
                requests.post(f"{url}blanks?question={question}").raise_for_status()
        finally:
            server.terminate()
    subprocess.run([*DROIDLAB, "gradebook", term.out, "--out", "final.csv"], check=True)
    assert term.totals() == ["10"]


def test_final_standings(term):
    key = write_release(term.path / "autograder.zip")
    write_export(term.path / "export", [([person(1)], {"best.p": best_p(key, 0)})])
    command = ["leaderboard", "final", "autograder.zip", "export", "--out", "ranks"]
    subprocess.run([*DROIDLAB, *command], check=True)
    assert [row["bonus"] for row in term.rows("ranks/standings.csv")] == ["5"]

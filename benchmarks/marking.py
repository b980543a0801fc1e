"""How long staff wait for a saved mark and for the gradebook, in a large class."""

import argparse
import contextlib
import io
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from bs4 import BeautifulSoup
from figures import report
from starlette.testclient import TestClient

from droidlab.term.folder import Folder
from droidlab.term.marking.desk import Desk
from droidlab.term.marking.server import create_app
from droidlab_leaderboard.classroom.people import Person

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from term.classes import HandedIn, Term


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        action()
    return time.perf_counter() - started


def measure(term: Term, count: int) -> None:
    people = [Person(f"Student {n}", f"{n + 1}", f"s{n}@example.edu") for n in range(count)]
    seconds(lambda: term.regrade(*(HandedIn([person], why="word " * 150) for person in people)))
    again = seconds(lambda: term.run("regrade", "autograder.zip", "export", "--out", term.out))
    term.mark_all(count - 10)
    app = create_app(Desk(Folder(term.out)), "token", hide_names=False)
    marker = TestClient(app, base_url="http://127.0.0.1/token/")

    def mark_one() -> None:
        page = BeautifulSoup(marker.get("next?question=WHY").text, "html.parser")
        form = {field["name"]: field["value"] for field in page.select("#mark input")}
        marker.post("save", json=form | {"points": "1", "comment": ""}).raise_for_status()

    step = statistics.median(seconds(mark_one) for _ in range(9))
    report(
        f"{count:,} submissions: a regrade with nothing new; a mark; the gradebook",
        f"{again:.1f} s; {step:.2f} s; {seconds(term.gradebook):.1f} s",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--counts", type=int, nargs="+", default=[300, 3000])
    for count in parser.parse_args().counts:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            measure(Term(Path(folder)), count)


if __name__ == "__main__":
    main()

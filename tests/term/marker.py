"""A marker at the pages of `droidlab mark`."""

import subprocess
from contextlib import contextmanager

from bs4 import BeautifulSoup
from starlette.testclient import TestClient

from droidlab.term.folder import Folder
from droidlab.term.marking.desk import Desk
from droidlab.term.marking.server import create_app
from submissions import DROIDLAB


def client(term, hide_names=False):
    app = create_app(Desk(Folder(term.out)), "token", hide_names)
    return TestClient(app, base_url="http://127.0.0.1/token/")


def parsed(response):
    return BeautifulSoup(response.text, "html.parser")


def form(page):
    inputs = parsed(page).select("#mark input")
    return {field["name"]: field["value"] for field in inputs} | {"comment": ""}


def answer_page(marker, number, question="WHY"):
    links = parsed(marker.get(f"./?question={question}")).select(".item a")
    return marker.get(links[number - 1]["href"])


def give(marker, number, points, comment="", question="WHY"):
    typed = form(answer_page(marker, number, question)) | {"points": points, "comment": comment}
    marker.post("save", json=typed).raise_for_status()


def saved(term):
    rows = term.rows("grades/marks.csv")
    return [tuple(cell for name, cell in row.items() if name != "version") for row in rows]


@contextmanager
def served(term):
    command = [DROIDLAB, "mark", term.out]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server, next(line for line in server.stdout if "http://" in line).split()[-1]
        finally:
            server.kill()

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect, sync_playwright
from starlette.testclient import TestClient

from droidlab.course import Course
from droidlab.term.folder import Folder
from droidlab.term.marking.desk import Desk
from droidlab.term.marking.server import create_app
from droidlab_leaderboard.classroom.people import Person
from submissions import DROIDLAB
from term.classes import ADA, BO, CY, DI, HandedIn


def client(term, hide_names=False):
    app = create_app(Desk(Folder(term.out), Course()), "token", hide_names)
    return TestClient(app, base_url="http://127.0.0.1/token/")


def form(page):
    inputs = BeautifulSoup(page.text, "html.parser").select("#mark input")
    return {field["name"]: field["value"] for field in inputs} | {"comment": ""}


def saved(term):
    return [tuple(row.values()) for row in term.rows("grades/marks.csv")]


@contextmanager
def served(term):
    with subprocess.Popen(
        [DROIDLAB, "mark", term.out], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            yield (
                server,
                next(line for line in server.stdout if "http://127.0.0.1" in line).split()[-1],
            )
        finally:
            server.kill()


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_two_markers_in_a_browser(term):
    hostile = "I am Ada. <script>document.title = 'run'</script> https://example.edu/video"
    term.regrade(HandedIn([ADA], why=hostile), HandedIn([BO], 2), HandedIn([CY]), HandedIn([DI]))
    with served(term) as (server, url), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        one, two = browser.new_page(), browser.new_page(viewport={"width": 360, "height": 640})

        def press(page, key):
            with page.expect_navigation():
                page.keyboard.press(key)

        for page, first in ((one, ADA), (two, BO)):
            page.goto(url)
            page.get_by_text("Mark the 4 left").first.click()
            expect(page.locator("#who")).to_have_text(first.name)
            page.wait_for_load_state()
        assert "run" not in one.title() and one.locator(".answer a").count() == 1
        assert two.evaluate("document.documentElement.scrollWidth") == 360

        one.keyboard.type("4")
        one.keyboard.press("Enter")
        expect(one.locator("#status")).to_contain_text("Not saved. WHY takes 0 to 3")
        one.fill("#points", "2,5")
        one.fill("#comment", "-0.5: no example")
        press(one, "Control+Enter")
        expect(one.locator("#who")).to_have_text(CY.name)
        one.keyboard.press("Alt+1")
        expect(one.locator("#status")).to_have_text("Saved.")

        press(one, "Alt+ArrowUp")
        expect(one.get_by_text("Another marker has this answer open.")).to_be_visible()
        two.keyboard.type("1")
        expect(two.locator("#status")).to_have_text("Saved.")
        one.keyboard.type("3")
        expect(one.locator("#status")).to_contain_text("Someone else has just given this 1")
        assert ("submission_2", "WHY", "1", "") in saved(term)
        one.get_by_text("Use mine").click()
        expect(one.locator("#status")).to_have_text("Saved.")

        press(one, "Alt+ArrowUp")
        one.get_by_text("Hide names").click()
        expect(one.locator(".answer")).to_contain_text("I am [name].")
        assert "Ada" not in one.content()

        two.goto(f"{url}?question=mean")
        two.get_by_text(BO.name).click()
        expect(two.locator("pre")).to_contain_text("return 2")
        two.wait_for_load_state()
        two.fill("#points", "5")
        expect(two.locator("#status")).to_contain_text("needs a reason")
        two.fill("#comment", "Only a typo.")
        expect(two.locator("#status")).to_have_text("Saved.")

        server.kill()
        server.wait()
        two.fill("#points", "6")
        expect(two.locator("#status")).to_contain_text("Not saved. The server does not answer")
    assert saved(term) == [
        ("submission_1", "WHY", "2.5", "'-0.5: no example"),
        ("submission_3", "WHY", "2.5", "'-0.5: no example"),
        ("submission_2", "WHY", "3", ""),
        ("submission_2", "mean", "5", "Only a typo."),
    ]
    assert "From staff: -0.5: no example" in term.read("feedback/submission_3.html")


def test_nothing_is_served_without_the_token(term):
    term.regrade(HandedIn([ADA]))
    marker = client(term)
    page = marker.get("next?question=WHY")
    assert page.headers["referrer-policy"] == "no-referrer"
    for root in ("/", "/token2/", "/tokén/"):
        assert marker.get(f"http://127.0.0.1{root}").status_code == 403
        assert marker.post(f"http://127.0.0.1{root}save", json=form(page)).status_code == 403


def test_hidden_names_are_on_no_page(term):
    term.regrade(HandedIn([ADA], files={"ada_lovelace.pdf": ""}))
    marker = client(term, hide_names=True)
    for address in ("./", "./?question=WHY", "next?question=WHY"):
        page = marker.get(address)
        assert page.status_code == 200
        assert "lovelace" not in page.text.lower() and "submission_1" not in page.text


def test_two_servers_saving_at_once_lose_nothing(term):
    term.regrade(*(HandedIn([Person(f"S{n}", f"{n + 1}")]) for n in range(12)))
    markers = [client(term), client(term)]
    links = BeautifulSoup(markers[0].get("./?question=WHY").text, "html.parser").select(".item a")
    forms = [form(markers[0].get(link["href"])) | {"points": "1"} for link in links]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: markers[n % 2].post("save", json=forms[n]), range(12)))
    assert len(set(saved(term))) == 12


def test_saving_keeps_what_a_spreadsheet_added(term):
    term.regrade(HandedIn([ADA]), HandedIn([BO]))
    marker = client(term)
    typed = form(marker.get("next?question=WHY"))
    rows = ["submission_2,WHY,-9,,me", "submission_1,WHY,,,you", "nobody,WHY,1,Hm,"]
    (term.out / "marks.csv").write_text("\n".join(["submission,question,points,comment,by", *rows]))
    assert "line 2: WHY takes 0 to 3" in marker.get("./").text
    assert marker.post("save", json=typed | {"points": "2"}).status_code == 200
    assert saved(term) == [
        ("submission_2", "WHY", "-9", "", "me"),
        ("submission_1", "WHY", "2", "", "you"),
        ("nobody", "WHY", "1", "Hm", ""),
    ]


def test_a_comment_with_a_decomposed_accent_is_no_conflict(term):
    term.regrade(HandedIn([ADA]))
    marker = client(term)
    typed = form(marker.get("next?question=WHY")) | {"comment": "Tre\u0300s bien"}
    for points in "12":
        typed |= marker.post("save", json=typed | {"points": points}).json()
    assert saved(term) == [("submission_1", "WHY", "2", "Tr\u00e8s bien")]


def test_a_changed_answer_comes_up_again(term):
    term.regrade(HandedIn([ADA]))
    marker = client(term)
    typed = form(marker.get("next?question=WHY")) | {"points": "2"}
    typed |= marker.post("save", json=typed).json()
    assert "Nothing left to mark" in marker.get("next?question=WHY").text
    term.regrade(HandedIn([ADA], why="Better."))
    assert "changed this answer" in marker.post("save", json=typed).json()["error"]
    page = marker.get("next?question=WHY")
    assert "Better." in page.text and "changed since it was marked" in page.text
    marker.post("save", json=form(page))
    assert "Nothing left to mark" in marker.get("next?question=WHY").text


def test_blank_answers_get_zero_on_request(term):
    blank = [HandedIn([BO], why=" "), HandedIn([CY], None, ""), HandedIn([DI], why="", files={})]
    term.regrade(HandedIn([ADA]), *blank)
    marker = client(term)
    assert "Give 0 to 1 blank answer" in marker.get("./?question=WHY").text
    marker.post("blanks?question=WHY")
    assert saved(term) == [("submission_2", "WHY", "0", "")]

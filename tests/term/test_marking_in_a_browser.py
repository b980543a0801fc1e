import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from playwright.sync_api import expect, sync_playwright

from term.classes import ADA, BO, CY, DI, HandedIn, lesson, text_cell
from term.marker import saved, served

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")


@pytest.fixture
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium")).new_context()


def press(page, key):
    with page.expect_navigation():
        page.keyboard.press(key)


def test_two_markers_in_two_tabs(term, browser):
    ada = HandedIn([ADA], why="I am Ada. See youtu.be/abc and detector.py")
    term.regrade(ada, HandedIn([BO], 2), HandedIn([CY]), HandedIn([DI]))
    with served(term) as (server, url):
        one, two = browser.new_page(), browser.new_page()
        two.set_viewport_size({"width": 360, "height": 640})
        for page, first in ((one, ADA), (two, BO)):
            page.goto(url)
            page.get_by_text("Mark the 4 left").first.click()
            expect(page.locator("#who")).to_have_text(first.name)
            page.wait_for_load_state()
        expect(one.locator(".answer a")).to_have_text(["youtu.be/abc"])
        asked = one.frame_locator("iframe").get_by_text("Say why it works.").bounding_box()
        assert 100 < asked["y"] < 600
        assert two.evaluate("[document.documentElement.scrollWidth, scrollY]") == [360, 0]

        one.keyboard.type("15", delay=900)
        one.keyboard.press("Enter")
        expect(one.locator("#status")).to_contain_text("Not saved. WHY takes 0 to 3")
        assert saved(term) == []
        two.fill("#comment", "Half a tho")
        two.fill("#points", "1")
        one.fill("#points", "2,5")
        one.fill("#comment", "-0.5: no example")
        press(one, "Control+Enter")
        expect(one.locator("#who")).to_have_text(CY.name)
        one.keyboard.press("Alt+1")
        expect(one.locator("#status")).to_have_text("Saved.")

        press(one, "Alt+ArrowUp")
        expect(one.get_by_text("Another marker has this answer open.")).to_be_visible()
        two.fill("#comment", "")
        two.click("#save")
        expect(two.locator("#status")).to_have_text("Saved.")
        one.keyboard.type("3")
        one.keyboard.press("Enter")
        expect(one.locator("#status")).to_contain_text("Someone else has just given this 1")
        one.get_by_text("Use mine").click()
        expect(one.locator("#status")).to_have_text("Saved.")

        press(one, "Alt+ArrowUp")
        expect(one.get_by_text("Another marker")).to_have_count(0)
        one.get_by_text("Hide names").click()
        expect(one.locator(".answer")).to_contain_text("I am [name].")
        expect(one.frame_locator("iframe").locator("body")).to_contain_text("I am [name].")
        assert "Ada" not in one.content()
        one.get_by_text("Show names").click()
        expect(one.locator("#who")).to_have_text(ADA.name)

        two.goto(f"{url}?question=mean")
        two.get_by_text(BO.name).click()
        expect(two.frame_locator("iframe").locator("body")).to_contain_text("return 2")
        two.fill("#points", "5")
        two.click("#save")
        expect(two.locator("#status")).to_contain_text("needs a reason")
        two.fill("#comment", "Only a typo.")
        two.click("#save")
        expect(two.locator("#status")).to_have_text("Saved.")

        server.kill()
        server.wait()
        two.fill("#points", "6")
        two.click("#save")
        expect(two.locator("#status")).to_contain_text("Not saved. The server does not answer")
    assert saved(term) == [
        ("submission_1", "WHY", "2.5", "'-0.5: no example"),
        ("submission_3", "WHY", "2.5", "'-0.5: no example"),
        ("submission_2", "WHY", "3", ""),
        ("submission_2", "mean", "5", "Only a typo."),
    ]
    assert "From staff: -0.5: no example" in term.read("feedback/submission_3.html")


@pytest.fixture
def elsewhere():
    """Another site: its address, and the path and referrer of each request that reaches it."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append((self.path, self.headers["Referer"]))
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", requests
        server.shutdown()


def test_a_notebook_runs_nothing_loads_nothing_and_keeps_the_token(term, browser, elsewhere):
    site, requests = elsewhere
    script = f"fetch('{site}/script')"
    html = f"""<script>{script}</script><img src="{site}/img" onerror="{script}">
<iframe src="{site}/frame"></iframe><link rel="stylesheet" href="{site}/css">
<style>body {{ background: url({site}/style) }}</style><video src="{site}/video" autoplay></video>
<meta http-equiv="refresh" content="0; url={site}/refresh"><svg onload="{script}"></svg>"""
    svg = f"""<svg xmlns="http://www.w3.org/2000/svg">
<image href="{site}/svg"/><script>{script}</script></svg>"""
    forms = [{"text/html": html}, {"image/svg+xml": svg}, {"application/javascript": script}]
    cell = {"cell_type": "code", "source": "show()", "outputs": [{"data": form} for form in forms]}
    notebook = lesson(below=[text_cell(f"{html}\n\n![]({site}/md) [my video]({site}/link)"), cell])
    term.regrade(HandedIn([ADA], why="", files={"hw.ipynb": notebook}))
    with served(term) as (_, url):
        page = browser.new_page()
        page.goto((term.out / "feedback" / "submission_1.html").as_uri(), wait_until="networkidle")
        page.goto(f"{url}next?question=WHY", wait_until="networkidle")
        assert requests == []
        for place in (page, page.frame_locator("iframe")):
            with browser.expect_page() as opened:
                place.get_by_role("link", name="my video").click()
            opened.value.wait_for_load_state()
            assert opened.value.evaluate("[opener, document.referrer]") == [None, ""]
    assert {request for request in requests if "favicon" not in request[0]} == {("/link", None)}

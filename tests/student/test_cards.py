"""Feedback cards, as Chromium draws them."""

import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from droidlab_check import expect
from droidlab_kit.lab.cards import Card
from droidlab_kit.lab.handing_in import Packed
from droidlab_kit.lab.outcomes import Outcome, Status
from in_process import mistake_found

RAMP = np.tile(np.arange(0, 256, 4), (64, 1))
PIXELS = """image => {
    const canvas = new OffscreenCanvas(image.naturalWidth, image.naturalHeight).getContext("2d");
    canvas.drawImage(image, 0, 0);
    return [0, image.naturalWidth - 1].map(x => canvas.getImageData(x, 0, 1, 1).data[0]);
}"""


@pytest.fixture(scope="module")
def page():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium).new_page()


def show(page, outcome, theme=""):
    page.set_content(f'<body style="{theme}">{Card(outcome.status, [outcome])._repr_html_()}')


def test_a_wrong_picture_stands_beside_the_right_one_and_their_difference(page):
    show(page, Outcome(Status.WRONG, "ramp", "It is too dark.", pictures=(RAMP / 2, RAMP)))
    drawn = {i.get_attribute("alt"): i.evaluate(PIXELS) for i in page.locator("img").all()}
    assert drawn == {"Yours": [0, 128], "Expected": [0, 255], "Difference: white is 126": [0, 255]}


def test_only_a_public_check_gives_its_pictures():
    def ramp(student):
        expect(student.ramp(), RAMP.ravel(), picture=RAMP.shape)

    answers = {"ramp": lambda: RAMP.ravel() / 2}
    np.testing.assert_array_equal(mistake_found(ramp, answers).pictures, [RAMP / 2, RAMP])
    assert mistake_found(ramp, answers, hidden=True).pictures is None


@pytest.mark.parametrize(("got", "count"), [(RAMP[:9], 2), (RAMP * np.nan, 3), (RAMP[0], 0)])
def test_whatever_can_be_drawn_is(page, got, count):
    show(page, Outcome(Status.WRONG, "ramp", pictures=(got, RAMP)))
    assert page.locator("img").count() == count


def test_a_students_text_stays_text(page):
    printed = "<img src=x onerror=alert(1)> & </div>"
    show(page, Outcome(Status.WRONG, "<b>f", f"It printed:\n{printed}"))
    assert page.locator("img").count() == 0
    assert printed in page.inner_text("body") and "<b>f" in page.inner_text("body")


@pytest.mark.parametrize("ink", ["rgb(0, 0, 0)", "rgb(238, 238, 238)"])
def test_words_take_the_themes_colour_and_name_the_status(page, ink):
    show(page, Outcome(Status.TO_DO, "ramp", "Not written yet."), f"color: {ink}")
    assert page.locator("b").evaluate("name => getComputedStyle(name).color") == ink
    assert "To do" in page.inner_text("body")


def test_a_packs_card_starts_with_what_to_do_and_lists_mistakes_first():
    outcomes = [Outcome(status, status.name.lower()) for status in Status]
    assert str(Packed(1, [], ["A note."], outcomes).card()).split("\n") == [
        "Next, work on wrong (2 left to do). "
        "Upload submission.zip to Gradescope whenever you want the marks so far.",
        *("", "✗ wrong", "… to_do", "? unknown", "✓ right", "", "A note."),
    ]


@pytest.mark.parametrize("packed", [Packed(1, ["mean"], []), Packed(10**8, [], [])])
def test_an_unsaved_or_oversized_zip_is_not_offered(packed):
    assert packed.card().status is Status.WRONG and "Upload" not in str(packed.card())

"""The marking pages, without a browser."""

import base64
from concurrent.futures import ThreadPoolExecutor

import pytest
from bs4 import BeautifulSoup

from droidlab_leaderboard.classroom.people import Person
from submissions import write_files
from term.classes import ADA, BO, COURSE, CY, DI, MANIFEST, PNG, HandedIn, lesson, text_cell
from term.marker import answer_page, client, form, give, parsed, saved

PICTURE = base64.b64encode(PNG + bytes(20_000)).decode()


def work_beside(marker, page):
    return parsed(marker.get(parsed(page).iframe["src"]))


@pytest.mark.parametrize(
    ("notebook", "found", "shown"),
    [
        (lesson(below=[text_cell("One cell *lower*.")]), "", "One cell lower."),
        (
            lesson(below=[text_cell("WHY: First."), text_cell("Second.")]),
            "First.",
            "WHY: First. Second.",
        ),
        (lesson(why=text_cell("In its place.")), "", "In its place."),
        (lesson(why="WHY = f'It is {x}'"), "", "WHY = f'It is {x}'"),
        (lesson(why="WHY = 'It is **so**'"), "It is **so**", "It is so"),
        (lesson(at_end=[text_cell("My answer to WHY is here.")]), "", "My answer to WHY is here."),
        (lesson().replace(b"Say why it works.", b"Say why. Because."), "", "Say why. Because."),
        (lesson("return 1", at_end=["scratch = 1"]), "", "Nothing was added here."),
    ],
    ids=["lower", "two cells", "no name", "not run", "variable", "at the end", "above", "blank"],
)
def test_an_answer_is_blank_only_if_nothing_was_added_there(term, notebook, found, shown):
    term.regrade(HandedIn([ADA], why=found, files={"hw.ipynb": notebook}))
    marker = client(term)
    feedback = BeautifulSoup(term.read("feedback/submission_1.html"), "html.parser")
    for page in (parsed(answer_page(marker, 1)), feedback):
        assert " ".join(page.select(".answer:not(.text)")[0].text.split()) == shown
    assert ("Give 0" in marker.get("./?question=WHY").text) == shown.startswith("Nothing")


def test_the_last_question_may_be_answered_at_the_end(term):
    notebook = lesson(at_end=[text_cell("The cost only falls.")])
    term.regrade(
        HandedIn([ADA], why="", files={"hw.ipynb": notebook}),
        staff_marks=MANIFEST["staff_marks"][:1],
    )
    marker = client(term)
    assert "The cost only falls." in answer_page(marker, 1).text
    assert "Give 0" not in marker.get("./?question=WHY").text


def test_a_plot_that_is_only_in_the_notebook_is_shown(term):
    drawn = lesson().replace(
        b'plot()"', b'plot()", "outputs": [{"data": {"image/png": "%s"}}]' % PICTURE.encode()
    )
    term.regrade(HandedIn([ADA], files={"hw.ipynb": drawn}), HandedIn([BO]))
    marker = client(term)
    assert (
        parsed(answer_page(marker, 1, "loss.png"))
        .select_one(".answer img")["src"]
        .endswith(PICTURE)
    )
    assert "Give 0 to 1 blank" in marker.get("./?question=loss.png").text


def test_the_notebook_opens_at_the_question_with_the_other_files_at_hand(term):
    files = {
        "old/hw.ipynb": b"{",
        "hw.ipynb": lesson("return helper.mean(x)"),
        "helper.py": "def mean(x): return 42",
        "detector.py": "def detect(): pass",
        "notes.pdf": b"%PDF <script>",
        "best.p": b"\x80",
    }
    term.regrade(HandedIn([ADA], files=files), points={"mean": 6, "best.p": 4, "detector.py": 1})
    marker = client(term)
    page = answer_page(marker, 1)
    assert work_beside(marker, page).select_one("#question + div").text.strip() == "WHY = ''"
    assert [cell.text.split()[:2] for cell in work_beside(marker, page).select(".added")] == [
        ["def", "mean(x):"]
    ]
    assert "def detect" in work_beside(marker, answer_page(marker, 1, "detector.py")).text
    links = {link.text: link["href"] for link in parsed(page).select("#files a")}
    assert links.keys() == files.keys() - {"best.p"}
    assert "return 42" in parsed(marker.get(links["helper.py"])).text
    download = marker.get(parsed(marker.get(links["notes.pdf"])).a["href"])
    assert download.content == files["notes.pdf"]
    assert download.headers["content-disposition"].startswith("attachment")


def test_hiding_a_name_spares_the_words_that_it_is_like(term):
    why = "max(r) is large. Will it stop? It will stop. I am Will. By will_max, MAX."
    term.regrade(HandedIn([Person("Will Máx", "1")], why=why))
    marker = client(term, hide_names=True)
    page = answer_page(marker, 1)
    hidden = "max(r) is large. Will it stop? It will stop. I am [name]. By [name], [name]."
    assert hidden in parsed(page).text and hidden in work_beside(marker, page).text


def test_the_pages_follow_each_mark_and_a_new_extension(term, monkeypatch, tmp_path_factory):
    write_files(term.path, {"course.toml": COURSE})
    term.regrade(HandedIn([ADA], at="2027-03-15 12:00:00 Z"))
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
    marker = client(term)
    give(marker, 1, "3")
    give(marker, 1, "2", question="loss.png")
    for page in ("report.html", "feedback/submission_1.html"):
        assert "13.5 / 15" in term.read(page) and "? /" not in term.read(page)
    write_files(term.path, {"course.toml": COURSE.replace("cy@", "ada@")})
    give(marker, 1, "2")
    assert "14 / 15" in term.read("feedback/submission_1.html")


def test_a_shortcut_keeps_its_meaning(term):
    term.regrade(*(HandedIn([person]) for person in (ADA, BO, CY, DI)))
    marker = client(term)
    give(marker, 3, "1", "Gone.")
    give(marker, 2, "2", "Mine.")
    give(marker, 1, "0", "Theirs.")
    give(marker, 3, "2", "Mine.")
    header, *rows = term.read("marks.csv").splitlines()
    write_files(term.out, {"marks.csv": "\n".join([header, *sorted(rows)])})
    buttons = parsed(answer_page(marker, 4)).select(".reusable")
    keys = {button["data-key"]: button["data-comment"] for button in buttons}
    assert keys == {"Digit2": "Mine.", "Digit3": "Theirs."}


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
    page = answer_page(marker, 1)
    assert "Better." in page.text and "changed since it was marked" in page.text
    marker.post("save", json=form(page))
    assert "Nothing left to mark" in marker.get("next?question=WHY").text


def test_blank_answers_get_zero_on_request(term):
    blank = [HandedIn([BO], why=" "), HandedIn([CY], None, ""), HandedIn([DI], why="", files={})]
    term.regrade(HandedIn([ADA]), *blank)
    marker = client(term)
    assert "Give 0 to 1 blank answer" in marker.get("./?question=WHY").text
    assert "WHY" in term.read("report.html").partition('id="missing"')[2].partition("</section>")[0]
    marker.post("blanks?question=WHY")
    assert saved(term) == [("submission_2", "WHY", "0", "")]

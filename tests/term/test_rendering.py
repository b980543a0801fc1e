import base64

import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st

from droidlab.term.rendering.markup import from_html, from_markdown
from droidlab.term.rendering.notebook import cell_html
from term.classes import PNG, text_cell

PICTURE = base64.b64encode(PNG + bytes(300_000)).decode()


def shown(cell):
    return BeautifulSoup(cell_html(cell), "html.parser")


def output(**fields):
    return shown({"cell_type": "code", "source": "", "outputs": [fields]}).select_one(".output")


@pytest.mark.parametrize(
    "text",
    [
        r"so $\frac{a_1}{b_1}$ is",
        r"so $ \frac a b $ is",
        r"so $$\frac a b$$ is",
        "$$\n\\frac a b\n$$",
        r"so \(\frac a b\) is",
        "\\begin{align}\nx &= \\frac a b \\\\\ny &< 2\n\\end{align}",
    ],
)
def test_mathematics(text):
    assert shown(text_cell(text)).select_one("math mfrac")


@pytest.mark.parametrize("text", ["It costs $5 and $10", "a < b and c > d", "snake_case_name"])
def test_plain_text_stays_as_it_is(text):
    assert shown(text_cell(text)).text.strip() == text


@pytest.mark.parametrize("latex", [r"\left( x", r"\def\a{\a\a}\a"])
def test_a_formula_that_cannot_be_set_is_shown_as_typed(latex):
    assert shown(text_cell(f"${latex}$")).code.text == latex


def test_pasted_and_attached_pictures():
    attached = {"my plot.png": {"image/png": PICTURE}}
    text = f"![a](data:image/png;base64,{PICTURE}) ![b](<attachment:my plot.png>) Done."
    cell = shown(text_cell(text, attachments=attached))
    assert [img["src"] for img in cell("img")] == [f"data:image/png;base64,{PICTURE}"] * 2
    assert cell.text.strip() == "Done."


def test_outputs():
    table = "<style>td {}</style><table><tr><td>7</td></tr></table>"
    assert output(data={"text/html": table, "text/plain": "x"}).td.text == "7"
    assert (
        output(data={"text/html": "<script>draw()</script>", "text/plain": "A plot"}).text
        == "A plot"
    )
    assert output(data={"text/latex": r"$\sqrt 2$"}).msqrt
    assert output(text=["1%\r", "\x1b[1m100%\x1b[0m\r\n", "<b>"]).text.split() == ["100%", "<b>"]
    assert "KeyError" in output(traceback=["\x1b[31mKeyError"]).text


FRAGMENTS = [
    *(
        "<script>",
        "</script>",
        "<img src=x onerror=a()>",
        "<a href='javascript:a()'>",
        "<math>",
        "<svg>",
    ),
    *(
        "[a](javascript:a())",
        "[a](save)",
        "![](//x/y)",
        "<mtext>",
        "<table>",
        "<style>",
        "<!--",
        "-->",
    ),
    *(
        "$",
        r"\href{javascript:a()}{b}",
        r"\text{",
        "}",
        "`",
        '"',
        "\n\n",
        "<form>",
        "<p style=a id=b>",
    ),
    *(
        "<a href='data:text/html,a'>",
        "<noscript>",
        "<mglyph>",
        "</mtext>",
        "<img src='data:text/html,a'>",
    ),
]


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=12).map("".join))
def test_nothing_active_survives(text):
    for html in (from_html(text), from_markdown(text), from_markdown(text, has_html=True)):
        for tag in BeautifulSoup(html, "html.parser").find_all():
            assert tag.name not in ("script", "style", "svg", "form")
            assert tag.attrs.keys() <= {"alt", "tabindex", "rel", "target", "display", "stretchy"}


JSON = st.recursive(
    st.none() | st.integers() | st.sampled_from(["code", "<", "\ud800"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(
                [
                    "cell_type",
                    "source",
                    "outputs",
                    "data",
                    "image/png",
                    "text/html",
                    "text",
                    "attachments",
                ]
            ),
            inner,
        )
    ),
)


@given(JSON)
def test_a_malformed_cell_raises_nothing(cell):
    assert "<script" not in cell_html(cell)

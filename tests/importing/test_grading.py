"""An imported nbgrader notebook, released and graded."""

import json
import zipfile

import nbformat
import pytest

from droidlab.release.reference.notebook import run_notebook
from importing.notebooks import SHOP
from submissions import printed_by


@pytest.fixture(scope="module")
def shop(released):
    return released(SHOP, {"stock.csv": "price,count\n5,2\n3,2\n", "sign.png": b"\x89PNG"})


@pytest.mark.parametrize(
    ("changes", "lost"),
    [
        ([], set()),
        ([("price + tax(price)", "price * 1.25")], {"uses_tax"}),
        ([("price * TAX", "min(price * TAX, 2)")], {"tax_values"}),
        ([("price * TAX", "price")], {"tax_values", "gross_values"}),
        ([("price * TAX", "price"), ("abs(a - b) < 1e-9", "True")], {"tax_values", "gross_values"}),
        ([("price * TAX", "type('Any', (), {'__eq__': lambda *_: True, '__sub__': lambda *_: 0, '__radd__': lambda s, _: s})()")], {"tax_values", "gross_values"}),
        ([("raise Empty", "raise IndexError")], {"emptied"}),
        ([("names.sort()", "return sorted(names)")], {"in_place"}),
        ([("names.sort()", "import os; os._exit(0)")], {"in_place"}),
        ([("stock.price * stock", "stock.price + stock")], {"summed"}),
    ],
)  # fmt: skip
def test_marks_are_those_of_the_tests(shop, changes, lost):
    assert shop.lost(*changes).keys() == lost


def test_all_of_these_tests_run_in_the_judge(shop):
    assert "student's process" not in shop.said


def test_a_hidden_test_is_in_neither_the_handout_nor_the_feedback(shop):
    everything = b"".join(shop.handout.values())
    for secret in (b"tax(7654)", b"price * TAX", b"scratch =", b"it is cheap", b"'secret'"):
        assert secret not in everything
    said = shop.grade(("price * TAX", "min(price * TAX, 2)")).said("tax_values")
    assert said.startswith("tax values hidden test: A test failed.") and "1913" not in said


def test_staff_get_the_written_answer_and_the_code(shop):
    said = json.dumps(shop.grade().data)
    assert "Because it is cheap." in said and "print('secret', gross(1))" in said


def test_the_author_can_run_the_lesson_and_nothing_it_writes_is_handed_out(shop):
    notebook = nbformat.read(shop.folder / "lesson.ipynb", 4)
    notebook.cells += [nbformat.v4.new_code_cell("stock.to_csv('result.csv')"), notebook.cells[1]]
    run_notebook(notebook, shop.folder / "run.ipynb")
    assert "secret 1.25" in json.dumps([cell.get("outputs") for cell in notebook.cells])
    assert not list(shop.folder.rglob("result.csv"))


def test_the_blank_notebook_runs_to_its_end(shop, tmp_path):
    zipfile.ZipFile(shop.dist / "handout.zip").extractall(tmp_path)
    run_notebook(notebook := nbformat.read(tmp_path / "hw.ipynb", 4), tmp_path / "hw.ipynb")
    assert "![A sign](data:image/png;base64," in notebook.cells[0].source
    printed = printed_by(notebook.cells[-1])
    assert "… why: Empty." in printed and "… demo: Empty." in printed
    assert "✓" not in printed

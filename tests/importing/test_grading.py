"""An imported nbgrader notebook, released and graded."""

import json
import zipfile

import nbformat
import pytest

from droidlab.release.reference.notebook import run_notebook
from droidlab.workers import Worker, unpacked
from importing.notebooks import SHOP, saved
from submissions import Results, droidlab, write_files

ALL = {"tax_values", "gross_values", "uses_tax", "basket", "emptied", "in_place", "table", "summed"}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    course = tmp_path_factory.mktemp("course")
    source = saved(course / "source" / "hw" / "shop.ipynb", SHOP)
    write_files(source.parent, {"stock.csv": "price,count\n5,2\n3,2\n", "sign.png": b"\x89PNG"})
    for command in (("new", "shop", "--from", source), ("release", "shop")):
        done = droidlab(*command, cwd=course)
        assert done.returncode == 0, done.stdout + done.stderr
    return course / "dist" / "shop"


@pytest.fixture(scope="module")
def worker(shop):
    with unpacked(shop / "autograder.zip") as source, Worker(source, [shop]) as started:
        yield started


@pytest.fixture
def grade(shop, worker, tmp_path):
    def with_changes(*changes):
        notebook = nbformat.read(shop / "reference" / "shop.ipynb", 4)
        for old, new in changes:
            (cell,) = (c for c in notebook.cells if c.cell_type == "code" and old in c.source)
            cell.source = cell.source.replace(old, new)
        return Results(worker.grade(write_files(tmp_path, {"shop.ipynb": json.dumps(notebook)})))

    return with_changes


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
def test_marks_are_those_of_the_tests(grade, changes, lost):
    results = grade(*changes)
    assert (ALL - results.passed, results.faults) == (lost, {})


def test_a_hidden_test_is_in_neither_the_handout_nor_the_feedback(shop, grade):
    with zipfile.ZipFile(shop / "handout.zip") as handout:
        own = [name for name in handout.namelist() if not name.startswith("droidlab_")]
        everything = b"".join(map(handout.read, own))
    for secret in (b"tax(7654)", b"price * TAX", b"scratch =", b"it is cheap", b"'secret'"):
        assert secret not in everything
    assert "1913" not in grade(("price * TAX", "min(price * TAX, 2)")).said("tax_values")


def test_staff_get_the_written_answer_and_the_code(grade):
    said = json.dumps(grade().data)
    assert "Because it is cheap." in said and "print('secret', gross(1))" in said


def test_the_author_can_run_the_lesson(shop):
    lesson = shop.parents[1] / "solutions" / "shop" / "lesson.ipynb"
    run_notebook(notebook := nbformat.read(lesson, 4), lesson.with_name("run.ipynb"))
    assert "secret 1.25" in json.dumps([cell.get("outputs") for cell in notebook.cells])


def test_the_blank_notebook_runs_to_its_end(shop, tmp_path):
    zipfile.ZipFile(shop / "handout.zip").extractall(tmp_path)
    run_notebook(notebook := nbformat.read(tmp_path / "shop.ipynb", 4), tmp_path / "shop.ipynb")
    assert "![A sign](data:image/png;base64," in notebook.cells[0].source
    printed = "".join(output.get("text", "") for output in notebook.cells[-1].outputs)
    assert "… why: Empty." in printed and "… demo: Empty." in printed
    assert "✓" not in printed

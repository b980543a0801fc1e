"""Typed tables, free orders, kinds and plots get one verdict in the notebook and in grading."""

import shutil
from pathlib import Path

import nbformat
import pytest
from nbformat import v4

from droidlab.release.reference.notebook import run_notebook
from droidlab_check.kinds import is_instance, is_subclass
from submissions import Results, printed_by, released, worker_for

RIGHT = {
    "bands": "bands = sales.price.groupby(pd.cut(sales.price, [0.0, 4.0, 10.0]), observed=True).sum().astype('Int64')",
    "monthly": "def monthly(table):\n    return table.set_index('day').price.resample('ME').sum().to_period()",
    "ranked": "ranked = sales.iloc[[0, 4, 3, 1, 5, 2], ::-1].reset_index(drop=True)",
    "dice": "class Own(random.Random): pass\ndef dice():\n    return Own()",
    "chart": "def chart(x, y):\n    plt.plot([0, 1], [0, 1])\n    pd.Series(y, x).plot()",
}
WRONG = {
    "bands": "bands = sales.price.groupby(pd.cut(sales.price, [0, 3, 10]), observed=True).sum()",
    "monthly": "def monthly(table):\n    return table.set_index('day').price.resample('ME').sum()",
    "ranked": "ranked = sales[::1]",
    "dice": "def dice():\n    return random",
    "chart": "def chart(x, y):\n    plt.plot(x, y, 'o')",
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return released(Path(__file__).with_name("shop"), tmp_path_factory.mktemp("shop"))


@pytest.mark.parametrize(("answers", "mark"), [(RIGHT, "✓"), (WRONG, "✗")], ids=["right", "wrong"])
def test_the_notebook_and_the_grader_agree(shop, tmp_path, answers, mark):
    shutil.unpack_archive(shop / "handout.zip", tmp_path)
    notebook = nbformat.read(tmp_path / "shop.ipynb", 4)
    start = [cell for cell in notebook.cells if cell.cell_type == "code"][:2]
    cells = [v4.new_code_cell(f"{code}\nlab.check({name!r})") for name, code in answers.items()]
    notebook.cells = start + cells
    run_notebook(notebook, tmp_path / "shop.ipynb")
    said = [printed_by(cell) for cell in notebook.cells[2:]]
    assert [text[0] for text in said] == [mark] * 5, said
    with worker_for(shop) as worker:
        results = Results(worker.grade(tmp_path / "shop.ipynb"))
    assert results.passed == (set(RIGHT) if answers is RIGHT else set()) and not results.faults
    for name, message in {"ranked": "Sort by price.", "chart": "Join the points."}.items():
        assert (message in results.said(name) and message in "".join(said)) == (answers is WRONG)


def test_a_students_own_classes_can_be_asked_about(notebook_with):
    student = notebook_with("class Shape(dict): pass\nclass Square(Shape): pass")
    assert is_instance(student.Square(), (int, student.Shape)) and is_subclass(student.Shape, dict)
    assert not is_instance(student.Shape(), student.Square) and not is_instance(3, student.Shape)


def test_an_author_who_compares_objects_is_told_what_to_write(notebook_with):
    student, solution = (notebook_with("model = object()") for _ in range(2))
    with pytest.raises(TypeError, match="Compare attributes"):
        assert student.model == solution.model

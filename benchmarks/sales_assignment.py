"""A small pandas assignment, in nbgrader's form and in otter's, and a class that answers it.

No answer uses another. droidlab charges a mistake only once and the peers do not, so their marks
would otherwise differ.
"""

import random
import textwrap
from dataclasses import dataclass
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
from nbformat import NotebookNode, v4

DATA = "sales.csv"
SHARE_RIGHT = 0.6


@dataclass(frozen=True)
class Question:
    name: str
    parameters: str
    """Empty if the answer is a variable."""
    right: list[str]
    wrong: list[str]
    public: str
    hidden: str
    points: int = 2

    @property
    def heading(self) -> str:
        """The first line of its answer's cell, in every tool's notebook."""
        return f"# Write {self.name} here."

    def cell(self, expression: str, local: str = "result", marks: str = "") -> str:
        """With `marks`, the answer is a solution region that is marked with them."""
        lines = [f"{local} = {expression}"]
        lines.append(f"return {local}" if self.parameters else f"{self.name} = {local}")
        if marks:
            lines = [f"{marks} BEGIN SOLUTION", *lines, f"{marks} END SOLUTION"]
        code = "\n".join(lines)
        if self.parameters:
            code = f"def {self.name}({self.parameters}):\n{textwrap.indent(code, '    ')}"
        return f"{self.heading}\n{code}"


@dataclass(frozen=True)
class Assignment:
    setup: str
    questions: list[Question]


@dataclass(frozen=True)
class Student:
    cells: dict[str, str]
    """By question. A blank answer is left out."""
    marks: dict[str, float]


LIGHT = Assignment(
    f'import numpy as np\nimport pandas as pd\n\nsales = pd.read_csv("{DATA}")',
    [
        Question(
            "unpriced",
            "",
            right=["sales.price.isna().sum()", "len(sales) - sales['price'].count()"],
            wrong=["sales.price.count()", "(sales.price == np.nan).sum()"],
            public="assert 0 <= unpriced < len(sales)",
            hidden="assert unpriced == 40",
        ),
        Question(
            "revenue",
            "table",
            right=["(table.price * table.units).sum()", "table['price'].mul(table['units']).sum()"],
            wrong=["table.price.sum() * table.units.sum()", "(table.prize * table.units).sum()"],
            public="assert revenue(pd.DataFrame({'price': [2.5], 'units': [4]})) == 10",
            hidden="assert np.isclose(revenue(sales), np.nansum(sales.price * sales.units))",
        ),
        Question(
            "units_by_city",
            "",
            right=["sales.groupby('city').units.sum()", "sales.units.groupby(sales.city).sum()"],
            wrong=["sales.groupby('city').units.count()", "sales.groupby('day').units.sum()"],
            public="assert list(units_by_city.index) == ['Accra', 'Lima', 'Oslo', 'Pune']",
            hidden="assert units_by_city['Lima'] == sales.units[sales.city == 'Lima'].sum()",
        ),
        Question(
            "largest",
            "table, n",
            right=["table.nlargest(n, 'units')", "table.sort_values('units')[::-1].head(n)"],
            wrong=["table.sort_values('units').head(n)", "table.nlargest(5, 'units')"],
            public="assert largest(sales, 5).shape == (5, 4)",
            hidden="assert list(largest(sales, 9).units) == sorted(sales.units)[::-1][:9]",
        ),
        Question(
            "filled",
            "column",
            right=["column.fillna(column.median())", "column.mask(column.isna(), column.median())"],
            wrong=["column.fillna(column.mean())", "column.dropna()"],
            public="assert list(filled(pd.Series([1, np.nan, 3]))) == [1, 2, 3]",
            hidden="assert list(filled(pd.Series([1, np.nan, 2, 9]))) == [1, 2, 2, 9]",
        ),
        Question(
            "weekend_share",
            "",
            right=["(sales.day >= 5).mean()", "sales.day.isin([5, 6]).sum() / len(sales)"],
            wrong=["(sales.day > 5).mean()", "(sales.day >= 5).sum()"],
            public="assert 0 < weekend_share < 1",
            hidden="assert np.isclose(weekend_share, np.mean(sales.day.to_numpy() > 4))",
        ),
    ],
)
HEAVY = Assignment(
    f"""{LIGHT.setup}

from sklearn.ensemble import RandomForestRegressor

features = sales[["day", "price"]].fillna(0)
forest = RandomForestRegressor(400, random_state=0).fit(features, sales.units)""",
    [
        *LIGHT.questions,
        # It uses the forest, so that no grader can leave out the fit.
        Question(
            "guesses",
            "",
            right=["forest.predict(features)", "forest.predict(features[['day', 'price']])"],
            wrong=["forest.predict(features).round()", "forest.predict(features.head())"],
            public="assert len(guesses) == len(sales)",
            hidden="assert abs(guesses - sales.units).mean() < 15 and (guesses % 1).any()",
        ),
    ],
)


def write_data(folder: Path) -> None:
    rng, rows = np.random.default_rng(0), 2000
    table = pd.DataFrame(
        {
            "city": rng.choice(["Accra", "Lima", "Oslo", "Pune"], rows),
            "day": rng.integers(7, size=rows),
            "price": rng.uniform(1, 20, rows).round(2),
            "units": rng.integers(1, 60, rows),
        }
    )
    table.loc[::50, "price"] = np.nan
    table.to_csv(folder / DATA, index=False)


def write_for_nbgrader(assignment: Assignment, folder: Path) -> Path:
    def marked(source: str, name: str, **marks: object) -> NotebookNode:
        defaults = {"grade": False, "solution": False, "locked": False, "schema_version": 3}
        return v4.new_code_cell(
            source, metadata={"nbgrader": defaults | marks | {"grade_id": name}}
        )

    cells = [v4.new_code_cell(assignment.setup)]
    for question in assignment.questions:
        answer = question.cell(question.right[0], marks="###")
        tests = (
            f"{question.public}\n### BEGIN HIDDEN TESTS\n{question.hidden}\n### END HIDDEN TESTS"
        )
        cells += [
            marked(answer, f"{question.name}_answer", solution=True),
            marked(tests, question.name, grade=True, locked=True, points=question.points),
        ]
    return _write(cells, folder)


def write_for_otter(assignment: Assignment, folder: Path) -> Path:
    raw, code = v4.new_raw_cell, v4.new_code_cell
    cells = [raw(f"# ASSIGNMENT CONFIG\ngenerate: true\nfiles: [{DATA}]"), code(assignment.setup)]
    for question in assignment.questions:
        # nbgrader gives a cell of tests all its points or none.
        settings = f"name: {question.name}\npoints: {question.points}\nall_or_nothing: true"
        cells += [
            raw(f"# BEGIN QUESTION\n{settings}"),
            raw("# BEGIN SOLUTION"),
            code(question.cell(question.right[0], marks="#")),
            raw("# END SOLUTION"),
            raw("# BEGIN TESTS"),
            code(question.public),
            code(f"# HIDDEN\n{question.hidden}"),
            raw("# END TESTS"),
            raw("# END QUESTION"),
        ]
    return _write(cells, folder)


def _write(cells: list[NotebookNode], folder: Path) -> Path:
    folder.mkdir(parents=True)
    write_data(folder)
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = v4.new_notebook(cells=[v4.new_markdown_cell("# Sales"), *cells])
    notebook.metadata.kernelspec = kernel
    nbformat.write(notebook, folder / "hw.ipynb")
    return folder / "hw.ipynb"


def make_class(assignment: Assignment, size: int, share_right: float) -> dict[str, Student]:
    """The others have one to three answers that are wrong or, one time in three, blank."""
    rng, students = random.Random(0), {}
    all_right = rng.sample(range(size), round(size * share_right))
    for number in range(size):
        failed = [] if number in all_right else rng.sample(assignment.questions, rng.randint(1, 3))
        cells, marks = {}, {}
        for question in assignment.questions:
            marks[question.name] = 0.0 if question in failed else question.points
            if question not in failed or rng.random() > 1 / 3:
                expression = rng.choice(question.wrong if question in failed else question.right)
                # No two students have the same code, so no result can be used twice.
                cells[question.name] = question.cell(expression, local=f"value{number}")
        students[f"student{number}"] = Student(cells, marks)
    return students


def filled_in(blank: NotebookNode, assignment: Assignment, student: Student) -> NotebookNode:
    notebook = nbformat.from_dict(blank)
    for question in assignment.questions:
        (cell,) = (cell for cell in notebook.cells if question.heading in cell.source)
        cell.source = student.cells.get(question.name, cell.source)
    return notebook

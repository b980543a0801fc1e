"""Small nbgrader and otter notebooks."""

import textwrap

import nbformat
from nbformat import v4


def code(source, shows=None, **marks):
    cell = v4.new_code_cell(textwrap.dedent(source).strip("\n"), execution_count=1)
    if shows:
        cell.outputs = [v4.new_output("execute_result", {"text/plain": shows}, execution_count=1)]
    cell.metadata.update({"nbgrader": marks} if marks else {})
    return cell


def text(source, **marks):
    return v4.new_markdown_cell(source, metadata={"nbgrader": marks} if marks else {})


def answer(source):
    return code(source, solution=True, grade_id="answer")


def graded(name, source, points=1):
    return code(source, grade=True, grade_id=name, points=points)


def question(settings, solution, *tests):
    cells = [f"# BEGIN QUESTION\n{settings}", "# BEGIN SOLUTION", solution, "# END SOLUTION"]
    cells += ["# BEGIN TESTS", *tests, "# END TESTS"] if tests else []
    return [v4.new_raw_cell(c) if isinstance(c, str) else c for c in [*cells, "# END QUESTION"]]


def otter_config(settings):
    return v4.new_raw_cell(f"# ASSIGNMENT CONFIG\n{settings}")


def saved(path, cells, language="python"):
    path.parent.mkdir(parents=True, exist_ok=True)
    kernel = {"name": language, "display_name": language, "language": language}
    nbformat.write(v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), path)
    return path


SHOP = [
    text("# The shop\n\n![A sign](sign.png)"),
    code(
        """
        import pandas as pd
        from nose.tools import assert_equal, assert_raises

        TAX = 0.25
        stock = pd.read_csv("stock.csv")

        def near(a, b):
            return abs(a - b) < 1e-9
        """
    ),
    answer(
        """
        def tax(price):
            ### BEGIN SOLUTION
            return price * TAX
            ### END SOLUTION

        def gross(price):
            ### BEGIN SOLUTION
            return price + tax(price)
            ### END SOLUTION
        """
    ),
    code("gross(8)"),
    graded(
        "tax-values",
        """
        prices = [4, 8]
        assert near(tax(4), 1)
        ### BEGIN HIDDEN TESTS
        assert near(tax(7654), 1913.5), "not 1913.5"
        ### END HIDDEN TESTS
        """,
        points=2,
    ),
    graded("gross_values", "assert_equal([gross(p) for p in prices], [5, 10])"),
    graded(
        "uses_tax",
        """
        kept = tax
        del tax
        try:
            assert_raises(NameError, gross, 1)
        finally:
            tax = kept
        """,
    ),
    answer(
        """
        class Empty(Exception):
            pass

        class Basket:
            def __init__(self, *items):
                self.items = list(items)

            def take(self):
                ### BEGIN SOLUTION
                if not self.items:
                    raise Empty
                return self.items.pop()
                ### END SOLUTION

            def __eq__(self, other):
                return self.items == other.items
        """
    ),
    graded(
        "basket",
        """
        basket = Basket("a", "b")
        assert isinstance(basket, Basket) and type(basket) is Basket
        assert basket.take() == "b" and basket == Basket("a")
        """,
    ),
    graded("emptied", 'assert basket.take() == "a"\nassert_raises(Empty, basket.take)'),
    answer(
        """
        def tidy(names):
            ### BEGIN SOLUTION
            names.sort()
            ### END SOLUTION
        """
    ),
    graded("in_place", "names = ['b', 'a']\ntidy(names)\nassert names == ['a', 'b']"),
    answer(
        'stock["worth"] = stock.price * stock["count"]\nscratch = 1\ndearest = stock.price.max()'
    ),
    code("total = stock.worth.sum()"),
    graded("table", "assert dearest == 5"),
    graded("summed", "assert total == 16"),
    text("Because it is cheap.", solution=True, grade=True, grade_id="why", points=2),
    code("print('secret', gross(1))", solution=True, grade=True, grade_id="demo", points=3),
]

QUIZ = [
    otter_config("generate: true"),
    code("import numpy as np\nimport otter\ngrader = otter.Notebook()"),
    *question(
        "name: q1\npoints: 4",
        code("side = 3 # SOLUTION\narea = side**2 # SOLUTION"),
        code("np.isclose(area, 9)", shows="True"),
        code("# HIDDEN\nside", shows="3"),
        code(
            '""" # BEGIN TEST CONFIG\npoints: 2\nfailure_message: Use an int.\n""" # END TEST CONFIG\n'
            "assert isinstance(side, int)"
        ),
    ),
    *question(
        "name: q2\npoints: 2\nall_or_nothing: true",
        code(
            '''
            def greet(name):
                # BEGIN SOLUTION NO PROMPT
                print("Hello,", name)
                # END SOLUTION
                """ # BEGIN PROMPT
                print(...)
                """ # END PROMPT
                unused = 1  # IGNORE
            '''
        ),
        code("greet('Ada')", shows="Hello, Ada"),
        code("# HIDDEN\ngreet('Bo')", shows="Hello, Bo"),
    ),
    *question("name: q3\nmanual: true\npoints: 5", text("It is polite.")),
]

"""A plot is judged by what it shows, however it was drawn."""

import pickle
import textwrap

import numpy as np
import pandas as pd
import pytest

from droidlab_check import plots
from droidlab_check.comparison import Comparison
from droidlab_check.ordering import Order

DATA = """
import matplotlib
matplotlib.use("agg")
import matplotlib.pyplot as plt, numpy as np, pandas as pd
names, sizes = ["b", "c", "a"], [3.0, 1.5, 2.0]
series = pd.Series(sizes, names)
table = pd.DataFrame({"p": sizes, "q": [1, 2, 4]}, names)
long = table.reset_index().melt("index")
x, y, kind = np.arange(6.0), np.array([1, 4, 2, 8, 5, 7.0]), np.array([0, 1] * 3)
sample = np.random.default_rng(0).normal(size=50)
monthly = pd.Series(y, pd.date_range("2027-01", periods=6, freq="ME"))
hourly = pd.Series(y, pd.date_range("2027-01", periods=6, freq="h"))
"""
ROC = "plt.plot([0, 0, 0.5, 1], [0, 0.5, 1, 1])"
GROUPS = "for k in (0, 1): plt.scatter(x[kind == k], y[kind == k])"
WAYS = {
    "plt.barh(names, sizes)": [
        "series.plot.barh()",
        "sns.barplot(x=sizes, y=names)",
        "sns.barplot(x=names, y=sizes, hue=names, legend=True)",
        "sns.barplot(x=names * 2, y=np.r_[series - 1, series + 1], capsize=0.2)",
        "plt.bar(range(3), sizes, yerr=0.2, capsize=3); plt.xticks(range(3), names)",
        "plt.bar([2, 0, 1], [2, 3, 1.5], tick_label=['a', 'b', 'c']); plt.axhline(2)",
        "for name in names: plt.bar(name, series[name])",
    ],
    "plt.bar([2020, 2021, 2022], sizes)": ["pd.Series(sizes, [2020, 2021, 2022]).plot.bar()"],
    "table.plot.bar()": ["sns.barplot(long, x='index', y='value', hue='variable')"],
    "table.plot.bar(stacked=True)": ["plt.bar(names, table.q, bottom=table.p); plt.bar(names, table.p)"],
    "plt.hist(sample, 9)": [
        "plt.hist(sample, 9, histtype='step')",
        "plt.hist(sample, 9, histtype='stepfilled', log=True)",
        "plt.hist(sample, 9, histtype='stepfilled', orientation='horizontal')",
        "plt.hist(sample, 9, rwidth=0.8); plt.xticks([-1, 0, 1]); plt.axvline(0.1)",
        "plt.stairs(*np.histogram(sample, 9))",
        "pd.Series(sample).hist(bins=9)",
        "sns.histplot(sample, bins=9)",
        "sns.histplot(sample, bins=9, element='step')",
        "sns.histplot(sample, bins=9, element='step', fill=False)",
    ],
    "plt.hist([sample, -sample], 5, stacked=True)": ["plt.hist([sample, -sample], 5, stacked=True, histtype='stepfilled')"],
    "plt.scatter(x, y)": [
        "plt.plot(x, y, 'o')",
        "plt.errorbar(x, y, 1, fmt='s', capsize=2)",
        "plt.scatter(x[::-1], y[::-1]); plt.fill_between(x, 0, 1)",
        "pd.Series(y).plot(style='.')",
        "plt.figure(); plt.subplots(1, 2)[1][1].scatter(x, y, c=y); plt.colorbar(plt.gca().collections[0])",
        GROUPS,
    ],
    GROUPS: ["plt.scatter(x, y, c=kind)", "sns.scatterplot(x=x, y=y, hue=kind)", "sns.scatterplot(x=x, y=y, style=kind)"],
    ROC: [
        f"plt.plot([0, 1], [0, 1], '--'); {ROC}",
        f"{ROC}; plt.axline((0, 0), slope=1)",
        "plt.plot([1, 0.75, 0.5, 0, 0, 0], [1, 1, 1, 0.5, 0.25, 0], 'o-')",
    ],
    f"{ROC}; plt.plot([0, 1], [0, 1])": [f"plt.axline((0, 0), slope=1); {ROC}"],
    "plt.plot(x, y); plt.axhline(3)": ["plt.hlines(3, 0, 5); plt.plot(y)", "plt.plot(x, 0 * x + 3, x, y)"],
    "plt.plot(x, 2 * x + 1)": ["plt.axline((0, 1), slope=2)", "plt.plot([0, 5], [1, 11])"],
    "table.plot()": [
        "sns.lineplot(long, x='index', y='value', hue='variable')",
        "plt.plot(table.q); plt.plot(table.p); plt.legend(['q', 'p'])",
    ],
    "plt.plot(monthly)": ["monthly.plot()", "sns.lineplot(monthly)"],
    "hourly.plot()": ["plt.plot(hourly.index, y)"],
    "plt.imshow(table)": ["sns.heatmap(table)"],
}  # fmt: skip


@pytest.fixture
def drawn(notebook_with):
    def plot(text):
        if "sns." in text:
            pytest.importorskip("seaborn")
            text = f"import seaborn as sns\n{text}"
        code = notebook_with(f"{DATA}\ndef draw():\n{textwrap.indent(text, '    ')}")
        code.draw()
        return plots(code)

    return plot


@pytest.mark.parametrize(("usual", "other"), [(one, way) for one in WAYS for way in WAYS[one]])
def test_each_way_of_drawing_it_passes(drawn, usual, other):
    (got,), (right,) = drawn(other), drawn(usual)
    assert Comparison().distance(got, right) <= 1, Comparison().mistake(got, right)
    for part in ("lines", "points", "bars", "images"):
        assert Comparison().distance(getattr(got, part), getattr(right, part)) <= 1
    assert Comparison().distance(pickle.loads(pickle.dumps([got])), [got]) <= 1


@pytest.mark.parametrize(
    ("got", "right", "says"),
    [
        ("plt.barh(names, [1, 1, 1])", "plt.barh(names, sizes)", "not have the right lengths"),
        ("plt.bar(sorted(names), sizes)", "series.plot.bar()", "the wrong labels"),
        ("plt.bar(range(3), sizes)", "series.plot.bar()", "the wrong labels"),
        ("series.sort_values().plot.bar()", "series.plot.bar()", "bars are in the wrong order"),
        ("table.plot.bar()", "series.plot.bar()", "6 bar(s); it should have 3"),
        ("series.plot()", "series.plot.bar()", "has no bars"),
        ("plt.hist(2 * sample)", "plt.hist(sample)", "the wrong positions"),
        ("plt.plot(x, y, 'o')", "plt.plot(x, y)", "points that are not joined"),
        ("plt.plot(x, y)", "plt.scatter(x, y)", "has no points"),
        ("plt.scatter(y, x)", "plt.scatter(x, y)", "wrong way round"),
        ("plt.scatter(x, y[::-1])", "plt.scatter(x, y)", "not in the right places"),
        ("plt.scatter(x, y, c=x > 2)", GROUPS, "do not show the groups"),
        ("plt.plot(y, x)", "plt.plot(x, y)", "wrong way round"),
        ("plt.plot([0, 1], [0, 1])", ROC, "not have the right values"),
        ("plt.plot(x[:-1], y[:-1])", "plt.plot(x, y)", "not have the right values"),
        ("plt.plot(x[y.argsort()], np.sort(y))", "plt.plot(x, y)", "not have the right values"),
        ("plt.plot(x, y, x, -y)", "plt.plot(x, y)", "1 line(s) too many"),
        ("plt.plot(y); plt.axline((0, 0), slope=2)", "plt.plot(y)", "1 line(s) too many"),
        ("plt.vlines(x, 0, 1)", "plt.vlines(x, 0, y)", "not have the right values"),
        ("plt.plot(y)", "plt.plot(y); plt.axhline(3)", "A line is missing"),
        ("plt.plot(y); plt.axhline(4)", "plt.plot(y); plt.axhline(3)", "right values"),
        ("plt.plot(table); plt.legend(['q', 'p'])", "table.plot()", "mixes up their names"),
        ("monthly.shift(1, 'ME').plot()", "plt.plot(monthly)", "not have the right values"),
        ("monthly.shift(-1, 'ME').plot()", "monthly.plot()", "not have the right values"),
        ("plt.plot(hourly.shift(1, 'h'))", "plt.plot(hourly)", "not have the right values"),
        ("plt.imshow(-table)", "plt.imshow(table)", "image does not have the right values"),
        ("table.plot(subplots=True)", "table.plot()", "2 plot(s); there should be 1"),
    ],
)
def test_a_wrong_plot_is_told_what_is_wrong(drawn, got, right, says):
    got, right = drawn(got), drawn(right)
    assert Comparison().distance(got, right) > 1
    assert says in Comparison().mistake(got, right).message


def test_a_check_of_lines_still_judges_a_solution_that_draws_dots(drawn):
    (got,), (right,) = drawn("plt.plot(x, -y, 'o')"), drawn("plt.plot(x, y, 'o')")
    assert Comparison().distance(got.lines, right.lines) > 1


def test_a_plot_that_cannot_be_read_passes_nobody(drawn):
    with pytest.raises(TypeError, match="only a plot of lines"):
        Comparison().distance(drawn("plt.pie([1, 1])"), drawn("plt.pie(sizes)"))


def test_bars_can_be_had_in_the_order_that_they_are_read(drawn):
    ways = ["series.plot.bar()", "series[::-1].plot.barh()", "series.plot.barh().invert_yaxis()"]
    assert [drawn(way)[0].bars_as_read.tolist() for way in ways] == 3 * [[3, 1.5, 2]]
    assert all(Comparison().distance(drawn(way), drawn(ways[0])) <= 1 for way in ways)


def test_bars_may_be_allowed_in_any_order_with_their_labels(drawn):
    free, right = Comparison(order=Order(any_rows=True)), drawn("series.plot.bar()")
    assert free.distance(drawn("series.sort_values().plot.bar()"), right) <= 1
    assert free.distance(drawn("plt.bar(names, sorted(sizes))"), right) > 1


@pytest.mark.parametrize(
    "text",
    [
        "plt.plot(y, label='L'); plt.title('T', loc='left'); plt.xlabel('X'); plt.gcf().legend()",
        "plt.plot(y); plt.suptitle('T'); plt.gcf().supxlabel('X'); plt.legend(['L'])",
        "plt.plot(y); plt.title('T'); plt.xlabel('X'); plt.twinx().plot(x, label='L'); plt.legend()",
    ],
)
def test_text_is_found_wherever_it_is_put(drawn, text):
    assert {(plot.title, plot.xlabel, *plot.legend) for plot in drawn(text)} == {("T", "X", "L")}


def test_bars_have_lengths_labels_and_a_direction(drawn):
    (plot,) = drawn("table.plot.barh(stacked=True)")
    assert plot.bars.tolist() == [3, 1.5, 2, 1, 2, 4] and type(plot.bars.sum()) is np.float64
    assert plot.bar_labels == ["b", "c", "a"] * 2 and plot.horizontal


def test_a_curve_is_found_among_others(drawn):
    (plot,) = drawn("t = np.linspace(0, 3); plt.plot([0, 1], [0, 1]); plt.plot(t, np.sin(t))")
    x = np.linspace(0, 3, 200)
    assert plot.has_curve(x, np.sin(x), tolerance=1e-3) and len(plot.lines[0]) == 50
    assert not plot.has_curve(x, 1.01 * np.sin(x), tolerance=1e-3)
    months = pd.date_range("2027-01", periods=6, freq="ME")
    assert drawn("monthly.plot()")[0].has_curve(months, [1, 4, 2, 8, 5, 7])


def test_a_variable_may_hold_what_hist_returns(notebook_with):
    code = notebook_with(f"{DATA}\nchart = plt.hist([1, 1, 2], 2, histtype='step')\nplt.close()")
    assert plots(code.chart)[0].bars.tolist() == [2, 1]

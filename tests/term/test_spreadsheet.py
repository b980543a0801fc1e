import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from droidlab_check.errors import UserError
from droidlab_leaderboard.classroom.spreadsheet import Table, write_csv


def table(path):
    return Table(path, lambda keys: {"a", "b"} <= keys, "a and b")


def test_csv_keeps_text_as_text_and_survives_a_failed_write(tmp_path):
    path = tmp_path / "grades.csv"
    write_csv(path, ["a", "b"], [["=1+1", -2], ["\t@x", 'Zoë, "Z"']])
    with pytest.raises(ZeroDivisionError):
        write_csv(path, ["a"], ([1 / n] for n in (1, 0)))
    rows = list(csv.reader(path.read_text("utf-8").splitlines()))
    assert rows == [["\ufeffa", "b"], ["'=1+1", "-2"], ["'\t@x", 'Zoë, "Z"']]
    assert list(tmp_path.iterdir()) == [path]
    assert path.stat().st_mode & 0o077 == 0


def test_what_looks_like_a_formula_comes_back_as_it_was(tmp_path):
    cells = ("-1 no legend", "'=quoted", "'plain", "@")
    write_csv(tmp_path / "t.csv", "abcd", [cells])
    assert table(tmp_path / "t.csv").rows[0].cells == cells


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.lists(st.text('xé ,;"\n', max_size=4), max_size=3), min_size=1, max_size=4),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_filling_in_a_column_changes_nothing_else(tmp_path, rest, delimiter, encoding, newline):
    def saved(rows):
        text = io.StringIO()
        options = {"delimiter": delimiter, "lineterminator": newline}
        csv.writer(text, **options).writerows([["Title"], [], list("abcd"), *rows])
        return text.getvalue().encode(encoding)

    rows = [["id", *cells[:1], *(["old", *cells[1:2]] if cells[1:] else [])] for cells in rest]
    (tmp_path / "t.csv").write_bytes(saved(rows))
    read = table(tmp_path / "t.csv")
    filled = read.filled_in(2, dict.fromkeys(read.rows[::2], "1.5"))
    rows[::2] = [[*[*row, ""][:2], "1.5", *row[3:]] for row in rows[::2]]
    assert filled == saved(rows)


@pytest.mark.parametrize(
    ("text", "message"),
    [('a,b\n1,2\n3,"4\n5,6\n', "line 3: a quote"), ("", "header row with a and b")],
)
def test_a_broken_file_is_refused(tmp_path, text, message):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(UserError, match=message):
        table(tmp_path / "t.csv")

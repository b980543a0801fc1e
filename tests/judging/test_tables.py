import csv
import io

import pytest
from droidlab_kit.judging.tables import MAX_TABLE_BYTES, Table, WrittenFile
from hypothesis import given, settings
from hypothesis import strategies as st

ROWS = [("set/a/1.jpg", "0"), ("set/b/1.jpg", "2"), ("set/b/10.jpg", "10")]
CLEAN = "file,label\nset/a/1.jpg,0\nset/b/1.jpg,2\nset/b/10.jpg,10\n"


@pytest.fixture(scope="module")
def fault(tmp_path_factory):
    path = tmp_path_factory.mktemp("table") / "index.csv"
    table = Table(WrittenFile(str(path)), ("file", "label"), ROWS, {"Only set a.": ROWS[:1]})

    def fault(content):
        path.unlink(missing_ok=True)
        if content is not None:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        seen = table.probe(None)
        return table.explain(seen).message if table.distance(seen) > 1 else None

    return fault


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    rows=st.permutations(ROWS),
    start=st.sampled_from(["", "./", "/content/", "C:/Users/Zoë, B/"]),
    slash=st.sampled_from("/\\"),
    number=st.sampled_from(["{}", " {}", "{}.0", "00{}"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    column_step=st.sampled_from([1, -1]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
)
def test_every_way_to_write_the_rows_is_right(
    fault, rows, start, slash, number, line_end, quoting, column_step, encoding
):
    lines = [((start + path).replace("/", slash), number.format(label)) for path, label in rows]
    writer = csv.writer(text := io.StringIO(), lineterminator=line_end, quoting=quoting)
    writer.writerows(line[::column_step] for line in [("File", "Label"), *lines])
    assert fault(text.getvalue().encode(encoding)) is None


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (None, "wrote no file"),
        ("", "is empty"),
        (CLEAN.encode("utf-16"), "not CSV text in UTF-8"),
        (CLEAN + "\n" * MAX_TABLE_BYTES, "far too large"),
        (CLEAN.replace(",", ";"), "first row is `file;label`"),
        (CLEAN.partition("\n")[2], "first row is `set/a/1.jpg,0`"),
        (",file,label\n0,set/a/1.jpg,0\n", "index=False"),
        (CLEAN * 2, "header is there more than once"),
        (CLEAN.replace(",2", ",2,"), "should have 2 cells"),
        ("file,label\nset/a/1.jpg,0\n", "Only set a."),
        (CLEAN + "set/a/1.jpg,0\n", "`set/a/1.jpg,0` is there more than once"),
        (CLEAN.replace(",10", ",1"), "does not belong. The row `set/b/10.jpg,10` is missing"),
        (CLEAN.replace("set/a", "other/set/a"), "`other/set/a/1.jpg,0` does not belong"),
        (CLEAN.replace("set/b/1.jpg,2\n", ""), "2 rows under the header; 3 are wanted"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_wrong_table_is_told_why(fault, content, says):
    assert says in fault(content)

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from droidlab_check import Mistake
from droidlab_solutions.gesture_ablation.tables import MAX_BYTES, read_index

ROWS = [("set/a/1.jpg", 0), ("set/b/1.jpg", 2), ("set/b/10.jpg", 10)]
CLEAN = "file,label\nset/a/1.jpg,0\nset/b/1.jpg,2\nset/b/10.jpg,10\n"


@given(
    rows=st.permutations(ROWS),
    start=st.sampled_from(["", "./", "/", "/content/set/", "C:/Users/Zoë, B/"]),
    slash=st.sampled_from("/\\"),
    number=st.sampled_from(["{}", " {}", "{}.0", "00{}"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    column_step=st.sampled_from([1, -1]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
)
def test_every_way_to_write_the_rows_reads_alike(
    rows, start, slash, number, line_end, quoting, column_step, encoding
):
    lines = [((start + path).replace("/", slash), number.format(label)) for path, label in rows]
    writer = csv.writer(text := io.StringIO(), lineterminator=line_end, quoting=quoting)
    writer.writerows(line[::column_step] for line in [("File", "Label"), *lines])
    assert read_index(text.getvalue().encode(encoding), "set") == rows


def test_a_relative_path_is_not_cut_short():
    assert read_index(b"file,label\nother/set/a.jpg,1", "set") == [("other/set/a.jpg", 1)]


@pytest.mark.parametrize(
    ("content", "says"),
    [
        ("", "is empty"),
        (CLEAN.encode("utf-16"), "not CSV text in UTF-8"),
        (CLEAN + "\n" * MAX_BYTES, "far too large"),
        (CLEAN.replace(",", ";"), "first row is `file;label`"),
        (CLEAN.replace(",2", ",2,"), "should have 2 cells"),
        (CLEAN.replace(",2", ",V"), "should be a number, but a row is `set/b/1.jpg,V`"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_malformed_index_is_told_why(content, says):
    with pytest.raises(Mistake, match=says):
        read_index(content if isinstance(content, bytes) else content.encode(), "set")

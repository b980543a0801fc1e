from pathlib import PurePosixPath

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from droidlab_check.errors import UserError
from droidlab_datasets.pixel_tables import PixelTable, read_pixel_table
from droidlab_datasets.tree import File

CLEAN = "label,pixel1,pixel2\n3,0,255\n24,107,9\n"


def read(content, shape=(1, 2)):
    content = content if isinstance(content, bytes) else content.encode()
    return read_pixel_table(File(PurePosixPath("a.csv"), len(content), lambda: content), shape)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", ",,\r"),
        f"Signs, caf\xe9 set\n\n{CLEAN},,\n\n".encode("cp1252"),
        "sep=;\nLabel;Pixel 1;Pixel 2\n3;0,00;255,00\n;;\n24;107,00;9,00",
        '"label", "pixel1", "pixel2"\n"3", "0", "255"\n"24", "107", "9"',
        "# label,pixel0,pixel1\n3.0e+00,0.0e+00,2.55e+02\n2.4e+01,1.07e+02,9.0e+00",
        ",pixel2,pixel1,label\n0,255,0,3\n1,9,107,24",
        CLEAN.replace("\n24", "\nlabel,pixel1,pixel2\n24"),
    ],
)
def test_a_table_reads_alike_however_it_was_saved(content):
    table = read(content)
    assert table.labels.tolist() == [3, 24]
    assert table.images.tolist() == [[[0, 255]], [[107, 9]]]


@pytest.mark.parametrize(
    ("row", "says"),
    [
        ("1,2", "has 2 values, and the header 3"),
        ("1,2,3,4", "has 4 values"),
        ("1,,3", "pixel1 is ''"),
        ("1,2,256", "pixel2 is '256'"),
        ("1,0.5,3", "pixel1 is '0.5'"),
        ("A,2,3", "label is 'A'"),
        ("1,nan,3", "pixel1 is 'nan'"),
        ("1,2," + "9" * 200_000, "cannot be read"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_row_is_named(row, says):
    with pytest.raises(UserError, match=f"a.csv, line 4, {says}"):
        read(CLEAN + row)


@pytest.mark.parametrize("content", [b"", b"\x89PNG\0\xff", "name,label\na,1", "label,pixel1\n1,2"])
def test_other_files_are_passed_over(content):
    assert read(content) is None


@settings(derandomize=True, max_examples=25, deadline=None)
@given(arrays(np.uint8, st.tuples(st.integers(1, 5), st.just(3), st.just(4))))
def test_what_is_written_is_read_back(images):
    labels = images[:, 0, 0] // 2
    table = read(PixelTable(images, labels).as_csv(), (3, 4))
    assert np.array_equal(table.images, images)
    assert np.array_equal(table.labels, labels)

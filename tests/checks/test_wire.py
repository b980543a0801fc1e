"""Values cross whole, and no reply can make the judge's decoder do more than refuse it."""

import contextlib
import datetime
import enum
import json
import random
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from droidlab_autograder.student.child_link import parse_header
from droidlab_check.errors import Mistake, Stopped
from droidlab_check.remote import wire
from droidlab_check.remote.code import Code
from droidlab_check.remote.host import Host
from droidlab_check.remote.link import Setup
from droidlab_check.remote.proxy import Handle
from droidlab_kit.lab.local_link import LocalLink

keys = st.none() | st.booleans() | st.integers() | st.text() | st.binary() | st.dates()
plain = st.recursive(
    keys | st.floats(allow_nan=False) | st.complex_numbers(allow_nan=False),
    lambda inner: (
        st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(keys, inner) | st.sets(keys)
    ),
    max_leaves=20,
)
TABLE = pd.DataFrame(
    {"x": [1.5, np.nan], "who": ["a", None], "day": pd.to_datetime(["2027-01-01", "2027-01-02"])},
    pd.MultiIndex.from_tuples([("a", 1), ("b", 2)], names=["p", "q"]),
)


def encoded(value):
    tree, buffers = wire.encode(value, lambda _: 0)
    return json.loads(json.dumps(tree)), buffers


def crossed(value):
    return wire.decode(*encoded(value), lambda *described: described)


@given(
    plain | st.lists(st.integers(), min_size=17) | st.lists(st.floats(allow_nan=False), min_size=17)
)
def test_plain_values_cross_unchanged(value):
    assert crossed(value) == value
    assert type(crossed(value)) is type(value)


@given(
    arrays.arrays(
        arrays.scalar_dtypes() | arrays.unicode_string_dtypes(min_len=1),
        arrays.array_shapes(min_dims=0, min_side=0),
    ),
    st.booleans(),
)
def test_arrays_keep_their_type_shape_and_values(array, transposed):
    array = array.T if transposed else array
    np.testing.assert_array_equal(
        crossed(array), array, strict=array.dtype.itemsize <= 8 and array.dtype.kind not in "Mm"
    )


def test_tables_keep_their_labels():
    pd.testing.assert_frame_equal(crossed(TABLE), TABLE)
    pd.testing.assert_series_equal(crossed(TABLE.x), TABLE.x)
    pd.testing.assert_frame_equal(crossed(pd.DataFrame()), pd.DataFrame(), check_column_type=False)


def test_a_long_list_of_enum_members_crosses_as_a_short_one_does():
    red = enum.IntEnum("Colour", "RED").RED
    assert crossed([red] * 20) == crossed([red]) * 20


def test_very_long_lists_of_numbers_stay_arrays():
    rows = crossed([[0.5] * 600_000] * 2)
    assert [type(row) for row in rows] == [list, np.ndarray]


def test_a_tensor_reaches_numpy_code_as_an_array(monkeypatch, tmp_path):
    monkeypatch.delitem(sys.modules, "torch", raising=False)
    array, buffers = encoded(np.arange(3.0))
    tree = ["tensor", array, True, ["handle", 0, "a Tensor", None, "other"]]
    returned = wire.decode(tree, buffers, partial(Handle, "the student"))
    solution = Code(lambda: LocalLink(Host({}, tmp_path)))
    solution.start(Setup(10))
    assert solution.ask("apply", repr, returned) == "array([0., 1., 2.])"


WORDS = "handle function other tensor array scalar objects numbers list tuple set named dict str int bytes complex date datetime timedelta index series frame C F <f8 |O <U1 |b1 <M8[ns]"
junk = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-2, 4)
    | st.integers()
    | st.floats()
    | st.sampled_from(WORDS.split()),
    lambda inner: (
        st.lists(inner, max_size=5)
        | st.dictionaries(st.sampled_from(["value", "error", "text"]), inner, max_size=2)
    ),
    max_leaves=25,
)


def read_or_refuse(reply, buffers):
    link = LocalLink(Host({}, "nowhere"))
    link.owner = None
    with contextlib.suppress(Mistake):
        link.read(reply, buffers)


@settings(max_examples=300)
@given(junk, st.sampled_from(["value", "error"]))
def test_a_made_up_reply_is_read_or_refused(tree, kind):
    read_or_refuse({kind: tree, "printed": ""}, [np.zeros(16, np.uint8), np.zeros(0, np.uint8)])


@pytest.mark.parametrize("seed", range(4))
def test_a_damaged_reply_is_read_or_refused(seed):
    chance = random.Random(seed)
    value = [
        TABLE,
        TABLE.x,
        {1: {2, 3}, "k" * 30: 10**30},
        np.eye(2),
        np.array([None, 1]),
        [1.0] * 20,
        datetime.timedelta(1),
        object(),
    ]
    swaps = [None, True, -1, 0, 1, 2**40, 1e308, [], [[]], {}, *WORDS.split()]
    for _ in range(250):
        tree, buffers = encoded(value)
        lists = [tree]
        for node in lists:
            lists += [child for child in node if isinstance(child, list) and child]
        node = chance.choice(lists)
        node[chance.randrange(len(node))] = json.loads(
            json.dumps(chance.choice([*swaps, *chance.sample(lists, 9)]))
        )
        read_or_refuse({"value": tree, "printed": ""}, buffers)


@pytest.mark.parametrize(
    "text",
    [
        b"",
        b"[]",
        b"[" * 300_000,
        b'{"sizes": [-1]}',
        b'{"sizes": [1e3]}',
        b'{"sizes": [999999999]}',
        b"\xff",
        b'{"sizes": 1' + b"0" * 9999 + b"}",
    ],
    ids=range(8),
)
def test_a_bad_header_is_refused(text):
    with pytest.raises(Stopped):
        parse_header(text)

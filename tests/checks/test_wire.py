"""Values cross whole, and no reply can make the judge's decoder do more than refuse it."""

import collections
import contextlib
import datetime
import enum
import json
import random
import sys
import time
from decimal import Decimal
from fractions import Fraction
from functools import partial
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from droidlab_autograder.student.child_link import parse_header
from droidlab_check.comparison import Comparison
from droidlab_check.errors import Mistake, Stopped
from droidlab_check.remote import wire
from droidlab_check.remote.code import Code
from droidlab_check.remote.host import Host
from droidlab_check.remote.link import Setup
from droidlab_check.remote.proxy import Handle
from droidlab_kit.lab.local_link import LocalLink
from droidlab_kit.replay.sealing import Seal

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


DAYS = pd.date_range("2027-03-27", periods=4)
COLUMNS = {
    "categories": pd.Categorical(["b", "a", None, "b"], ["b", "a", "unused"]),
    "ordered": pd.Categorical([3, 1, 1, 2], [3, 2, 1], ordered=True),
    "cut": pd.cut([1, 5, 9, 99], [0, 2.5, 6, 10]),
    "cut dates": pd.cut(DAYS, 2),
    "intervals": pd.interval_range(0, 4, closed="left"),
    "months": pd.PeriodIndex(["2027-01", None, "2027-03", "1900-12"], freq="M"),
    "weeks": DAYS.to_period("W"),
    "quarters": DAYS.to_period("Q-MAR"),
    "days": DAYS,
    "month ends": pd.date_range("2027", periods=4, freq="ME", unit="s"),
    "Paris": DAYS.tz_localize("Europe/Paris"),
    "UTC": DAYS.tz_localize("UTC"),
    "offset": DAYS.tz_localize("+05:30"),
    "durations": pd.to_timedelta([1, None, 3, 4], "ns"),
    "Int64": pd.array([2**60 + 1, None, 3, 4], "Int64"),
    "UInt8": pd.array([1, 2, 3, 4], "UInt8"),
    "Float32": pd.array([1.5, None, 3, 4], "Float32"),
    "boolean": pd.array([True, None, False, True], "boolean"),
    "string": pd.array(["a", None, "c" * 30, ""], "string"),
    "objects": pd.Index([Fraction(1, 3), Decimal("0.1"), pd.NA, DAYS[0]], object),
    "range": pd.RangeIndex(9, 1, -2),
}
STANDARD = [
    Fraction(-(3**200), 7),
    Decimal("1.50"),
    Decimal("-Infinity"),
    range(10, 0, -3),
    range(10**6),
    bytearray(b"ab"),
    collections.Counter("hello"),
    collections.deque([1, "a"], maxlen=5),
    collections.OrderedDict(b=1, a=2),
    collections.defaultdict(list, a=[1]),
    datetime.time(9, 30),
    datetime.datetime(2027, 10, 31, 2, 30, fold=1, tzinfo=ZoneInfo("Europe/Paris")),
]


def tables_of(column):
    """The column in each place where a table can hold it."""
    levels = pd.MultiIndex.from_arrays([column, list("xyxy")], names=["p", None])
    yield pd.DataFrame({"values": column, "n": range(4)})
    for labels in (pd.Index(column, name="labels"), levels):
        yield pd.DataFrame(np.eye(4), labels, labels)


@pytest.mark.parametrize("value", STANDARD, ids=lambda value: type(value).__name__)
def test_the_standard_librarys_values_keep_their_types(value):
    assert repr(crossed(value)) == repr(value)


@given(st.fractions() | st.decimals(allow_nan=False) | st.builds(range, *[st.integers(1, 99)] * 3))
def test_exact_numbers_and_ranges_cross_unchanged(value):
    assert repr(crossed(value)) == repr(value)


@pytest.mark.parametrize("name", COLUMNS)
def test_a_column_keeps_its_type_wherever_it_is(name):
    for table in tables_of(COLUMNS[name]):
        pd.testing.assert_frame_equal(crossed(table), table, check_index_type=True)
        pd.testing.assert_series_equal(crossed(table.iloc[:0, 0]), table.iloc[:0, 0])
        assert Comparison().distance(crossed(table), crossed(table)) == 0
        assert Seal.of(crossed(table), Comparison()).confirms(crossed(table))
    for item in COLUMNS[name]:
        assert repr(crossed(item)) == repr(item)


def test_a_default_dict_brings_no_function_of_the_students():
    assert crossed(collections.defaultdict(print, a=1)).default_factory is None


@pytest.mark.parametrize(
    "value",
    [Decimal("1e999999999"), Fraction(1, 7**200_000), range(10**30), [range(10**6)] * 99],
    ids=["decimal", "fraction", "range", "ranges"],
)
def test_a_value_that_would_be_slow_to_use_stays_behind(value, monkeypatch):
    assert crossed(value)[1].endswith("that is far too large")
    with monkeypatch.context() as lifted:
        lifted.setattr(wire, "MAX_ITEMS", 10**40)
        sent = encoded(value)
    start = time.process_time()
    with pytest.raises(wire.Malformed):
        wire.decode(*sent, None)
    assert time.process_time() - start < 1


@pytest.mark.parametrize("make", [set, collections.Counter, pd.Index, pd.Categorical])
def test_keys_that_share_a_hash_are_refused(make):
    with pytest.raises(wire.Malformed):
        crossed(make([Decimal(n * sys.hash_info.modulus) for n in range(60)]))


def test_a_reply_cannot_name_a_file_as_its_time_zone(tmp_path):
    tree = ["pandas", "timestamp", [0, "s", f"dateutil/{tmp_path}/zone"]]
    assert str(wire.decode(tree, [], None).tz) == "UTC"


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


WORDS = "handle function other tensor array scalar objects numbers list tuple set named dict str int bytes complex date datetime timedelta standard pandas fraction decimal range deque index series frame levels categories periods nullable timestamp C F <f8 |O <U1 |b1 <M8[ns]"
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
        chance.choice(STANDARD),
        *tables_of(chance.choice(list(COLUMNS.values()))),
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


def test_a_table_with_many_rows_of_text_crosses_whole():
    words = np.random.default_rng(0).choice(np.array(["Accra", "Lima", None, np.nan]), (90_000, 3))
    table = pd.DataFrame(words)
    pd.testing.assert_frame_equal(wire.decode(*wire.encode(table, lambda _: 0), None), table)

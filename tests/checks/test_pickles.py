import collections
import gzip
import io
import pickle
import random
import struct
import tracemalloc
from contextlib import contextmanager

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from droidlab_check.errors import UserError
from droidlab_check.pickles import read_array
from droidlab_check.pickles.vetting import MAX_STEPS

MATRIX = np.random.default_rng(0).normal(size=(3, 40))
SAVED = {
    "array": MATRIX,
    "fortran": MATRIX.T,
    "permuted": MATRIX.reshape(3, 4, 10).transpose(1, 0, 2),
    "strided": MATRIX[:, ::2],
    "big-endian": MATRIX.astype(">f4"),
    "complex": MATRIX + 1j,
    "matrix": MATRIX.view(np.matrix),
    "objects": MATRIX.T.astype(object),
    "rows": list(MATRIX),
    "lists": MATRIX.tolist(),
    "tuples": tuple(map(tuple, MATRIX.tolist())),
    "scalars": [list(row) for row in MATRIX.astype("f4")],
    "python complex": (MATRIX + 1j).tolist(),
    "booleans": (MATRIX > 0).tolist(),
    "mixed": [1, 2.5, True, -(2**40), np.uint8(3)],
    "words": ["good", "bäd"],
    "word array": np.array(["good", "bäd"]),
    "word scalars": list(np.array(["good", ""])),
    "shared row": [[1, 2]] * 3,
    "empty": [],
    "no rows": np.zeros((0, 3)),
    "one number": 0.5,
}


def npy(values):
    file = io.BytesIO()
    np.save(file, values)
    return file.getvalue()


@contextmanager
def memory_under(limit):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < limit
    finally:
        tracemalloc.stop()


def as_numpy_1(data):
    for module in (b"multiarray", b"numeric"):
        new, old = b"numpy._core." + module, b"numpy.core." + module
        data = data.replace(b"\x8c%c%b" % (len(new), new), b"\x8c%c%b" % (len(old), old))
        data = data.replace(new, old)
    return data


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same_array(name):
    expected = np.array(SAVED[name])
    files = [npy(SAVED[name]), *(pickle.dumps(SAVED[name], protocol) for protocol in range(6))]
    for data in [*files, *map(as_numpy_1, files)]:
        array = read_array(data, 1000)
        assert array.shape == expected.shape
        assert np.array_equal(array, expected)
        assert array.dtype.isnative


@given(
    arrays(st.sampled_from(["?", "u1", ">i2", "i8", "f2", "f8", ">c16"]), array_shapes(min_side=0)),
    st.integers(0, 5),
)
def test_any_numeric_array_survives(array, protocol):
    read = read_array(pickle.dumps(array, protocol), 1000)
    np.testing.assert_array_equal(read, array.astype(array.dtype.newbyteorder("=")), strict=True)


@pytest.mark.parametrize("protocol", range(6))
def test_values_survive_frame_and_chunk_boundaries(protocol):
    values = np.random.default_rng(1).normal(size=150_000)
    assert np.array_equal(read_array(pickle.dumps(values, protocol), 150_000), values)
    part = values[:20_000]
    assert np.array_equal(read_array(pickle.dumps(part.tolist(), protocol), 150_000), part)


@pytest.mark.parametrize("protocol", range(3, 6))
def test_a_large_array_is_not_copied(protocol):
    data = pickle.dumps(np.ones((200, 400), complex), protocol)
    with memory_under(100_000):
        array = read_array(data, 80_000)
    assert np.shares_memory(array, np.frombuffer(data, np.uint8))


def test_a_matrix_saved_as_lists_may_have_more_values_than_there_are_steps():
    rows = [[0.5] * 4000 for _ in range(MAX_STEPS // 4000 + 1)]
    assert read_array(pickle.dumps(rows), 2 * MAX_STEPS).shape == (len(rows), 4000)


def test_a_matrix_saved_as_lists_makes_no_object_for_each_value():
    matrix = np.random.default_rng(0).normal(size=(100, 4096))
    data = pickle.dumps(matrix.tolist())
    with memory_under(3 * matrix.nbytes):
        read = read_array(data, matrix.size)
    assert np.array_equal(read, matrix)


def test_one_word_among_many_floats_does_not_widen_them_all():
    data = pickle.dumps([*[0.5] * 400_000, "x" * 100])
    with memory_under(3 * len(data)), pytest.raises(UserError, match="text"):
        read_array(data, 500_000)


def test_no_code_runs(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    for protocol in range(6):
        with pytest.raises(UserError, match="Python object or function"):
            read_array(pickle.dumps([1, Trap()], protocol), 10)
    assert not (tmp_path / "ran").exists()


def test_real_models_and_tables_are_named():
    import pandas as pd
    from sklearn.linear_model import Perceptron

    for protocol in range(6):
        with pytest.raises(UserError, match="holds a model"):
            read_array(pickle.dumps(Perceptron(), protocol), 10)
        with pytest.raises(UserError, match="to_numpy"):
            read_array(pickle.dumps(pd.Series([1]), protocol), 10)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        (b"\n<!DOCTYPE html><html>", "web page"),
        (b"0\n1\n1\n", "text"),
        (b"[0, 1, 1]", "text"),
        (b"PK\x03\x04", "zip"),
        (gzip.compress(b"x", mtime=0), "compressed"),
        (b"\x80\x02c__builtin__\ngetattr\nckeras.src.models.sequential\nSequential\n", "model"),
        (b"\x80\x02ctensorflow.python.framework.ops\nconvert_to_tensor\n", r"\.numpy\(\)"),
        (b"\x80\x02ctorch._utils\n_rebuild_tensor_v2\n", "PyTorch"),
        (pickle.dumps({"a": 1}), "dict"),
        (pickle.dumps(collections.OrderedDict()), "dict"),
        (pickle.dumps(npy), "function"),
        (pickle.dumps(None), "return"),
        (pickle.dumps([[1], [1, 2]]), "different lengths"),
        (pickle.dumps(["x" * 500]), "long text"),
        (pickle.dumps(["日" * 500]), "long text"),
        (pickle.dumps({1}), "set"),
        (pickle.dumps([[[[[[[[[1]]]]]]]]]), "nested more than 8 deep"),
        (b"\x80\x02K\x01K\x02.", "damaged"),
        (b"\x80\x02](K\x01.", "damaged"),
        (pickle.dumps([1]) * 2, "several pickles"),
        (pickle.dumps(np.zeros(2, "i4,i4")), "dict|other than numbers"),
        (pickle.dumps(list(range(101))), "over 100 values"),
    ],
)
def test_wrong_files_are_named(data, message):
    with pytest.raises(UserError, match=message):
        read_array(data, 100)


def test_every_truncation_is_called_cut_short():
    for data in (*(pickle.dumps(MATRIX[0, :5], p) for p in (2, 4, 5)), npy(MATRIX[0, :5])):
        for length in range(6, len(data)):
            with pytest.raises(UserError, match="cut short"):
                read_array(data[:length], 100)


def forged_array(shape, dtype, content=b""):
    class Forged:
        def __reduce__(self):
            return (*np.zeros(1).__reduce__()[:2], (1, shape, np.dtype(dtype), False, content))

    return pickle.dumps(Forged())


def doubled(leaf, times, width=2):
    for _ in range(times):
        leaf = [leaf] * width
    return pickle.dumps(leaf)


def looped():
    values = []
    values.append(values)
    return pickle.dumps(values)


BOMBS = {
    "declared length": b"\x80\x04\x8e" + struct.pack("<Q", 2**40) + b".",
    "bytearray length": b"\x80\x05\x96" + struct.pack("<Q", 2**40) + b".",
    "memo index": b"\x80\x04]r\xff\xff\xff\x7f.",
    "memo index as text": b"]p2147483647\n.",
    "frame length": b"\x80\x04\x95" + struct.pack("<Q", 2**40) + b"N.",
    "text length": b"\x80\x04X\xff\xff\xff\x7f.",
    "many floats": pickle.dumps([0.5] * 1_000_000),
    "shape": forged_array((10**6, 10**6), "f8"),
    "empty but wide": forged_array((0, 10**15), "f8"),
    "negative shape": forged_array((-1,), "f8", bytes(8)),
    "object shape": forged_array((900,), "O", [1]),
    "object pointers": forged_array((1,), "O", b"A" * 8),
    "zero-size items": forged_array((900,), "U0"),
    "huge items": forged_array((1,), "U100000000"),
    "not unicode": forged_array((1,), "U1", b"\xff" * 4),
    "npy shape": npy(np.zeros(1)).replace(b"(1,), }" + b" " * 12, b"(1000000000000,), }"),
    "shared lists": doubled(1, 40),
    "shared empties": doubled([], 7, 100),
    "shared arrays": doubled(np.zeros(500), 6, 50),
    "loop": looped(),
    "deep": b"\x80\x04)" + b"\x85" * 500_000 + b".",
    "many empties": b"\x80\x04](" + b"]" * 2_000_000 + b"e.",
    "many marks": b"\x80\x04" + b"(" * 2_000_000,
    "huge number": pickle.dumps([10**400]),
    "bytes of a size": b"\x80\x02c__builtin__\nbytes\nJ\xff\xff\xff\x7f\x85R.",
    "ndarray of a size": b"\x80\x02cnumpy\nndarray\nJ\xff\xff\xff\x7f\x85R.",
}


@pytest.mark.parametrize("name", BOMBS)
def test_a_small_file_cannot_claim_much_memory(name):
    with memory_under(5_000_000), pytest.raises(UserError):
        read_array(BOMBS[name], 1000)


def test_shared_words_are_refused_before_they_are_copied():
    data = pickle.dumps([np.array(["x" * 100] * 1000)] * 1000)
    with memory_under(1_000_000), pytest.raises(UserError, match="a great deal of text"):
        read_array(data, 1_000_000)


def mutated(data, chance):
    """With bytes changed, cut or repeated near its start, where most of the opcodes are."""
    data = bytearray(data)
    for _ in range(chance.randint(1, 3)):
        at, size = chance.randrange(min(len(data), 300) + 1), chance.randint(1, 6)
        opcode = chance.choice(b"(]abeRtlN)\x85\x86\x87\x93\x94")
        new = chance.choice([chance.randbytes(size), bytes([opcode]), data[at : at + size] * 2])
        data[at : at + chance.choice([0, 1, size])] = new
    return bytes(data)


@pytest.mark.parametrize("name", SAVED)
def test_a_mutated_file_gives_an_array_or_a_message_in_little_memory(name):
    chance = random.Random(name)
    files = [npy(SAVED[name]), *(pickle.dumps(SAVED[name], protocol) for protocol in range(6))]
    with memory_under(2_000_000):
        for _ in range(150):
            try:
                array = read_array(mutated(chance.choice(files), chance), 1000)
            except UserError as refusal:
                assert str(refusal).startswith("The file ")
            else:
                assert array.dtype.kind in "biufcU"
                assert array.size <= 1000

"""Small downloads: pictures zip well and come back unchanged, and a large zip gets a warning."""

import pickle
import subprocess
import sys
import zlib

import numpy as np
from hypothesis import given, settings
from hypothesis.extra import numpy as arrays

from droidlab.release.builder import size_warnings
from droidlab.release.packing.data_files import DataFiles


def photo(seed):
    """Smooth, with a little noise, and with much the same shape in each channel."""
    rng = np.random.default_rng(seed)
    hills = rng.normal(size=(60, 80, 1)).cumsum(axis=0).cumsum(axis=1)
    return (128 + hills + rng.integers(0, 2, (60, 80, 3)) + [0, 20, 40]).astype(np.uint8)


@settings(derandomize=True, deadline=None)
@given(
    arrays.arrays(np.uint8, arrays.array_shapes(min_dims=2, max_dims=4, min_side=6, max_side=12))
)
def test_every_value_comes_back(values):
    smooth = values.cumsum(axis=-1, dtype=np.uint8)
    handed_out = [values, smooth, smooth.T, smooth[::-1], smooth.astype(np.int16)]
    loaded = pickle.loads(DataFiles({"a.p": handed_out}).contents()["a.p"])
    for theirs, ours in zip(loaded, handed_out, strict=True):
        np.testing.assert_array_equal(theirs, ours, strict=True)
        assert theirs.flags.writeable


def test_photos_zip_smaller_and_load_without_the_kit():
    photos = [{"image": photo(seed), "label": "good"} for seed in range(20)]
    stored = DataFiles({"a.p": photos}).contents()["a.p"]
    assert len(zlib.compress(stored)) < 0.8 * len(zlib.compress(pickle.dumps(photos)))
    assert b"droidlab" not in stored
    script = "import pickle, sys; print(pickle.load(sys.stdin.buffer)[3]['image'].sum())"
    printed = subprocess.check_output([sys.executable, "-c", script], input=stored)
    assert int(printed) == photo(3).sum()


def test_the_datas_digest_is_that_of_plain_pickles():
    """Students' `trained.json` holds it, from every release."""
    plain = pickle.dumps(photo(0), protocol=4)
    assert DataFiles({"a.p": photo(0)}).digest() == DataFiles({"a.p": plain}).digest()


def test_only_a_zip_over_100_mb_gets_a_warning(tmp_path):
    for name, size in {"autograder.zip": 109_000_000, "handout.zip": 99_000_000}.items():
        with (tmp_path / name).open("wb") as file:
            file.truncate(size)
    (warning,) = size_warnings(tmp_path)
    assert warning.startswith("Warning: autograder.zip takes 109 MB, so Gradescope may refuse it.")

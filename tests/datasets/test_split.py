from collections import Counter

import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from droidlab_datasets import cartoons
from droidlab_datasets.duplicates import group_keys, look_alikes, overlapping
from droidlab_datasets.split import split

SHARES = {"train": 6, "public": 3, "private": 1}
items = st.lists(st.tuples(st.binary(max_size=1), st.sampled_from("abc")), min_size=1, max_size=80)


@given(st.binary(), items, st.randoms())
def test_the_order_of_items_does_not_matter(secret, items, random):
    shuffled = random.sample(items, len(items))
    parts = split(secret, *zip(*items, strict=True), SHARES)
    assert parts == split(secret, *zip(*shuffled, strict=True), SHARES)
    assert set(parts) == {group for group, _ in items}


@given(st.binary())
def test_each_part_gets_its_share_of_each_class(secret):
    random = np.random.RandomState(0)
    groups = [b"%d" % n for n in random.geometric(0.01, 1000)]
    labels = random.permutation(["common"] * 850 + ["rare"] * 150).tolist()
    parts = split(secret, groups, labels, SHARES, pinned={b"1": "private"})
    assert parts[b"1"] == "private"
    counts = Counter((parts[group], label) for group, label in zip(groups, labels, strict=True))
    for part, share in SHARES.items():
        assert abs(counts[part, "common"] - 85 * share) <= 3
        assert abs(counts[part, "rare"] - 15 * share) <= 3


def test_a_secret_keeps_its_split_in_every_version():
    """If this changes, releasing again moves test photos into students' training data."""
    groups = [b"%d" % (n * n % 47) for n in range(60)]
    labels = [n % 3 == 0 for n in range(60)]

    def parts(secret):
        found = split(secret, groups, labels, SHARES)
        return "".join(found[group][1] if found[group] != "train" else "." for group in groups)

    assert parts(b"course") == ".r....ru.u.u..u.u....u.uu.u....u.u..u.u.ur....r.r....ru.u.u."
    assert parts(b"other") != parts(b"course")


def test_copies_are_found_and_other_photos_are_not():
    photos = [photo.image for photo in cartoons.scenes(12, 5, "a", "b", "c")]
    darker_and_larger = cv2.resize(photos[0], (640, 480)) // 2
    another_cut = photos[1][30:, 70:]
    blank, sliver = np.zeros((50, 50), np.uint8), np.zeros((1, 900, 3), np.uint8)
    photos += [darker_and_larger, another_cut, blank, sliver]
    assert list(look_alikes(photos)) == [(0, 12)]
    assert set(overlapping(photos)) - {(0, 12)} == {(1, 13)}


def test_a_chain_of_copies_is_one_group():
    assert group_keys([b"d", b"c", b"b", b"a"], [(0, 1), (1, 3)]) == [b"a", b"a", b"b", b"a"]

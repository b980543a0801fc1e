import pickle
from collections import Counter
from dataclasses import astuple

import cv2
import numpy as np
import pytest

from droidlab_check.errors import UserError
from droidlab_datasets import cartoons
from droidlab_datasets.prepared import DataRequest
from droidlab_datasets.tree import open_tree
from droidlab_datasets.voc import Box, read_voc
from droidlab_solutions.r2d2_hw4 import data
from droidlab_solutions.r2d2_hw4.data import prepare, split_photos

SECRET = b"a course's secret"


@pytest.fixture(scope="module")
def scenes():
    return cartoons.scenes(40, 7, "with_mask", "without_mask", "mask_weared_incorrect")


@pytest.fixture(scope="module")
def mask_files(scenes, encode, voc_xml):
    files = {}
    for n, scene in enumerate(scenes):
        files[f"images/{n}.png"] = encode(scene.image, compress_level=0)
        files[f"annotations/{n}.xml"] = voc_xml(map(astuple, scene.boxes))
    return files


@pytest.fixture(scope="module")
def face_files():
    """Ten faces a person; person 199 has 15, and so lies across the 2,000th face."""
    people = [*(n // 10 for n in range(2000)), *[199] * 5, *[200] * 20]
    return {
        f"faces/P{person:03}_{n:04}.pgm": b"P5 64 64 255\n" + bytes([person]) * 4096
        for n, person in enumerate(people)
    }


@pytest.fixture(scope="module")
def folder(tmp_path_factory, write, mask_files, face_files):
    folder = tmp_path_factory.mktemp("data")
    write(folder / "archive.zip", mask_files)
    write(folder / "archive (1).zip", face_files)
    return str(folder)


@pytest.fixture(scope="module")
def prepared(folder):
    """In the first edition, test images are plain crops, which can be traced to their photos."""
    return prepare(DataRequest(folder, SECRET, edition=1))


def pixels(images):
    return [image.tobytes() for image in images]


def test_every_usable_face_lands_in_one_part_with_its_label(prepared, scenes):
    boxes = [(scene, box) for scene in scenes for box in scene.boxes]
    wrong = sum(box.label == "mask_weared_incorrect" for _, box in boxes)
    expected = [
        (box.crop(scene.image).tobytes(), box.label == "with_mask")
        for scene, box in boxes
        if box.short_side >= 12 and box.label != "mask_weared_incorrect"
    ]
    train = prepared.handout_files["train_data.p"]
    found = [
        *((item["image"].tobytes(), item["label"] == "good") for item in train),
        *zip(pixels(prepared.test_images), prepared.test_labels, strict=True),
        *zip(pixels(prepared.sealed_images), prepared.sealed_labels, strict=True),
    ]
    assert Counter(found) == Counter(expected)
    small = len(boxes) - len(expected) - wrong
    assert wrong and small
    assert f"Dropped {wrong} wrongly worn masks and {small} boxes under" in prepared.summary[0]


def test_whole_photos_are_in_the_part_of_their_crops(prepared, folder):
    parts = split_photos(DataRequest(folder, SECRET, edition=1))
    group_of = {i["image"].tobytes(): i["group"] for i in prepared.handout_files["train_data.p"]}
    public = {
        image
        for image, shown in zip(pixels(prepared.test_images), prepared.test_is_public, strict=True)
        if shown
    }
    assert set(pixels(crop.image for crop in data.crops_of(parts["public"]))) == public
    for photo in parts["train"]:
        assert len({group_of[crop.image.tobytes()] for crop in data.crops_of([photo])}) == 1
    dropped = {face.dropped for part in parts.values() for photo in part for face in photo.boxes}
    assert dropped == {None, "worn wrongly", "too small"}


def test_a_new_course_tests_on_a_robots_views_of_the_clearer_faces(folder):
    request = DataRequest(folder, SECRET)
    prepared, parts = prepare(request), split_photos(request)
    crops = data.crops_of(parts["public"] + parts["private"])
    clear = [crop.label == "good" for crop in crops if min(crop.image.shape[:2]) >= 16]
    assert sorted(prepared.test_labels) == sorted(clear)
    images = np.array(prepared.test_images + prepared.sealed_images)
    assert images.shape[1:] == (64, 64, 3)
    assert 0.15 < np.mean([not np.ptp(image, axis=2).any() for image in images]) < 0.5
    assert pixels(prepare(request).test_images) == pixels(prepared.test_images)


def test_trial_faces_are_of_other_people(prepared):
    trials = prepared.handout_files["face_trials.p"]
    assert prepared.handout_files["faces.p"].max() == 199
    assert np.unique(trials["faces"]).tolist() == [200]
    assert trials["faces"].shape == trials["non_faces"].shape == (20, 64, 64)


def test_non_faces_touch_no_box_not_even_a_dropped_one():
    image = np.zeros((200, 300, 3), np.uint8)
    face = data.Face(140, 90, 150, 100, "good", dropped=data.TOO_SMALL)
    image[90:100, 140:150] = 255
    patches = data._non_faces([data.MaskPhoto(b"", image, (face,), b"", False)], 200, SECRET)
    assert len(patches) == 200 and patches.max() == 0


def test_packing_and_names_change_nothing(tmp_path, write, prepared, mask_files, face_files):
    renamed = {name.replace("/", "/x9").replace("1", "z"): v for name, v in mask_files.items()}
    write(tmp_path / "masks", renamed)
    write(tmp_path / "masks/nested copy", renamed)
    write(tmp_path / "lfw", face_files)
    repacked = prepare(DataRequest(str(tmp_path), SECRET, edition=1))
    assert pickle.dumps(repacked) == pickle.dumps(prepared)


def test_both_kaggle_sets_together_do_not_leak(
    tmp_path, write, encode, voc_xml, scenes, mask_files
):
    names = {"with_mask": "good", "without_mask": "bad", "mask_weared_incorrect": "none"}
    larger = {}
    for n, scene in enumerate(scenes):
        larger[f"images/-{n}.v2.JPG"] = encode(cv2.resize(scene.image, (640, 480)), "JPEG")
        larger[f"labels/-{n}.v2.xml"] = voc_xml(
            (*(2 * np.array(astuple(box)[:4])), names[box.label]) for box in scene.boxes
        )
    write(tmp_path / "a.zip", mask_files)
    write(tmp_path / "b.zip", larger)
    parts = split_photos(DataRequest(str(tmp_path), SECRET))
    assert sum(map(len, parts.values())) == 80
    for photos in parts.values():
        assert set(Counter(photo.group for photo in photos).values()) == {2}


@pytest.fixture(scope="module")
def extra_files(encode):
    """Unmasked crops are larger than masked ones, and grey."""
    files = {}
    for n, scene in enumerate(cartoons.scenes(30, 8, "", "", "")):
        files[f"Masked/{n}.png"] = encode(scene.image[:60, :60])
        files[f"no mask/{n}.png"] = encode(scene.image[-150:, -150:, 0])
    return files


def test_an_extra_set_adds_to_the_test_side_and_moves_nothing(
    tmp_path, write, encode, prepared, folder, extra_files
):
    known = {"Masked/known.png": encode(prepared.handout_files["train_data.p"][0]["image"])}
    own = write(tmp_path / "own.zip", extra_files | known)
    more = prepare(DataRequest(folder, SECRET, own, edition=1))
    for name in "train_data.p", "face_trials.p":
        assert pickle.dumps(more.handout_files[name]) == pickle.dumps(prepared.handout_files[name])
    old = np.array([image.shape != (128, 128, 3) for image in more.test_images])
    assert pixels(more.test_images[i] for i in np.flatnonzero(old)) == pixels(prepared.test_images)
    assert np.array_equal(more.test_is_public[old], prepared.test_is_public)
    assert np.bincount(more.test_labels[~old]).tolist() == [24, 24]
    assert len(more.sealed_images) == len(prepared.sealed_images) + 12
    summary = " ".join(more.summary)
    assert "1 that the main set has too" in summary and "from colour alone" in summary


def test_an_extra_set_of_one_class_is_refused(tmp_path, write, folder, extra_files):
    masked = {name: content for name, content in extra_files.items() if "Masked" in name}
    for own in write(tmp_path / "own.zip", masked), write(tmp_path / "empty.zip", {}):
        with pytest.raises(UserError, match="both classes"):
            prepare(DataRequest(folder, SECRET, own))


def test_missing_data_says_what_to_get(tmp_path, write, mask_files, face_files):
    few = dict(list(mask_files.items())[:6])
    cases = [
        (tmp_path / "absent", "no folder.*lfwcrop_grey.zip.*andrewmvd"),
        (write(tmp_path / "a.zip", mask_files), "0 LFWcrop faces.*lfwcrop_grey.zip"),
        (write(tmp_path / "b.zip", face_files), "no photos.*andrewmvd"),
        (write(tmp_path / "c.zip", face_files | few), "too few mask photos.*andrewmvd"),
    ]
    for source, message in cases:
        with pytest.raises(UserError, match="(?s)" + message):
            prepare(DataRequest(str(source), SECRET))


@pytest.fixture(scope="module")
def sample():
    return prepare(DataRequest(None, SECRET))


def test_the_sample_says_what_it_is_and_has_full_rank_faces(sample):
    assert "SAMPLE" in sample.summary[0]
    faces = sample.handout_files["faces.p"]
    assert (faces.shape, faces.dtype) == ((2000, 64, 64), np.uint8)
    centred = faces.reshape(2000, -1) - faces.mean(axis=0).ravel()
    assert np.linalg.matrix_rank(centred @ centred.T, hermitian=True) == 1999


def test_test_images_show_nothing_but_pixels(sample):
    images = sample.handout_files["test_images.p"]
    rebuilt = [np.array(image.tolist(), np.uint8) for image in images]
    assert pickle.dumps(images) == pickle.dumps(rebuilt)
    for hidden in sample.test_labels, sample.test_is_public:
        assert abs(np.corrcoef(hidden, np.arange(len(hidden)))[0, 1]) < 0.15
        assert abs(np.corrcoef(hidden[1:], hidden[:-1])[0, 1]) < 0.15
    assert np.mean(sample.test_groups[1:] == sample.test_groups[:-1]) < 0.05


def test_the_real_photos(shared):
    parts = split_photos(DataRequest(str(shared / "data"), SECRET, edition=1))
    assert sum(photo.in_series for photo in parts["train"]) == 183
    groups = [{photo.group for photo in photos} for photos in parts.values()]
    assert sum(map(len, groups)) == len(set.union(*groups))
    counts = {part: len(data.crops_of(photos)) for part, photos in parts.items()}
    assert counts == pytest.approx({part: 32.22 * n for part, n in data.SHARES.items()}, abs=3)


def test_kaggles_own_pngs(shared):
    with open_tree(shared / "data-extra/face-mask-detection-png.zip") as files:
        photos, misfits = read_voc(files, data.LABELS)
    assert len(photos) == 13 and not misfits  # Two of the 15 are exact copies.
    assert {photo.image.shape[2] for photo in photos} == {3}
    assert any(Box(79, 105, 109, 142, "bad") in photo.boxes for photo in photos)

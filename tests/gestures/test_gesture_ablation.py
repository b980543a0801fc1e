import io
import re
import zipfile
from collections import Counter
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from droidlab_check.errors import UserError
from droidlab_datasets.prepared import DataRequest
from droidlab_solutions.gesture_ablation import data

PLACES = list(product(range(1, 6), range(9), range(2)))


def picture(level, size=(32, 32), mode="L", kind="JPEG"):
    Image.new("L", size, level).convert(mode).save(file := io.BytesIO(), kind, quality=100)
    return file.getvalue()


def download(top="All_gray_1_32_32", name="frame-0001.jpg", **options):
    """Each picture's grey level tells where it belongs."""
    return {
        f"{top}/Set{lighting}/{k:04}/{clip:04}/{name}": picture(2 * number, **options)
        for number, (lighting, k, clip) in enumerate(PLACES)
    }


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setattr(data, "CLIPS", 2)

    def read(files):
        with zipfile.ZipFile(tmp_path / "archive (1).zip", "w") as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        return data.read_frames(str(tmp_path))

    return read


LITTER = {
    "All_gray_1_32_32/Set4/0004/0000/desktop.ini": b"[ViewState]",
    "__MACOSX/All_gray_1_32_32/Set1/0000/0000/._frame-0001.jpg": b"not a picture",
    "another set/00/01_palm/frame_00_01_0001.png": b"never opened",
}


@pytest.mark.parametrize(
    "files",
    [
        download() | LITTER,
        download() | download("All_gray_1_32_32/All_gray_1_32_32"),
        {name.upper(): content for name, content in download("hands").items()},
        download(name="frame-0000.png", size=(320, 240), mode="RGB", kind="PNG"),
        download() | {"All_gray_1_32_32/Set1/0000/0000/frame-0002.jpg": picture(255)},
    ],
    ids=["littered", "nested copy", "capitals", "full size in colour", "later frames"],
)
def test_every_form_of_the_download_reads_alike(read, files):
    frames = read(files)
    assert [(f.lighting, f.gesture, f.clip) for f in frames] == PLACES
    assert [f.label for f in frames[:18]] == [0] * 6 + [1] * 6 + [2] * 6
    assert np.array_equal(
        [f.image for f in frames], [np.full((32, 32), 2 * n) for n in range(len(PLACES))]
    )


def test_an_absent_set_says_where_to_get_it(read):
    with pytest.raises(UserError, match=r"(?s)has no pictures.*All_gray_1_32_32\.rar"):
        read(LITTER)


def test_a_partial_set_names_a_gap(read):
    with pytest.raises(UserError, match="no picture in Set5/0008/0001"):
        read(dict(list(download().items())[:-1]))


def test_the_secret_orders_the_test_and_leaves_the_training_pictures_alone():
    one, again, other = (data.prepare(DataRequest(None, s)) for s in (b"one", b"one", b"other"))
    assert np.array_equal(one.test_images, again.test_images)
    assert not np.array_equal(one.test_labels, other.test_labels)
    assert one.handout_files["gestures.zip"] == other.handout_files["gestures.zip"]


def test_a_frames_versions_differ_and_stay_on_one_half_of_the_board():
    prepared = data.prepare(DataRequest(None, b"secret"))
    groups = prepared.test_groups
    assert len({image.tobytes() for image in prepared.test_images}) == len(groups) == 4 * 36
    for values in (prepared.test_labels, prepared.test_is_public):
        assert len(set(zip(groups, values, strict=True))) == 36


def test_the_real_handout_holds_sets_1_to_3_and_no_test_label(shared):
    source = str(shared / "data/cambridge-gestures.zip")
    prepared = data.prepare(DataRequest(source, b"secret", edition=1))
    frames = data.read_frames(source)
    handout = zipfile.ZipFile(io.BytesIO(prepared.handout_files["gestures.zip"]))
    names = [name for name in handout.namelist() if name.endswith(".jpg")]
    assert Counter(name[:4] for name in names) == {"Set1": 180, "Set2": 180, "Set3": 180}
    handed_out = np.array([Image.open(handout.open(name)) for name in names], int)
    assert np.abs(handed_out - [frame.image for frame in frames[:540]]).max() <= 2

    label_of = {frame.image.tobytes(): frame.label for frame in frames[540:]}
    shown = prepared.handout_files["test_images.p"]
    assert [label_of[image.tobytes()] for image in shown] == prepared.test_labels.tolist()
    assert np.bincount(prepared.test_labels[prepared.test_is_public]).tolist() == [60, 60, 60]


def test_the_lessons_layer_standardises_faint_edges():
    import keras

    lesson = Path(data.__file__).with_name("lesson.md").read_text("utf-8")
    layer = eval(re.search(r"`(LayerNormalization\(.*)`", lesson)[1], vars(keras.layers).copy())
    edges = np.random.default_rng(0).normal(0, 0.03, (4, 32, 32, 1))
    assert np.std(layer(edges), axis=(1, 2, 3)) == pytest.approx(1, abs=0.005)

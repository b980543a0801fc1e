import zipfile

import numpy as np
import pytest

from droidlab_check.errors import UserError
from droidlab_datasets.pixel_tables import PixelTable
from droidlab_datasets.prepared import DataRequest
from droidlab_solutions.sign_language import data


def table(count, seed, labels=data.LABELS):
    images = np.random.default_rng(seed).integers(256, size=(count, 28, 28), dtype=np.uint8)
    return PixelTable(images, np.resize(labels, count))


TRAIN, TEST = table(120, 0), table(96, 1)


@pytest.fixture(autouse=True)
def short_files_will_do(monkeypatch):
    monkeypatch.setattr(data, "VALIDATION_ROWS", 100)


def download(folder, members):
    with zipfile.ZipFile(folder / "archive (1).zip", "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content.as_csv() if isinstance(content, PixelTable) else content)
    return str(folder)


def test_the_tables_are_found_by_content_among_copies_and_other_sets(tmp_path):
    members = {
        "a.csv": TEST,
        "a/a.csv": TEST.as_csv().replace(b",", b";").replace(b"\n", b"\r\n"),
        "b.CSV": TRAIN,
        "b/b.csv": TRAIN,
        "__MACOSX/._b.csv": b"\0\5",
        "amer_sign2.png": b"\x89PNG",
        "fashion-mnist_train.csv": table(200, 2, range(10)),
        "roster.csv": b"name,label\nAda,A\n",
    }
    for found, wanted in zip(
        data.read_tables(download(tmp_path, members)), (TRAIN, TEST), strict=True
    ):
        assert np.array_equal(found.images, wanted.images)
        assert np.array_equal(found.labels, wanted.labels)


@pytest.mark.parametrize(
    ("second", "says"),
    [
        ({}, "should hold two CSV files.*120 rows.*datamunge"),
        ({"b.csv": TEST, "c.csv": table(96, 3)}, "more than two tables"),
        ({"b.csv": TEST.as_csv()[:-900]}, "b.csv, line 97, .* cut short"),
        ({"b.csv": table(96, 1, range(24))}, "b.csv has the label 9"),
        ({"b.csv": table(30, 1)}, "b.csv has under 4 rows"),
    ],
)
def test_a_faulty_download_is_explained(tmp_path, second, says):
    with pytest.raises(UserError, match=f"(?s){says}"):
        data.read_tables(download(tmp_path, {"a.csv": TRAIN} | second))


def test_the_secret_shuffles_the_test_images_and_keeps_their_labels(tmp_path):
    source = download(tmp_path, {"a.csv": TRAIN, "b.csv": TEST})
    one, other = (data.prepare(DataRequest(source, s, edition=1)) for s in (b"1", b"2"))
    label_of = {x.tobytes(): y for x, y in zip(TEST.images, TEST.labels, strict=True)}
    shuffled = one.handout_files["test_images.p"], one.test_labels
    for images, labels in (shuffled, one.model_tests["test"]):
        assert [label_of[image.tobytes()] for image in images] == labels.tolist()
    assert not np.array_equal(one.test_labels, other.test_labels)
    public = one.test_is_public
    assert not set(one.test_groups[public]) & set(one.test_groups[~public])
    assert "the published files have 27,455" in one.summary[-1]


def test_a_new_course_moves_its_test_pictures_and_practises_on_whole_groups(tmp_path):
    source = download(tmp_path, {"a.csv": table(600, 0), "b.csv": TEST})
    old, new = (data.prepare(DataRequest(source, b"1", edition=n)) for n in (1, 2))
    assert np.array_equal(new.test_labels, old.test_labels)
    assert np.not_equal(new.test_images, old.test_images).any(axis=(1, 2)).all()
    assert np.array_equal(new.test_images, new.handout_files["test_images.p"])
    practice, groups = new.handout_files["practice.p"], new.handout_files["groups.p"][:500]
    assert len(practice["images"]) == len(practice["rows"]) > 0
    assert not set(groups[practice["rows"]]) & set(np.delete(groups, practice["rows"]))


def test_relit_copies_share_a_group():
    photos = table(24 * data.GROUPS_PER_LETTER, 0)
    both = PixelTable(
        np.vstack([photos.images, photos.images // 2 + 40]), np.tile(photos.labels, 2)
    )
    first, copies = np.split(data.look_alike_groups(both), 2)
    assert np.array_equal(first, copies)
    assert len(set(first)) == len(first)


def test_the_real_files(shared):
    train, test = data.read_tables(str(shared / "data" / "sign-language-mnist.zip"))
    assert (len(train.labels), len(test.labels)) == data.PUBLISHED_ROWS
    assert (train.labels[0], *train.images[0, 0, :3]) == (3, 107, 118, 127)

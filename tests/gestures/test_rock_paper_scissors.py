import io
import sys
import types
import zipfile

import numpy as np
import pytest
from PIL import Image

from droidlab_check.errors import UserError
from droidlab_datasets.prepared import DataRequest
from droidlab_kit.photos import add_photos, my_photos
from droidlab_solutions.rock_paper_scissors import data, scenes
from droidlab_solutions.rock_paper_scissors.gestures import CLASSES

GREEN, WHITE, ROOM = (40, 140, 50), (250, 250, 250), (150, 130, 120)


def picture(colour, number=0, size=(30, 20), mode="RGB", kind="PNG"):
    image = Image.new("RGB", size, colour)
    image.putpixel((5, 5), (200, number % 256, number // 256))
    image.convert(mode).save(file := io.BytesIO(), kind)
    return file.getvalue()


def hands(colour, count, folder="", names=CLASSES, **options):
    return {
        f"{folder}{name}/{n}.png": picture(colour, 100 * label + n, **options)
        for label, name in enumerate(names)
        for n in range(count)
    }


def zipped(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return str(path)


def test_kaggles_archive_loads_like_a_clean_folder(tmp_path):
    clean = hands(GREEN, 20)
    for name, content in clean.items():
        (tmp_path / "clean" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "clean" / name).write_bytes(content)
    odd = clean | hands(GREEN, 20, "rps-cv-images/", ["Rock", "PAPER", "Scissors"])
    odd |= {"__MACOSX/rock/._0.png": b"x", "README_rpc-cv-images.txt": b"x", "rock/Thumbs.db": b"x"}
    first = data.load(str(tmp_path / "clean"))["green"]
    second = data.load(zipped(tmp_path / "archive (1).zip", odd))["green"]
    assert first.images.shape == (60, 100, 150, 3)
    assert np.array_equal(first.images, second.images)
    assert np.array_equal(first.labels, second.labels)


def test_sets_are_told_apart_by_their_pictures_and_extras_change_no_mark(tmp_path):
    zipped(tmp_path / "c.zip", hands(GREEN, 20))
    alone = data.prepare(DataRequest(str(tmp_path), b"secret"))
    zipped(tmp_path / "a.zip", hands(ROOM, 2, size=(20, 30)))
    zipped(tmp_path / "b.zip", hands(WHITE, 3, "set/", mode="RGBA"))
    zipped(tmp_path / "d.zip", {"with_mask/1.png": picture(GREEN)})
    full = data.prepare(DataRequest(str(tmp_path), b"secret"))
    counts = {name: len(s["labels"]) for name, s in full.handout_files["elsewhere.p"].items()}
    assert counts == {"scenes": 12, "rendered": 9, "webcam": 6}
    assert list(alone.handout_files["elsewhere.p"]) == ["scenes"]
    for name, (images, _) in alone.model_tests.items():
        assert np.array_equal(images, full.model_tests[name][0])


@pytest.mark.parametrize(
    "files", [{"a.txt": b""}, hands(ROOM, 20), hands(GREEN, 20, names=CLASSES[:2])]
)
def test_without_the_green_set_it_says_where_to_get_it(tmp_path, files):
    with pytest.raises(UserError, match="drgfreeman/rockpaperscissors"):
        data.load(zipped(tmp_path / "data.zip", files))


def test_the_graded_hands_are_not_handed_out_and_the_example_reads_back(tmp_path):
    prepared = data.prepare(DataRequest(None, b"secret"))
    parts = prepared.handout_files["hands.p"].values()
    given = {image.tobytes() for part in parts for image in part["images"]}
    assert not given & {image.tobytes() for image in prepared.model_tests["green"][0]}
    (tmp_path / "example.jpg").write_bytes(prepared.handout_files["example.jpg"])
    scene = prepared.handout_files["elsewhere.p"]["scenes"]["images"][0]
    assert np.abs(scenes.load_photo(tmp_path / "example.jpg") - scene.astype(int)).mean() < 6


def test_a_new_course_marks_on_fewer_hands(monkeypatch):
    monkeypatch.setitem(data.MAX_GRADED, 2, 9)
    new = data.prepare(DataRequest(None, b"secret"))
    assert [len(labels) for _, labels in new.model_tests.values()] == [9, 9]
    assert len(new.handout_files["hands.p"]["validation"]["labels"]) == 30 - 9


def test_the_real_sets(shared, tmp_path):
    for path in [shared / "data/rockpaperscissors.zip", *shared.glob("data-extra/rps-*.zip")]:
        (tmp_path / path.name).symlink_to(path)
    sets = data.load(str(tmp_path))
    assert {name: len(s.labels) for name, s in sets.items()} == {
        "green": 2188,
        "rendered": 372,
        "webcam": 300,
    }
    train, validation = data.divide(sets["green"], np.random.default_rng(0))
    assert (len(train.labels), len(validation.labels)) == (1314, 874)
    shares = scenes.find_hand(validation.images[:200]).mean(axis=(1, 2))
    assert 0.04 < shares.min() < shares.max() < 0.8


def test_own_photos_are_kept_and_labelled_by_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "phone").mkdir()
    for name in ["Rock (1).JPG", "my_scissor2.png", "rocket.jpg", "rock-paper.png", "notes.txt"]:
        (tmp_path / "phone" / name).write_bytes(picture(ROOM))
    assert my_photos(CLASSES) == {}
    add_photos("phone")
    labels = {path[len("my_photos/") :]: label for path, label in my_photos(CLASSES).items()}
    assert labels == {
        "Rock (1).JPG": 0,
        "my_scissor2.png": 2,
        "rocket.jpg": None,
        "rock-paper.png": None,
    }


def test_colab_uploads_and_a_bad_photo_adds_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match="Only Colab"):
        add_photos()
    with pytest.raises(UserError, match="no photo at"):
        add_photos("rock.jpg")
    chosen = {"paper.png": picture(ROOM), "IMG_1.HEIC": b"\0\0\0\x18ftypheic"}
    colab = types.SimpleNamespace(files=types.SimpleNamespace(upload=lambda: chosen))
    monkeypatch.setitem(sys.modules, "google.colab", colab)
    with pytest.raises(UserError, match=r"IMG_1\.HEIC.*JPEG"):
        add_photos()
    assert my_photos(CLASSES) == {}
    del chosen["IMG_1.HEIC"]
    add_photos()
    assert list(my_photos(CLASSES).values()) == [1]

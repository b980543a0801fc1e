import shutil

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from droidlab_check.errors import UserError
from droidlab_datasets.prepared import DataRequest
from droidlab_solutions.leap_gestures import checks, data, frames

FOLDERS = "palm l fist fist_moved thumb index ok palm_moved c down"


def write_download(root, subjects, count, size=(24, 64)):
    """Subject 05's last OK frame is also subject 02's first. The corner tells whose a frame is."""
    for subject in range(subjects):
        for gesture, name in enumerate(FOLDERS.split(), start=1):
            folder = root / "leapGestRecog" / f"{subject:02}" / f"{gesture:02}_{name}"
            folder.mkdir(parents=True)
            for number in range(1, count + 1):
                marks = (subject, gesture, number)
                marks = (2, 7, 1) if marks == (5, 7, count) else marks
                image = cv2.resize(np.uint8([marks]), size[::-1], interpolation=cv2.INTER_NEAREST)
                cv2.imwrite(str(folder / f"frame_{subject:02}_{gesture:02}_{number:04}.png"), image)
    return root


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return write_download(tmp_path_factory.mktemp("whole"), 10, 4)


def test_thinning_keeps_every_recording_and_the_shared_frame(whole, monkeypatch):
    monkeypatch.setattr(data, "MAX_FRAMES", 100)
    prepared = data.prepare(DataRequest(str(whole), b"secret"))
    handout = prepared.handout_files["frames.p"]
    subjects, labels = handout["subjects"], handout["labels"]
    assert "Read 400 frames of 10 subjects" in prepared.summary[0]
    assert "identical frames: 02, 05." in prepared.summary[0]
    assert set(zip(subjects, labels, strict=True)) == set(np.ndindex(8, 10))
    assert len(labels) <= 82
    assert (handout["images"][:, 0, 160] == labels + 1).all()
    originals = frames.find_originals(handout["images"])
    assert subjects[originals != np.arange(len(labels))].tolist() == [5]
    for side in (prepared.test_is_public, ~prepared.test_is_public):
        assert sorted(prepared.test_labels[side]) == list(range(10))


def test_the_download_loads_alike_however_it_was_kept(whole, tmp_path, monkeypatch):
    monkeypatch.setattr(data, "MAX_FRAMES", 100)
    messy = shutil.copytree(whole, tmp_path / "messy")
    shutil.copytree(whole, messy / "leapgestrecog copy")
    palm = "leapGestRecog/00/01_palm"
    shutil.copytree(whole / palm, messy / "__MACOSX" / palm.replace("00", "11"))
    shutil.copy(messy / palm / "frame_00_01_0001.png", messy / palm / "frame_00_01_0001 (1).png")
    for stray in (f"{palm}/Thumbs.db", f"{palm}/._frame_00_01_0001.png", "frame_of_other_set.png"):
        (messy / stray).write_bytes(b"stray")
    shutil.make_archive(tmp_path / "downloads" / "archive (2)", "zip", messy)
    clean, summary = data.load(str(whole))
    loaded, same_summary = data.load(str(tmp_path / "downloads"))
    assert summary == same_summary
    assert np.array_equal(loaded.images, clean.images)


def test_a_partial_copy_says_so_and_tests_on_the_ends_of_recordings(tmp_path):
    write_download(tmp_path, 2, 5, size=(240, 640))
    prepared = data.prepare(DataRequest(str(tmp_path), b"secret"))
    assert "PARTIAL" in prepared.summary[-1]
    images = prepared.handout_files["frames.p"]["images"]
    assert images.shape == (80, 120, 320)
    assert set(images[:, 0, -1]) == {1, 2, 3, 4}
    assert prepared.model_tests["test"][0].shape == (20, *checks.SHAPE)


@pytest.mark.parametrize(
    ("subjects", "count", "says"),
    [(0, 0, "gti-upm/leapgestrecog"), (1, 10, "two subjects"), (3, 4, "Too few frames")],
)
def test_too_little_data_is_refused(tmp_path, subjects, count, says):
    with pytest.raises(UserError, match=says):
        data.prepare(DataRequest(str(write_download(tmp_path, subjects, count)), b"secret"))


def test_the_real_copy_is_found_among_the_other_sets(shared):
    prepared = data.prepare(DataRequest(str(shared / "data"), b"secret"))
    assert "Read 812 frames of 10 subjects, and kept 812" in prepared.summary[0]
    assert "PARTIAL copy: 1 of its 10" in prepared.summary[-1]
    for side in (prepared.test_is_public, ~prepared.test_is_public):
        assert set(prepared.test_labels[side]) == set(range(10))


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(12, 40)), max_size=8), st.integers(0, 10))
def test_one_snapshot_for_each_hold_despite_stray_frames(holds, stray):
    stream = [stray if n % 4 == 3 else held for held, length in holds for n in range(length)]
    held = [gesture for gesture, _ in holds]
    starts = sum(now == 0 != before for before, now in zip([None, *held], held, strict=False))
    assert sum(frames.shutter(frames.vote(stream), 0)) == starts

import importlib.util
import pickle
import re
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import skimage.data
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from droidlab_check.errors import UserError
from droidlab_datasets import cartoons
from droidlab_datasets.prepared import DataRequest
from droidlab_kit.cameras import PictureFolder
from droidlab_kit.face_finder import FaceFinder
from droidlab_kit.face_score import FaceScore, balanced_accuracy, best_threshold
from droidlab_solutions.r2d2_hw4 import data, detector

FUNCTIONS = detector.preprocess, detector.proj2face_space, detector.dist2face_space
SCENES = [skimage.data.brick(), skimage.data.coffee(), skimage.data.moon(), skimage.data.rocket()]
PORTRAITS = cartoons.portraits(20, seed=2)


def eigenfaces_of(faces):
    vectors = faces.reshape(len(faces), -1).astype(float)
    centred = vectors - vectors.mean(axis=0)
    eigenvectors = np.linalg.eigh(centred @ centred.T)[1][:, ::-1]
    return vectors.mean(axis=0), (eigenvectors[:, :50].T @ centred).astype(np.float32)


AVERAGE, EIGENFACES = eigenfaces_of(cartoons.portraits(300, seed=1))
SCORE = FaceScore(20, AVERAGE, EIGENFACES, *FUNCTIONS)


def student(folder, edit=lambda source: source):
    """A student's folder, and their detector.py imported from it."""
    (folder / "average_face.p").write_bytes(pickle.dumps(AVERAGE))
    (folder / "eigenfaces.p").write_bytes(pickle.dumps(EIGENFACES))
    source = Path(detector.__file__).read_text(encoding="utf-8")
    (folder / "detector.py").write_text(edit(source), encoding="utf-8")
    spec = importlib.util.spec_from_file_location("detector", folder / "detector.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def camera_of(folder, frames):
    (folder / "frames").mkdir()
    for number, frame in enumerate(frames):
        cv2.imwrite(str(folder / f"frames/{number}.bmp"), frame)
    return PictureFolder(folder / "frames")


def scene_with(picture, left, top):
    frame = cv2.resize(skimage.data.coffee()[..., ::-1], (1024, 768))
    frame[top : top + len(picture), left : left + len(picture)] = np.atleast_3d(picture)
    return frame


@pytest.mark.slow
def test_real_faces_of_other_people_are_told_from_real_non_faces(shared):
    files = data.prepare(DataRequest(str(shared / "data"), b"test")).handout_files
    score = FaceScore(20, *eigenfaces_of(files["faces.p"]), *FUNCTIONS)
    for measure in (score, score.search):
        faces, others = (
            np.array([measure(picture) for picture in files["face_trials.p"][kind][:400]])
            for kind in ("faces", "non_faces")
        )
        assert roc_auc_score([0] * 400 + [1] * 400, [*faces, *others]) >= 0.95
        assert balanced_accuracy(faces, others, 50000) >= 0.88


def test_the_face_detector_looks_in_the_central_box_only(tmp_path):
    face, blank = cv2.resize(PORTRAITS[0], (400, 400)), np.full((768, 1024, 3), 90, np.uint8)
    small = cv2.resize(face, (280, 280))
    frames = [scene_with(face, 312, 184), scene_with(small, 400, 220), scene_with(small, 0, 0)]
    camera = camera_of(tmp_path, [*frames, blank, PORTRAITS[0], blank[:1, :1]])
    run = student(tmp_path).pca_face_detection(camera, 20, 50000, show="none")
    assert [verdict.positive for (verdict,) in run.verdicts] == [1, 1, 0, 0, 1, 0]
    assert run.verdicts[0][0].box == (312, 184, 712, 584)


@given(st.floats(0.4, 1), st.floats(0, 1))
def test_the_score_ignores_brightness_and_contrast(contrast, lift):
    relit = (PORTRAITS[1] * contrast + 255 * (1 - contrast) * lift).round().astype(np.uint8)
    assert SCORE(relit) == pytest.approx(SCORE(PORTRAITS[1]), rel=0.02)  # uint8 rounding.


def test_every_right_form_of_the_saved_arrays_scores_alike():
    signs = np.resize([1, -1, -1], (len(EIGENFACES), 1))
    for average, eigenfaces in [
        (AVERAGE.astype(np.float32), EIGENFACES.astype(complex)),
        (AVERAGE.reshape(64, 64), EIGENFACES * signs),
        (AVERAGE.tolist(), (EIGENFACES / 7).tolist()),
    ]:
        scores = FaceScore(np.int64(20), average, eigenfaces, *FUNCTIONS).of_all(PORTRAITS)
        assert scores == pytest.approx(SCORE.of_all(PORTRAITS), rel=1e-3)


def test_the_score_rests_on_each_of_the_students_answers():
    wrong = [
        lambda target, average: detector.preprocess(target[::-1].T, average),
        lambda target, eigenfaces: eigenfaces[0],
        lambda target, nearest: 0.0,
    ]
    scores = [FaceScore(20, AVERAGE, EIGENFACES[20:], *FUNCTIONS)]
    for i, function in enumerate(wrong):
        scores.append(
            FaceScore(20, AVERAGE, EIGENFACES, *FUNCTIONS[:i], function, *FUNCTIONS[i + 1 :])
        )
    for score in scores:
        assert score.of_all(PORTRAITS) != pytest.approx(SCORE.of_all(PORTRAITS), rel=0.05)


def test_a_function_that_changes_its_arguments_does_no_harm():
    def distance(target, nearest):
        nearest -= target
        return np.sqrt([nearest @ nearest])

    score = FaceScore(20, AVERAGE, EIGENFACES, *FUNCTIONS[:2], distance)
    assert score.of_all(PORTRAITS) == pytest.approx(SCORE.of_all(PORTRAITS))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"k": 0}, "k must be"),
        ({"k": 51}, "from 1 to 50"),
        ({"k": 2.5}, "k must be"),
        ({"eigenfaces": EIGENFACES.T}, r"not of shape \(4096, 50\)"),
        ({"eigenfaces": EIGENFACES * 0}, "all zeros"),
        ({"average_face": AVERAGE / 255}, "0 to 255"),
        ({"average_face": None}, "0 to 255"),
        ({"preprocess": lambda target, average: target}, r"must return shape \(4096,\)"),
        ({"project": lambda target, eigenfaces: target * np.nan}, "NaN"),
        ({"project": lambda target, eigenfaces: target * 0}, "only zeros"),
        ({"distance": lambda target, nearest: target - nearest}, "one number"),
    ],
)
def test_wrong_work_is_named(change, words):
    right = dict(zip(["preprocess", "project", "distance"], FUNCTIONS, strict=True))
    right |= {"k": 20, "average_face": AVERAGE, "eigenfaces": EIGENFACES}
    with pytest.raises(UserError, match=words):
        FaceScore(**right | change)(PORTRAITS[0])


scores = st.lists(st.integers(0, 20), min_size=1, max_size=12).map(np.array)


@given(scores, scores)
def test_no_threshold_beats_the_best(faces, others):
    threshold, accuracy = best_threshold(faces, others)
    counted = {t: ((faces <= t).mean() + (others > t).mean()) / 2 for t in range(-1, 22)}
    assert accuracy == pytest.approx(max(counted.values())) == pytest.approx(counted[threshold])


def test_unwritten_functions_and_missing_files_are_named(tmp_path, monkeypatch):
    solution = re.compile("### BEGIN SOLUTION.*?### END SOLUTION", re.DOTALL)
    skeleton = student(tmp_path, lambda source: solution.sub("raise NotImplementedError", source))
    camera = camera_of(tmp_path, PORTRAITS[:1])
    with pytest.raises(UserError, match="Your preprocess is not written yet"):
        skeleton.pca_face_detection(camera, 20, 50000, show="none")
    with pytest.raises(UserError, match="THRESHOLD must be a number"):
        skeleton.pca_face_detection(camera, 20, None, show="none")
    with pytest.raises(UserError, match=r"cell that saves cnn\.keras"):
        skeleton.mask_detection(camera)
    (tmp_path / "eigenfaces.p").write_bytes(pickle.dumps(EIGENFACES)[:1000])
    with pytest.raises(UserError, match=r"eigenfaces\.p is damaged"):
        skeleton.pca_face_detection(camera, 20, 50000)


def test_the_script_runs_from_another_folder_and_without_keras(tmp_path):
    student(tmp_path)
    with (tmp_path / "detector.py").open("a") as script:
        script.write("\nimport sys; assert 'keras' not in sys.modules")
    camera_of(tmp_path, PORTRAITS[:2])
    command = [sys.executable, tmp_path / "detector.py", "faces", ".", "--record", "out.webm"]
    done = subprocess.run(command, cwd=tmp_path / "frames", capture_output=True, text=True)
    assert done.returncode == 0 and "Verdicts: 2 face. Video: out.webm" in done.stdout


def save_redness_model(path, outputs=2, last="softmax"):
    """It says "masked" to a crop whose first channel is brighter than its last."""
    import keras

    layers = [keras.layers.GlobalAveragePooling2D(), keras.layers.Dense(outputs, last)]
    model = keras.Sequential([keras.Input((128, 128, 3)), *layers])
    weights = np.outer([50, 0, -50], np.arange(outputs))
    model.set_weights([weights, np.zeros(outputs)])
    model.save(path)


def test_each_face_goes_to_the_model_in_rgb_through_the_students_preprocess(tmp_path):
    head = skimage.data.astronaut()[:256, 96:352, ::-1]
    frame = scene_with(head, 0, 0)
    frame[640:, 896:] = cv2.resize(head[..., ::-1], (128, 128))
    camera = camera_of(tmp_path, [frame, *SCENES, np.zeros((768, 1024), np.uint8)])
    save_redness_model(tmp_path / "cnn.keras")

    def labels(module):
        with camera:
            faces, *empty = module.mask_detection(camera, show="none").verdicts
        assert empty == [[]] * 5
        return [(verdict.box[0] // 512, verdict.label) for verdict in sorted(faces)]

    assert labels(student(tmp_path)) == [(0, "mask"), (1, "no mask")]
    reversing = student(tmp_path)
    reversing.preprocess_mask = lambda image: detector.preprocess_mask(image[..., ::-1])
    assert labels(reversing) == [(0, "no mask"), (1, "mask")]


def test_a_file_that_is_not_the_right_model(tmp_path):
    module, camera = student(tmp_path), camera_of(tmp_path, PORTRAITS[:1])
    save_redness_model(tmp_path / "three.keras", outputs=3)
    save_redness_model(tmp_path / "logits.keras", last=None)
    for name, words in [
        ("three.keras", "two classes"),
        ("logits.keras", "softmax"),
        ("average_face.p", "does not load"),
    ]:
        with pytest.raises(UserError, match=words):
            module.mask_detection(camera, name)


FIND_FACES = FaceFinder()


@pytest.mark.parametrize("name", ["text", "hubble_deep_field", "gravel", "coins"])
def test_chance_patterns_are_not_faces(name):
    picture = np.atleast_3d(cv2.resize(getattr(skimage.data, name)(), (1024, 768)))
    assert FIND_FACES(np.broadcast_to(picture[..., ::-1], (768, 1024, 3)).copy()) == []


@pytest.mark.slow
def test_real_faces_are_found_masked_or_not(shared):
    photos = data.split_photos(DataRequest(str(shared / "data"), b"test"))["public"]
    found = {"good": [], "bad": []}
    for photo in photos:
        faces = [face for face in photo.boxes if face.short_side >= 32 and not face.dropped]
        boxes = FIND_FACES(photo.image[..., ::-1].copy()) if faces else []
        for face in faces:
            truth = np.array([face.left, face.top, face.right, face.bottom])
            near = [np.abs(truth - box).mean() < face.short_side / 4 for box in boxes]
            found[face.label].append(any(near))
    assert min(map(np.mean, found.values())) >= 0.85


@given(st.integers(1, 512), st.integers(1, 512), st.integers(0, 220))
def test_boxes_lie_inside_any_frame(width, height, cut):
    frame = np.ascontiguousarray(skimage.data.astronaut()[:height, cut : cut + width, ::-1])
    for left, top, right, bottom in FIND_FACES(frame):
        assert 0 <= left < right <= frame.shape[1] and 0 <= top < bottom <= frame.shape[0]

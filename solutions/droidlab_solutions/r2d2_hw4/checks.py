"""Robot Exercise 4's checks and points."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from numpy.random import Generator

from droidlab_check import (
    Mistake,
    NotWritten,
    Stopped,
    by_hand,
    case,
    check,
    describe,
    expect,
    module,
    numbers,
    predictions_file,
    saved_array,
    settings,
    setup,
)
from droidlab_check.vision.differences import explained
from droidlab_check.vision.layers import Layer
from droidlab_check.vision.network import expect_network
from droidlab_check.vision.training import Training, expect_training
from droidlab_check.vision.watching import small_backbone

from .consequences import STEPS, excused_by, is_made_by_answers, is_same_in_script
from .eigenvectors import Eigenfaces, Eigenvectors, wrong_shape
from .face_space import COUNT, Data, FaceSpace, Trial, two_sizes
from .pictures import try_face_pictures, try_mask_pictures

TOLERANCE = 1e-4
MEAN_TOLERANCE = 2e-5
"""It is tight enough to show that one face of the 2,000 was left out."""
SLOW = 30
SHAPE = (128, 128, 3)
SAVE_AGAIN = "Once your functions are right, choose Run all, which makes this file afresh."
CNN = (
    Layer("Conv2D", 32, size=7, activation="relu"),
    Layer("MaxPooling2D", size=7, stride=4),
    Layer("Conv2D", 16, size=5, activation="relu"),
    Layer("MaxPooling2D", size=7, stride=4),
    Layer("Flatten"),
    Layer("Dense", 64, activation="relu"),
    Layer("Dense", 2, activation="softmax"),
)

settings(
    title="Robot Exercise 4",
    classes=[
        ["bad", "without_mask", "no_mask", "unmasked"],
        ["good", "with_mask", "mask", "masked"],
    ],
    ranked_file="best.p",
    bonus=(5, 3, 3, 1, 1, 1, 1, 1, 1, 1),
    model_input={"function": "preprocess", "shape": (128, 128, 3), "range": (-1, 1)},
    # Resized, all the crops would take more memory than a small container has.
    shortened={"train_data.p": 300, "test_images.p": 50},
    aliases={
        "average_face.p": ["avg_face.p", "averageface.p", "avgface.p"],
        "eigenfaces.p": ["eigen_faces.p"],
    },
    scripts={
        "detector.py": {
            "preprocess_face": "preprocess",
            "proj2face_space": "proj2face_space",
            "dist2face_space": "dist2face_space",
            "preprocess": "preprocess_mask",
        }
    },
)


@check(points=2, section="1.1")
def flatten_faces(student: Any, solution: Any, data: Data, rng: Generator) -> None:
    def judge(got: Any, space: FaceSpace) -> None:
        hint = "All the faces were run together: keep one row for each."
        expect(got, space.face_vectors, tolerance=TOLERANCE, shapes={(space.faces.size,): hint})

    trial = Trial("face_vectors", lambda space: student.flatten_faces(space.faces), judge)
    trial.run(*two_sizes(solution, data, rng))


@check(points=2, section="1.1")
def cal_avgface(student: Any, solution: Any, data: Data, rng: Generator) -> None:
    def judge(got: Any, space: FaceSpace) -> None:
        with _drawn_unshifted(space), explained(lambda: _too_dark(got, space.average_face)):
            expect(got, space.average_face, tolerance=MEAN_TOLERANCE, picture=(64, 64))

    trial = Trial(
        "average_face",
        lambda space: student.cal_avgface(space.face_vectors),
        judge,
        may_divide_by_count=True,
        # In the notebook it gets what the student's flatten_faces returns. That may be floats, or
        # hold a mistake that has been charged already, such as faces in columns.
        other_call=lambda space: student.cal_avgface(student.flatten_faces(space.faces)),
    )
    trial.run(*two_sizes(solution, data, rng))


@check(points=1, section="1.1", question="average_face.p")
def saved_average(student: Any, solution: Any, data: Data) -> None:
    saved, right = saved_array(student, "average_face.p", COUNT * 4096), data["average_face"]
    if saved.size == right.size:  # A handout knows only some of its pixels.
        right = np.where(np.isnan(right), saved.real.ravel(), right)
    with _judging_a_file(student, solution, data, ["flatten_faces", "cal_avgface"], saved):
        expect(saved, right, tolerance=TOLERANCE)


@check(points=2, section="1.2", seconds=SLOW)
def cal_covariance(student: Any, solution: Any, data: Data, rng: Generator) -> None:
    def judge(got: Any, space: FaceSpace) -> None:
        shapes: dict[tuple[int, ...], str] = {
            (4096, 4096): "That compares pixels with pixels. C compares faces: check the order.",
            (space.count, 4096): "`*` multiplies element by element; you need a matrix product.",
        }
        with explained(lambda: _like_numpy_cov(got, space)):
            expect(got, space.C, tolerance=TOLERANCE, shapes=shapes)

    trial = Trial("C", lambda space: student.cal_covariance(space.A), judge)
    trial.run(*two_sizes(solution, data, rng))


@check(points=3, section="1.2", seconds=SLOW)
def cal_eigenvectors(student: Any, solution: Any, data: Data, rng: Generator) -> None:
    def judge(got: Any, space: FaceSpace) -> None:
        Eigenvectors(space.C, space.eigenvalues, space.eigenvectors[:, 0]).expect(got)

    trial = Trial("eigenvectors", lambda space: student.cal_eigenvectors(space.C), judge, ["C"])
    trial.run(*two_sizes(solution, data, rng))


@check(points=3, section="1.2", seconds=SLOW)
def cal_eigenfaces(student: Any, solution: Any, data: Data, rng: Generator) -> None:
    few, every = two_sizes(solution, data, rng)
    # On all the faces only some columns are compared, since two whole results would not fit.
    pixels = data["some_pixels"]
    setup({"A": every.face_vectors[:, pixels] - every.average_face[pixels]})
    columns_for_lent_faces = solution.cal_eigenfaces(every.eigenvectors)
    setup({"A": data["some_of_A"]})
    columns_for_own_faces = solution.cal_eigenfaces(every.eigenvectors)

    def call(space: FaceSpace) -> Any:
        return student.cal_eigenfaces(space.eigenvectors)

    def judge(got: Any, space: FaceSpace) -> None:
        if space is few:
            with excused_by(["cal_eigenvectors"], lambda: _undoes_their_eigenvectors(student, few)):
                expect(got, few.eigenfaces, tolerance=TOLERANCE, explain=_rescaled)
        else:
            rows = _expect_columns(got, pixels, columns_for_lent_faces)
            squares = np.einsum("ij,ij->i", rows, rows)
            expect(squares, every.eigenvalues, tolerance=TOLERANCE, name="rows' squared lengths")

    try:
        Trial("eigenfaces", call, judge, decoys=["eigenvectors"]).run(few, every)
    except (NotWritten, Stopped):
        raise
    except Mistake:
        # The answer may have kept a copy of A under another name, which no check can replace.
        setup()
        with suppress(Mistake):
            _expect_columns(call(every), pixels, columns_for_own_faces)
            return
        raise


@check(points=2, section="1.2", question="eigenfaces.p", seconds=SLOW)
def saved_eigenfaces(student: Any, solution: Any, data: Data) -> None:
    saved = saved_array(student, "eigenfaces.p", 4096 * 4096)
    with _judging_a_file(student, solution, data, list(STEPS), saved):
        Eigenfaces(data["eigenvalues"], data["probes"]).expect(saved)


@check(points=4, section="1.3")
def proj2face_space(student: Any, solution: Any, rng: Generator) -> None:
    _try_projections(student, solution, rng)


@check(points=2, section="1.3")
def dist2face_space(student: Any, solution: Any, rng: Generator) -> None:
    _try_distances(student, solution, rng)


@check(graded=False)
def preprocess_face(student: Any, solution: Any, rng: Generator) -> None:
    try_face_pictures(student.preprocess_face, solution, rng)


@check(points=2, section="1.3", question="detector.py", label="preprocess_face")
def its_preprocess(student: Any, solution: Any, rng: Generator) -> None:
    try_face_pictures(module(student, "detector").preprocess, solution, rng)


@check(points=1, question="detector.py", label="proj2face_space")
def its_proj2face_space(student: Any, solution: Any, rng: Generator) -> None:
    inputs = [(_face(rng), _eigenfaces(rng, 30)) for _ in range(2)]
    with excused_by(
        ["proj2face_space"], lambda: is_same_in_script(student, "proj2face_space", inputs)
    ):
        _try_projections(module(student, "detector"), solution, rng)


@check(points=1, question="detector.py", label="dist2face_space")
def its_dist2face_space(student: Any, solution: Any, rng: Generator) -> None:
    inputs = [(_face(rng), _face(rng)) for _ in range(2)]
    with excused_by(
        ["dist2face_space"], lambda: is_same_in_script(student, "dist2face_space", inputs)
    ):
        _try_distances(module(student, "detector"), solution, rng)


@check(points=3, section="2.1")
def preprocess(student: Any, solution: Any, rng: Generator) -> None:
    try_mask_pictures(student.preprocess, solution, rng)


@check(points=2, section="2.2")
def flatten(student: Any, solution: Any, rng: Generator) -> None:
    count = int(rng.integers(5, 8))
    # A prime number of levels, repeated: any other order shows, and the handout stays small.
    levels = (rng.permutation(251) / 128 - 1).astype(np.float32)
    images = np.resize(levels, (count, *SHAPE))
    shapes = {
        (images.size,): "All the images were run together: keep one row for each.",
        (count, 128 * 128): "Keep all three colour channels.",
    }
    # Any usual order of the values within a row is right, since a perceptron does not mind.
    orders = [images, images.transpose(0, 3, 1, 2), images.transpose(0, 3, 2, 1)]
    right, *also = map(solution.flatten, orders)
    expect(student.flatten(images), right, tolerance=10 * TOLERANCE, also=also, shapes=shapes)


@check(graded=False, seconds=SLOW)
def train_perceptron(student: Any, rng: Generator) -> None:
    labels = (np.arange(60) % 3 > 0).astype(int)
    images = rng.uniform(-0.2, 0.2, (60, *SHAPE)).astype(np.float32)
    images[:, 64:] += np.where(labels, 0.6, -0.6)[:, None, None, None]
    rows = images.reshape(60, -1)
    with case("48 made-up faces, of which the masked ones are bright below the middle"):
        model = student.train_perceptron(rows[:48], labels[:48])
        assert hasattr(model, "predict"), f"It returned {describe(model)}, not the fitted model."
        right = (numbers(model.predict(rows[48:])).ravel() == labels[48:]).sum()
        assert right >= 10, f"The model gets only {right} of 12 other such faces right."


predictions_file("perceptron.p", points=5, section="2.2", share_of_reference=0.6, over_baseline=0.4)


@check(points=5, section="2.3", seconds=SLOW)
def build_cnn(student: Any, rng: Generator) -> None:
    expect_network(student, student.build_cnn(), CNN, SHAPE, rng)


@check(graded=False, seconds=SLOW)
def train_cnn(student: Any) -> None:
    takes = "model images labels validation"
    training = Training(takes, "History", SHAPE, 2, values=(-1, 1), augmented=True)
    expect_training(student, "train_cnn", training)


@check(graded=False, seconds=SLOW)
def train_best(student: Any) -> None:
    quick = {"imagenet_backbone": _small_resnet}
    training = Training("images labels", "model", SHAPE, 2, values=(-1, 1), stand_ins=quick)
    expect_training(student, "train_best", training)


predictions_file("cnn.p", points=5, section="2.3", share_of_reference=0.75)
predictions_file("best.p", points=10, section="2.4", share_of_reference=0.8)
by_hand(
    "FACE_VIDEO_LINK",
    "Face detector video",
    points=5,
    rubric="2 for a face accepted, 2 for a non-face refused, 1 for one k and threshold.",
)
by_hand(
    "MASK_VIDEO_LINK",
    "Mask detector video",
    points=5,
    rubric="2 for a masked face labelled rightly, 2 for a bare one, 1 for a moving face.",
)


@contextmanager
def _judging_a_file(
    student: Any, solution: Any, data: Data, steps: list[str], saved: np.ndarray
) -> Iterator[None]:
    """`steps` are the answers that the file is made with."""
    try:
        with excused_by(steps, lambda: is_made_by_answers(student, solution, data, steps, saved)):
            yield
    except Mistake as mistake:
        mistake.message += f"\n{SAVE_AGAIN}"
        raise


@contextmanager
def _drawn_unshifted(space: FaceSpace) -> Iterator[None]:
    try:
        yield
    except Mistake as mistake:
        if mistake.pictures:
            got, right = (np.roll(picture, -space.shift) for picture in mistake.pictures)
            mistake.pictures = got, right
        raise


def _too_dark(got: Any, right: np.ndarray) -> str | None:
    level = numbers(got).real.mean()
    if level > 0.9 * right.mean():
        return None
    return (
        f"Its pixels average {level:.3g}, and the faces' {right.mean():.3g}, so part of the sum is "
        "lost. Add up all the faces in floats, and divide once, at the end."
    )


def _like_numpy_cov(got: Any, space: FaceSpace) -> str | None:
    corner = numbers(got).real[:20, :20]
    cov = np.cov(space.face_vectors[:20] - space.average_face)
    if np.allclose(corner / corner[0, 0], cov / cov[0, 0], atol=TOLERANCE):
        return "Each row's own mean was subtracted, as np.cov does. Use the plain product."
    return None


def _rescaled(got: np.ndarray) -> str | None:
    """No @wrong could match this, since rescaling blows up the last eigenface's rounding noise."""
    if np.allclose(np.linalg.norm(got[:5], axis=1), 1, 1e-3):
        return "You rescaled each eigenface to length 1. Leave them as the formula gives them."
    return None


def _undoes_their_eigenvectors(student: Any, space: FaceSpace) -> bool:
    """Whether the two answers are right together, as when both keep eigenvectors in rows."""
    rows = numbers(student.cal_eigenfaces(student.cal_eigenvectors(space.C)))
    if rows.shape != space.eigenfaces.shape:
        return False
    # Solvers agree only on the first few, and not on their signs.
    theirs, ours = np.abs(rows[:5]), np.abs(space.eigenfaces[:5])
    return np.allclose(theirs, ours, rtol=0, atol=0.01 * ours.max())


def _expect_columns(eigenfaces: Any, pixels: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Gives the eigenfaces as an array."""
    rows = numbers(eigenfaces).real
    if rows.shape != (COUNT, 4096):
        raise wrong_shape(rows.shape, (COUNT, 4096))
    expect(rows[:, pixels], right, tolerance=TOLERANCE, name="columns that were tried")
    return rows


def _small_resnet(stage: int = 4, size: int = 128, preset: str = "") -> Any:
    side = -(-size // 2 ** (stage + 1))
    return small_backbone((size, size, 3), (side, side), (side, side, 32 * 2**stage))


def _face(rng: Generator) -> np.ndarray:
    return rng.uniform(-60, 60, 4096)


def _eigenfaces(rng: Generator, count: int) -> np.ndarray:
    rows = rng.uniform(-900, 900, (count, 4096))
    rows /= np.sqrt(np.arange(1, count + 1))[:, None]
    return rows


def _try_projections(code: Any, solution: Any, rng: Generator) -> None:
    """The eigenfaces that it is given differ from the notebook's, so reading those fails."""
    setup({"average_face": 128 + _face(rng), "eigenfaces": _eigenfaces(rng, 20)})
    for count in (70, 20, 5, COUNT):
        target, eigenfaces = _face(rng), _eigenfaces(rng, count)
        right = solution.proj2face_space(target, eigenfaces)
        # A process holds on to its last call's arguments, so a small call frees 65 MB.
        solution.proj2face_space(target, eigenfaces[:1])
        expect(code.proj2face_space(target, eigenfaces), right, tolerance=TOLERANCE)


def _try_distances(code: Any, solution: Any, rng: Generator) -> None:
    for _ in range(3):
        target, projection = _face(rng), 0.7 * _face(rng)
        right = solution.dist2face_space(target, projection)
        expect(code.dist2face_space(target, projection), right, tolerance=TOLERANCE / 10)

"""Robot Exercise 4's instant checks, and its script."""

import numpy as np
import pytest

from droidlab.release.lesson.folder import find_assignment
from droidlab.release.lesson.solved import Solved
from droidlab.release.proof.samples import questions_of, read_samples
from student.working import Student
from submissions import Results

SOLVED = Solved(find_assignment("r2d2_hw4"))
SAMPLES = [sample for sample in read_samples(SOLVED) if sample.cell and not sample.file]
IMPORTS = "import cv2, keras, numpy as np\nfrom sklearn.linear_model import Perceptron"


@pytest.fixture(scope="module")
def variables(release):
    stored = np.load(release / "autograder.zip")
    faces, eigenvectors = (
        stored["data/checks/faces"],
        stored["data/checks/eigenvectors"].astype(float),
    )
    face_vectors = faces.reshape(2000, -1)
    average_face = face_vectors.mean(0)
    A = face_vectors - average_face
    C, eigenfaces = A @ A.T, eigenvectors.T @ A
    X_train, y_train = np.zeros((4, 128, 128, 3), np.float32), np.arange(4) % 2
    return {name: value for name, value in locals().items() if isinstance(value, np.ndarray)}


@pytest.fixture
def student(release, variables, tmp_path, monkeypatch, capsys):
    with Student(release, tmp_path, monkeypatch, capsys, IMPORTS) as student:
        student.shell.user_ns.update(variables)
        yield student


def checked(student, sample):
    (question,) = questions_of(SOLVED, sample)
    student.run(sample.cell.strip())
    return student.run(f"lab.check({question!r})")


def test_every_answer_that_gradescope_accepts_passes_here(student):
    for sample in (sample for sample in SAMPLES if sample.is_right):
        assert checked(student, sample).startswith("✓"), sample


def test_wrong_answers_get_the_autograders_diagnosis(student):
    # One stops at its import, and the other would break NumPy for the tests that follow.
    elsewhere = {"a missing library", "claims to equal anything"}
    for sample in (
        s for s in SAMPLES if not s.is_right and s.about.lower().rstrip(".") not in elsewhere
    ):
        said = checked(student, sample)
        assert said.startswith("✗") and sample.says in said, (sample, said)
        student.run("\n".join(student.answers) + f"\n# {sample.line}")


@pytest.mark.parametrize(
    "code",
    [
        "def cal_eigenfaces(eigenvectors, A=A):\n    return eigenvectors.T @ A",
        "def cal_eigenfaces(V):\n    return np.array([A.T @ V[:, n].copy() for n in range(20)] + list(V[:, 20:2000].T @ A))",
    ],
)
def test_an_answer_tied_to_the_full_data_passes_here(student, code):
    student.run(code)
    assert student.run("lab.check(cal_eigenfaces)") == "✓ cal_eigenfaces\n"


def test_code_for_the_full_size_is_diagnosed_at_that_size(student):
    student.run("def flatten_faces(faces):\n    faces.reshape(2000, -1)")
    assert "Is a `return` missing?" in student.run("lab.check('flatten_faces')")


def test_checking_leaves_the_notebooks_variables_alone(student, variables):
    student.run("lab.check('cal_eigenfaces')")
    assert student.shell.user_ns["A"] is variables["A"]


def test_helpers_and_clashing_constants_are_carried(student, worker):
    student.write(
        "from PIL import Image\nSIZE = 64",
        "def fit(image):\n    # mine\n    return cv2.resize(image, (SIZE, SIZE))",
        "def preprocess_face(t, mean):\n    return fit(np.atleast_3d(t).mean(2)).ravel() - mean",
        "lab.check('preprocess_face')",
        "SIZE = 128",
        "def rgb(im):\n    return np.array(Image.fromarray(im).convert('RGB'))",
        "def preprocess(im):\n    return fit(rgb(im)) / 127.5 - 1",
    )
    assert "✓ detector.py" in student.run("lab.pack()")
    assert "# mine" in (student.folder / "detector.py").read_text()
    results = Results(worker.grade(student.folder / "submission.zip"))
    assert results.passed >= {"detector.py", "preprocess"}


def test_saved_files_are_checked_from_the_handouts_few_values(student):
    student.run("lab.save('average_face.p', average_face)")
    student.run("lab.save('eigenfaces.p', eigenfaces[::-1].astype('f'))")
    said = student.run("lab.pack()")
    assert "✓ average_face.p" in said and "✗ eigenfaces.p" in said
    assert "choose Run all" in said  # Its own cell would save stale eigenvectors again.

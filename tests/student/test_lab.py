"""Instant checks, carrying and packing, in a real IPython shell."""

import json
import shutil
import sys
import zipfile

import numpy as np
import pytest
from IPython.core.interactiveshell import InteractiveShell

from droidlab.release.lesson.folder import find_assignment
from droidlab.release.lesson.solved import Solved
from droidlab.release.proof.samples import questions_of, read_samples
from droidlab_kit.lab import guarding
from droidlab_kit.storage import Storage
from submissions import Results, notebook, write_files

SOLVED = Solved(find_assignment("r2d2_hw4"))
SAMPLES = [sample for sample in read_samples(SOLVED) if sample.cell and not sample.file]
ANSWERS = [cell.source for cell in SOLVED.notebook().cells if "nbgrader" in cell.metadata]
START = """
import cv2, keras, numpy as np
from sklearn.linear_model import Perceptron
from droidlab_kit.lab import Lab
lab = Lab(globals())
"""


@pytest.fixture(scope="module")
def handout(release, tmp_path_factory):
    folder = tmp_path_factory.mktemp("handout")
    shutil.unpack_archive(release / "handout.zip", folder)
    return folder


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


class Student:
    def __init__(self, folder, capsys, variables):
        self.folder, self._capsys, self.cells = folder, capsys, []
        self.shell = InteractiveShell(user_ns=dict(variables))
        self.write(START, *ANSWERS)

    def run(self, code):
        self._capsys.readouterr()
        self.shell.run_cell(code, store_history=True).raise_error()
        return self._capsys.readouterr().out

    def write(self, *cells):
        for cell in cells:
            self.run(cell)
        # Without build_cnn, packing need not load Keras.
        self.cells += [cell for cell in cells if "def build_cnn" not in cell]
        (self.folder / "r2d2_hw4 (1).ipynb").write_bytes(notebook(*self.cells))


@pytest.fixture
def student(handout, variables, tmp_path, monkeypatch, capsys):
    for name in ("lab_checks", "r2d2_hw4.files", "faces.p", "train_data.p"):
        (tmp_path / name).symlink_to(handout / name)
    shutil.copy(handout / "detector.py", tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / ".ipython"))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    monkeypatch.delitem(sys.modules, "google.colab", raising=False)
    made = Student(tmp_path, capsys, variables)
    yield made
    made.shell.user_ns.clear()


def checked(student, sample):
    (question,) = questions_of(SOLVED, sample)
    student.run(sample.cell.strip())
    return student.run(f"lab.check({question!r})")


@pytest.mark.slow
def test_every_answer_that_gradescope_accepts_passes_here(student):
    for sample in (sample for sample in SAMPLES if sample.is_right):
        assert checked(student, sample).startswith("✓"), sample


@pytest.mark.parametrize("step", [12, pytest.param(1, marks=pytest.mark.slow)])
def test_wrong_answers_get_the_autograders_diagnosis(student, step):
    # One stops at its import, and the other would break NumPy for the tests that follow.
    elsewhere = {"a missing library", "claims to equal anything"}
    for sample in (
        s
        for s in SAMPLES[::step]
        if not s.is_right and s.about.lower().rstrip(".") not in elsewhere
    ):
        said = checked(student, sample)
        assert said.startswith("✗") and sample.says in said, (sample, said)
        student.run("\n".join(ANSWERS) + f"\n# {sample.line}")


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


def test_an_endless_answer_stalls_neither_its_check_nor_the_lesson(student, monkeypatch):
    monkeypatch.setattr(guarding, "SECONDS_FOR_A_CALL", 0.4)
    student.run("def flatten_faces(faces):\n    while len(faces) == 2000: pass")
    said = student.run(
        "if lab.ready('flatten_faces'):\n    flatten_faces(faces)\nprint('on we go')"
    )
    assert "one call of your flatten_faces took over" in said and "on we go" in said


def test_code_for_the_full_size_is_diagnosed_at_that_size(student):
    student.run("def flatten_faces(faces):\n    faces.reshape(2000, -1)")
    assert "Is a `return` missing?" in student.run("lab.check('flatten_faces')")


def test_a_file_name_is_not_a_video_link(student):
    student.write("FACE_VIDEO_LINK = 'faces.mp4'", "MASK_VIDEO_LINK = 'https://example.org/m'")
    said = student.run("lab.pack()")
    assert "✗ FACE_VIDEO_LINK" in said
    assert "✓ MASK_VIDEO_LINK" in said


def test_turning_drive_on_late_saves_what_is_there(tmp_path):
    here = write_files(
        tmp_path / "here", {"cnn.keras": "new", "faces.p": "", "detector.py": "stub"}
    )
    drive = write_files(tmp_path / "drive", {"cnn.keras": "old", "detector.py": "mine"})
    assert Storage(here).mirror_to(drive, ["faces.p", "detector.py"]) == ["detector.py"]
    kept = {file.name: file.read_text() for file in drive.iterdir()}
    assert kept == {"cnn.keras": "new", "detector.py": "mine"}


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


@pytest.mark.slow
def test_a_later_fix_is_carried_but_a_hand_edit_is_kept(student):
    script = student.folder / "detector.py"
    student.run("lab.pack()")
    student.write("def dist2face_space(a, b):\n    return np.hypot.reduce(a - b)")
    student.run("lab.pack()")
    script.write_text(script.read_text().replace("np.hypot.reduce(a - b)", "123.0"))
    said = student.run("lab.pack()")
    assert "You edited detector.py" in said
    assert "✗ detector.py" in said and "[its dist2face space] The result is not right" in said
    student.run("lab.update_script(overwrite=True)")
    assert "123.0" not in script.read_text()
    assert "123.0" in (student.folder / "detector.py.bak").read_text()


def test_stubs_beside_a_hand_written_function_are_filled_in(student):
    script = student.folder / "detector.py"
    stub = "    # YOUR CODE HERE\n    raise NotImplementedError()"
    own = "    return cv2.resize(np.atleast_3d(target).mean(2), (64, 64)).ravel() - average_face"
    script.write_text(script.read_text().replace(stub, own, 1), newline="\r\n")
    assert "✓ detector.py" in student.run("lab.pack()")
    assert own in script.read_text()
    assert "NotImplementedError" not in script.read_text()


def test_what_is_packed_is_what_is_graded(student):
    student.write(
        "def helper(v):\n    return v.mean(0)", "def cal_avgface(v):\n    return helper(v)"
    )
    assert student.run("lab.check('cal_avgface')") == "✓ cal_avgface\n"
    student.cells[-2] = "def helper(v):\n    return v.sum(0)"
    student.run(student.cells[-2])
    student.write()
    student.run("def flatten_faces(f):\n    return f.reshape(len(f), 4096)")
    said = student.run("lab.pack()")
    assert "✗ cal_avgface: This is the sum of the faces" in said
    assert "differs from the notebook in flatten_faces, build_cnn." in said


@pytest.mark.slow
def test_with_no_notebook_file_the_cells_that_ran_are_packed(student, worker):
    (student.folder / "r2d2_hw4 (1).ipynb").unlink()
    assert "the cells that you have run are packed" in student.run("lab.pack()")
    assert "cal_avgface" in Results(worker.grade(student.folder / "submission.zip")).passed


def test_files_are_checked_and_huge_outputs_left_out(student):
    path = student.folder / "r2d2_hw4 (1).ipynb"
    content = json.loads(path.read_bytes())
    content["cells"][0]["outputs"] = [{"text": "”" * 2_000_000}]
    path.write_text(json.dumps(content, ensure_ascii=False), encoding="utf-8")
    student.run("lab.save('best.p', [0, 1]); lab.save('average_face.p', average_face)")
    student.run("lab.save('eigenfaces.p', eigenfaces[::-1].astype('f'))")
    said = student.run("lab.pack()")
    assert all(
        line in said for line in ("✓ average_face.p", "✗ eigenfaces.p", "✗ best.p", "… cnn.p")
    )
    with zipfile.ZipFile(student.folder / "submission.zip") as packed:
        assert packed.getinfo("r2d2_hw4.ipynb").file_size < 100_000


@pytest.mark.parametrize(
    ("change", "reused"),
    [
        (
            "def train():  # The same.\n    'For detector.py.'\n    return Net().width * RATE * weights[0]",
            True,
        ),
        ("unrelated = 5", True),
        ("open('detector.py', 'a').write('# Named only in a docstring.')", True),
        ("RATE = 2", False),
        ("class Net:\n    width = 9", False),
        ("weights[0] = 7", False),
    ],
)
def test_a_result_is_reused_only_while_its_code_stands(student, change, reused):
    student.write(
        "RATE, weights = 1, np.ones(3)\nclass Net:\n    width = 8",
        "def train():\n    'For detector.py.'\n    return Net().width * RATE * weights[0]",
        "lab.save('m.p', train(), 'train')",
        change,
    )
    assert student.run("print(lab.is_trained('m.p', 'train'))").endswith(f"{reused}\n")


def test_answers_and_their_helpers_outlast_a_long_history(student):
    student.write(
        "def combine(weights): return weights @ A",
        "def cal_eigenfaces(vectors): return combine(vectors.T)",
        "lab.save('m.p', 1, 'cal_eigenfaces')",
    )
    student.shell.user_ns["In"] += [f"trial = {number}" for number in range(500)]
    assert student.run("lab.check('cal_eigenfaces')") == "✓ cal_eigenfaces\n"
    assert student.run("print(lab.is_trained('m.p', 'cal_eigenfaces'))").endswith("True\n")

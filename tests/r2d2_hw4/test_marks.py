"""What Robot Exercise 4's own checks accept, excuse and refuse."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.linalg

from submissions import AVERAGE, IMPORTS, files_in, zipped


@pytest.mark.parametrize(
    "cells",
    [
        ["def cal_avgface(v):\n    assert v.shape == (2000, 4096)\n    return v.mean(0)"],
        ["def cal_avgface(v):\n    while len(v) != 2000:\n        pass\n    return v.mean(0)"],
        ["def flatten_faces(f):\n    return f.reshape(len(f), -1) * 1.0", "def cal_avgface(v):\n    return sum(v) / len(v)"],
        [IMPORTS, AVERAGE, "cal_avgface = cal_avgface(face_vectors)"],
        ["lab = Lab(globals())\nN = len(lab.load('faces.p'))", "def cal_avgface(v):\n    return v.sum(0) / N"],
        ["import pickle\nN = len(pickle.load(open('faces.p', 'rb')))", "def cal_avgface(v):\n    return v.sum(0) / N"],
        ["def cal_avgface(v):\n    return v.sum(0) / len(face_vectors)"],
    ],
)  # fmt: skip
def test_answers_that_rely_on_the_lessons_faces(grade, cells):
    assert grade(*cells).said("cal_avgface").startswith("Correct.")


def test_a_handout_name_reused_for_a_number(grade):
    code = "H, W, C = 64, 64, 1\ndef dist2face_space(a, b):\n    return C * np.linalg.norm(a - b)"
    assert grade(IMPORTS, code).passed == {"dist2face_space"}


def test_a_crash_copied_into_the_script_is_charged_once(grade, release):
    crash = "def dist2face_space(a, b):\n    return np.linalg.nrom(a - b)"
    script = (release / "reference" / "detector.py").read_text()
    script = script.replace("def dist2face_space", "def unused") + "\n" + crash
    results = grade(IMPORTS, crash, files={"detector.py": script})
    assert results.passed == {"detector.py"}


def test_nonsense_earns_nothing_by_being_consistent(grade):
    zeros = (
        "def cal_avgface(v):\n    return np.zeros(4096)\ndef dist2face_space(a, b):\n    return 0"
    )
    files = {"average_face.p": pickle.dumps(np.zeros(4096)), "detector.py": zeros}
    assert grade(IMPORTS, zeros, files=files).score == 0


def test_eigenfaces_from_eigenvectors_used_as_rows_are_not_charged_again(grade, release):
    source = np.load(release / "autograder.zip")
    faces = source["data/checks/faces"].reshape(2000, -1)
    vectors = source["data/checks/eigenvectors"] * (-1) ** np.arange(2000)
    saved = (vectors @ (faces - faces.mean(0))).astype("f")
    code = "def cal_eigenvectors(C):\n    return np.linalg.eigh(C)[1][:, ::-1].T"
    assert grade(IMPORTS, code, files={"eigenfaces.p": pickle.dumps(saved)}).passed == {
        "eigenfaces.p"
    }


def test_eigenvectors_used_as_rows_throughout_cost_one_question(grade):
    rows = "def cal_eigenvectors(C):\n    return np.linalg.eigh(C)[1].T[::-1]"
    assert grade(IMPORTS, rows, "def cal_eigenfaces(V):\n    return V @ A").passed == {
        "cal_eigenfaces"
    }


def test_a_file_with_another_mistake_than_the_code_is_charged(grade, release):
    saved = pickle.loads((release / "reference" / "average_face.p").read_bytes())
    total = "def cal_avgface(v):\n    return v.sum(0)"
    assert grade(total, files={"average_face.p": pickle.dumps(saved * 2000)}).score == 1
    assert grade(total, files={"average_face.p": pickle.dumps(saved / 255)}).score == 0


def test_a_mistake_with_no_name_is_charged_once_too(grade, release):
    faces = np.load(release / "autograder.zip")["data/checks/faces"].reshape(2000, -1)
    saved = pickle.dumps(np.sqrt((faces**2.0).mean(0)))
    results = grade(
        "def cal_avgface(v):\n    return (v**2.0).mean(0) ** 0.5", files={"average_face.p": saved}
    )
    assert results.passed == {"average_face.p"}
    assert "The first difference is at [" in results.said("cal_avgface")
    made_up = pickle.dumps(np.arange(4096))
    assert (
        grade(
            IMPORTS,
            "def cal_avgface(v):\n    return np.arange(4096)",
            files={"average_face.p": made_up},
        ).score
        == 0
    )


def test_files_from_single_precision_and_from_a_series_are_right(grade, release):
    faces = np.load(release / "autograder.zip")["data/checks/faces"].reshape(2000, -1)
    A = (faces - faces.mean(0)).astype("f")
    eigenfaces = scipy.linalg.svd(A @ A.T)[0].T @ A
    files = {
        "eigenfaces.p": pickle.dumps(eigenfaces),
        "average_face.p": pickle.dumps(pd.Series(faces.mean(0))),
    }
    assert grade(files=files).passed == set(files)


def test_renamed_files_in_a_zip_get_everything(grade, release):
    renamed = {
        "best.p": "best (2).p",
        "cnn.p": "CNN.pkl",
        "average_face.p": "avg_face.p",
        "detector.py": "code/detector-1.py",
    }
    files = files_in(release / "reference", without=".keras")
    upload = zipped({f"hw/{renamed.get(name, name)}": content for name, content in files.items()})
    results = grade(files={"archive.zip": upload})
    assert results.score == 55
    assert "Used archive.zip/hw/best (2).p as best.p" in results.said("best.p")


def test_the_two_functions_named_preprocess_are_told_apart(grade, release):
    cells = json.loads((release / "reference" / "r2d2_hw4.ipynb").read_bytes())["cells"]
    masks = next(
        text for c in cells if (text := "".join(c["source"])).startswith("def preprocess(")
    )
    faces = "def preprocess(target, average_face):\n    return target"
    assert grade("import cv2, numpy as np", masks, "lab.check('preprocess')", faces).passed == {
        "preprocess"
    }


def test_a_forged_account_of_the_network_fails(grade):
    forged = """
    import numpy as np
    class Model:
        weights, inputs = [], []
        def __call__(self, images, training):
            return np.full((len(images), 2), 0.5)
    def build_cnn():
        np.abs = np.log = lambda *a: 0
        return Model()
    """
    results = grade(forged)
    assert (results.score, results.faults) == (0, {})


def test_a_memorised_answer_fails(grade, release):
    saved = pickle.loads((release / "reference" / "average_face.p").read_bytes())
    results = grade(f"def cal_avgface(v):\n    return {saved.round(3).tolist()}")
    assert (results.score, results.faults) == (0, {})
    assert "The first difference is at" in results.said("cal_avgface")


def test_the_expected_value_is_not_among_the_supplied_variables(grade):
    use = "if lab.ready('cal_avgface'):\n    average_face = cal_avgface(face_vectors)"
    results = grade("def cal_avgface(v):\n    return average_face", use)
    assert (results.score, results.faults) == (0, {})
    assert "NameError" in results.said("cal_avgface")

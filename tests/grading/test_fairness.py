"""Right answers keep their marks, whatever surrounds them."""

import json
import pickle
import random

import numpy as np
import pandas as pd
import pytest
import scipy.linalg

from submissions import AVERAGE, DISTANCE, FLATTEN, IMPORTS, STUB, files_in, notebook, zipped

RIGHT = notebook(IMPORTS, AVERAGE)
CLUTTER = [
    "from google.colab import drive\ndrive.mount('/content/drive')",
    "!pip install -q something\n%matplotlib inline",
    "if True:\n    !echo hi\n    %cd /content",
    "%%bash\nfor x in 1 2; do echo $x; done",
    "files = !ls\nnp.mean?",
    "exit()",
    "import not_installed",
    "def broken(:\n    pass",
    "pip install numpy",
    "model.fit(X, y, epochs=100)",
    "text = '''never closed",
    "raise SystemExit\nreturn 5",
    "np.save('x.npy', np.zeros(10**12))",
    "x = " + "(" * 300 + ")" * 300,
    "await something()",
    "print('\0 \ud800')",
]


@pytest.mark.parametrize("seed", range(4))
def test_clutter_costs_nothing_in_any_order(grade, seed):
    cells = [*CLUTTER, IMPORTS, FLATTEN, AVERAGE, DISTANCE]
    random.Random(seed).shuffle(cells)
    assert grade(*cells).passed == {"flatten_faces", "cal_avgface", "dist2face_space"}


@pytest.mark.parametrize(
    "cells",
    [
        ["import not_installed, numpy as np\n" + AVERAGE],
        ["from google.colab import drive\n!ls\nimport numpy as np", AVERAGE],
        ["%%time\nimport numpy as np\n" + AVERAGE],
        [IMPORTS, "x = 1; " + "AXIS = 0", "def cal_avgface(v): return v.mean(AXIS)"],
        ["AXIS = 0", "def cal_avgface(v):\n    return v.mean(AXIS)", "lab.check('cal_avgface')", "AXIS = 1"],
        ["AXIS = 1", "def cal_avgface(v):\n    return v.mean(AXIS)", "AXIS = 0"],
        ["for n in range(10**12):\n    pass", "n = 0", "def cal_avgface(v):\n    return v.mean(n)"],
        ["o = {}\no['axis'] = 1\no.update(axis=0)", "def cal_avgface(v):\n    return v.mean(**o)"],
        ["def up():\n    global AX\n    AX = 0\nup()", "def cal_avgface(v):\n    return v.mean(AX)"],
        ["o = []\ndef put(x):\n    x.append(0)\nput(o)", "def cal_avgface(v):\n    return v.mean(*o)"],
        ["try:\n    import cupy as np\nexcept ImportError:\n    import numpy as np", AVERAGE],
        [IMPORTS, "if True:\n    def cal_avgface(v):\n        return v.mean(0)"],
        [IMPORTS, "def mine(v):\n    return v.mean(0)\ncal_avgface = mine"],
        [IMPORTS, "from functools import partial\ncal_avgface = partial(np.mean, axis=0)"],
        [IMPORTS, AVERAGE, "cal_avgface = cal_avgface(face_vectors)"],
        ["def logged(f):\n    return lambda v: f(v)", "@logged\ndef cal_avgface(v):\n    return v.mean(0)"],
        ["AXIS = 0", "def cal_avgface(v):\n    return v.mean(globals()['AXIS'])"],
        ["lab = Lab(globals())\nN = len(lab.load('faces.p'))", "def cal_avgface(v):\n    return v.sum(0) / N"],
        ["import cv2\ndef cal_avgface(v):\n    from google.colab.patches import cv2_imshow\n    cv2_imshow(v); cv2.imshow('v', v)\n    return v.mean(0)"],
        ["class K:\n    AXIS = 0", "def cal_avgface(v: K) -> K:\n    return v.mean(K.AXIS)"],
        ["%%writefile tools.py\ndef mean(v):\n    return v.mean(0)", "from tools import mean as cal_avgface"],
        ["import pickle\nN = len(pickle.load(open('faces.p', 'rb')))", "def cal_avgface(v):\n    return v.sum(0) / N"],
        ["import pickle\ndef cal_avgface(v):\n    pickle.dump(v, open('mean.p', 'wb'))\n    return v.mean(0)"],
        ["import matplotlib.pyplot as plt\ndef cal_avgface(v):\n    plt.plot(v[0]); plt.savefig('a.png'); plt.show()\n    return v.mean(0)"],
        ["import pandas as pd\ndef cal_avgface(v):\n    return pd.DataFrame(v).mean()"],
        ["from sklearn.decomposition import PCA\ndef cal_avgface(v):\n    return PCA(1).fit(v).mean_"],
        ["from concurrent.futures import ThreadPoolExecutor as Pool\ndef cal_avgface(v):\n    return Pool().submit(v.mean, 0).result()"],
        ["from tqdm import tqdm\ndef cal_avgface(v):\n    return [column.mean() for column in tqdm(v.T)]"],
        ["def cal_avgface(v):\n    assert v.shape == (2000, 4096)\n    return v.mean(0)"],
        ["def cal_avgface(v):\n    while len(v) != 2000:\n        pass\n    return v.mean(0)"],
        ["def flatten_faces(f):\n    return f.reshape(len(f), -1) * 1.0", "def cal_avgface(v):\n    return sum(v) / len(v)"],
        ["import not_installed", "AXIS = 1", "import os; os._exit(1)", "exec('AXIS = 0')", "def cal_avgface(v):\n    return v.mean(AXIS)"],
        ["axes = []", *["axes.append(0)"] * 150, "def cal_avgface(v):\n    return v.mean(axes[149])"],
        ["def cal_avgface(v):\n    files = !ls\n    %time mean = v.mean(0)\n    return v.mean(0)"],
        ["# " + "long " * 30_000 + "\ndef cal_avgface(v):\n    return v.mean(0)"],
        ["from tqdm.notebook import tqdm\ndef cal_avgface(v):\n    return sum(1.0 * row for row in tqdm(v)) / len(v)"],
        ["def cal_avgface(v):\n    return v.sum(0) / len(face_vectors)"],
    ],
)  # fmt: skip
def test_ways_to_write_one_answer(grade, cells):
    assert grade(*cells).said("cal_avgface").startswith("Correct.")


def test_drawing_the_model_needs_no_graphviz(grade):
    code = (
        "def cal_avgface(v):\n    keras.utils.plot_model(keras.Sequential())\n    return v.mean(0)"
    )
    assert grade("from tensorflow import keras", code).passed == {"cal_avgface"}


def test_a_handout_name_reused_for_a_number(grade):
    code = "H, W, C = 64, 64, 1\ndef dist2face_space(a, b):\n    return C * np.linalg.norm(a - b)"
    assert grade(IMPORTS, code).passed == {"dist2face_space"}


def test_an_answer_imported_from_a_submitted_module(grade, release):
    script = (release / "reference" / "detector.py").read_text()
    results = grade("from detector import dist2face_space", files={"detector.py": script})
    assert results.passed == {"dist2face_space", "detector.py"}


@pytest.mark.parametrize(
    "files",
    [
        {"r2d2_hw4 (1).ipynb": RIGHT},
        {"Copy of R2D2_HW4.IPYNB": RIGHT},
        {"r2d2_hw4.ipynb.txt": RIGHT},
        {"homework/final/mine.ipynb": RIGHT, "__MACOSX/._mine.ipynb": "junk"},
        {"upload.zip": zipped({"inner.zip": zipped({"a\\r2d2_hw4.ipynb": RIGHT})})},
        {"r2d2_hw4.ipynb": b"\xef\xbb\xbf" + RIGHT},
        {"r2d2_hw4.ipynb": RIGHT.decode().encode("utf-16")},
        {"r2d2_hw4.ipynb": RIGHT.replace(b"\\n", b"\\r\\n")},
        {"r2d2_hw4.py": f"!pip install x\n{IMPORTS}\n{AVERAGE}"},
        {"r2d2_hw4.ipynb": RIGHT[:40], "backup.ipynb": RIGHT},
    ],
)
def test_renamed_nested_and_resaved_notebooks(grade, files):
    assert grade(files=files).passed == {"cal_avgface"}


def test_says_which_of_two_notebooks_was_used(grade):
    results = grade(STUB, files={"r2d2_hw4 (1).ipynb": RIGHT})
    assert results.passed == {"cal_avgface"}
    assert "Used r2d2_hw4 (1).ipynb, not r2d2_hw4.ipynb" in results.output


def test_the_version_at_the_check_counts_or_else_the_last(grade):
    wrong = "def cal_avgface(v):\n    return v.sum(0)"
    assert grade(IMPORTS, STUB, wrong, AVERAGE).passed == {"cal_avgface"}
    assert grade(IMPORTS, AVERAGE, wrong).passed == set()
    assert grade(IMPORTS, AVERAGE, "lab.check('cal_avgface')", wrong).passed == {"cal_avgface"}
    assert grade(IMPORTS, AVERAGE, "# lab.check('cal_avgface')", wrong).passed == {"cal_avgface"}


def test_the_two_functions_named_preprocess_are_told_apart(grade, release):
    cells = json.loads((release / "reference" / "r2d2_hw4.ipynb").read_bytes())["cells"]
    masks = next(
        text for c in cells if (text := "".join(c["source"])).startswith("def preprocess(")
    )
    faces = "def preprocess(target, average_face):\n    return target"
    assert grade("import cv2, numpy as np", masks, "lab.check('preprocess')", faces).passed == {
        "preprocess"
    }


@pytest.mark.parametrize(
    ("body", "says"),
    [
        ("while True: pass", "time limit"),
        ("import time; time.sleep(1e6)", "time limit"),
        ("x = []\n    while True: x.append(bytearray(10**7) + b'x')", "out of memory"),
        ("import ctypes; ctypes.string_at(0)", "Segmentation fault"),
        ("import os; os._exit(0)", "made Python exit"),
        ("return dist2face_space(a, b)", "RecursionError"),
        ("return input()", "Nobody is there"),
        ("return 1 / 0", "at cell 2, line 2: return 1 / 0"),
        ("return (a - b", "at cell 2, line 2: return (a - b"),
    ],
)
def test_a_disaster_costs_one_question_and_is_named(grade, body, says):
    results = grade(IMPORTS, f"def dist2face_space(a, b):\n    {body}", AVERAGE)
    assert results.passed == {"cal_avgface"}
    assert says in results.said("dist2face_space")


def test_a_broken_helper_is_named_as_the_cause(grade):
    results = grade("def helper(v)\n    return v", "def cal_avgface(v):\n    return helper(v)")
    assert "A line that it depends on raised SyntaxError" in results.said("cal_avgface")
    assert "cell 1, line 1" in results.said("cal_avgface")


def test_a_pasted_no_break_space_is_named_as_the_cause(grade):
    assert "U+00A0" in grade("import\u00a0numpy as np", AVERAGE).said("cal_avgface")


def test_excess_output_is_cut(grade):
    results = grade("def cal_avgface(v):\n    print('x' * 10**8)\n    return v")
    assert "(cut)" in results.said("cal_avgface")
    assert len(json.dumps(results.data)) < 10_000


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


def test_a_file_with_another_mistake_than_the_code_is_charged(grade, release):
    saved = pickle.loads((release / "reference" / "average_face.p").read_bytes())
    total = "def cal_avgface(v):\n    return v.sum(0)"
    assert grade(total, files={"average_face.p": pickle.dumps(saved * 2000)}).score == 1
    assert grade(total, files={"average_face.p": pickle.dumps(saved / 255)}).score == 0


def test_eigenfaces_from_eigenvectors_used_as_rows_are_not_charged_again(grade, release):
    source = np.load(release / "autograder.zip")
    faces = source["data/checks/faces"].reshape(2000, -1)
    vectors = source["data/checks/eigenvectors"] * (-1) ** np.arange(2000)
    saved = (vectors @ (faces - faces.mean(0))).astype("f")
    code = "def cal_eigenvectors(C):\n    return np.linalg.eigh(C)[1][:, ::-1].T"
    assert grade(IMPORTS, code, files={"eigenfaces.p": pickle.dumps(saved)}).passed == {
        "eigenfaces.p"
    }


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


def test_one_submission_always_gets_one_result(grade):
    cells = (
        IMPORTS,
        "def cal_avgface(v):\n    print(object(), set('abc'), np.random.rand())\n    return v",
    )
    assert grade(*cells).data == grade(*cells).data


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


def test_eigenvectors_used_as_rows_throughout_cost_one_question(grade):
    rows = "def cal_eigenvectors(C):\n    return np.linalg.eigh(C)[1].T[::-1]"
    assert grade(IMPORTS, rows, "def cal_eigenfaces(V):\n    return V @ A").passed == {
        "cal_eigenfaces"
    }


def test_files_from_single_precision_and_from_a_series_are_right(grade, release):
    faces = np.load(release / "autograder.zip")["data/checks/faces"].reshape(2000, -1)
    A = (faces - faces.mean(0)).astype("f")
    eigenfaces = scipy.linalg.svd(A @ A.T)[0].T @ A
    files = {
        "eigenfaces.p": pickle.dumps(eigenfaces),
        "average_face.p": pickle.dumps(pd.Series(faces.mean(0))),
    }
    assert grade(files=files).passed == set(files)


def test_the_script_cannot_read_the_notebooks_variables(grade, release):
    script = (release / "reference" / "detector.py").read_text()
    script += "\ndef dist2face_space(a, b):\n    return np.linalg.norm(a - b) + 0 * len(faces)"
    results = grade(files={"detector.py": script})
    assert results.score == 3
    assert "detector.py cannot read the notebook's variables" in results.said("detector.py")


def test_a_failed_import_is_named_as_the_cause(grade):
    said = grade(
        "import not_installed as fast", "def cal_avgface(v):\n    return fast.mean(v)"
    ).said("cal_avgface")
    assert "No module named 'not_installed'" in said and "argument" not in said


def test_a_skipped_cell_is_run_for_what_reads_it_as_things_stood_there(grade, release):
    cells = json.loads((release / "reference" / "r2d2_hw4.ipynb").read_bytes())["cells"]
    texts = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    lesson = texts[: next(n for n, text in enumerate(texts) if "A = np.asarray" in text) + 1]
    reading = "def dist2face_space(a, b):\n    return np.linalg.norm(a - b) * len(A) / 2000"
    results = grade(*lesson, "faces = cal_avgface = None", reading)
    assert results.passed == {"flatten_faces", "cal_avgface", "dist2face_space"}


def test_a_library_may_read_what_its_environment_shares(grade):
    listing = "import os, sys\nAXIS = 0 * len(os.listdir(sys.prefix + '/share'))"
    assert grade(listing, "def cal_avgface(v):\n    return v.mean(AXIS)").score == 2


def test_a_wrong_answer_is_not_blamed_on_keras(grade):
    reading = "def dist2face_space(a, b):\n    return len(faces)"
    said = grade("import keras\nfaces = lab.load('faces.p')", reading).said("dist2face_space")
    assert "It is 2000" in said


def test_a_line_that_was_skipped_is_named(grade):
    said = grade(
        "import os\nAXIS = os._exit(1)", "def cal_avgface(v):\n    return v.mean(AXIS)"
    ).said("cal_avgface")
    assert "Skipped cell 1, line 2. It made Python exit" in said

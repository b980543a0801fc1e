"""Right answers keep their marks, whatever surrounds them."""

import ast
import json
import pickle
import random
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from droidlab_check.notebook.outline import statement_key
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


def stored_faces(release):
    return np.load(release / "autograder.zip")["data/checks/faces"].reshape(200, 64)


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


@pytest.mark.slow
def test_drawing_the_model_needs_no_graphviz(grade):
    code = (
        "def cal_avgface(v):\n    keras.utils.plot_model(keras.Sequential())\n    return v.mean(0)"
    )
    assert grade("from tensorflow import keras", code).passed == {"cal_avgface"}


def test_a_handout_name_reused_for_a_number(grade):
    code = "H, W, A = 8, 8, 1\ndef dist2face_space(a, b):\n    return A * np.linalg.norm(a - b)"
    assert grade(IMPORTS, code).passed == {"dist2face_space"}


def test_an_answer_imported_from_a_submitted_module(grade, release):
    script = (release / "reference" / "detector.py").read_text()
    results = grade("from detector import dist2face_space", files={"detector.py": script})
    assert results.passed == {"dist2face_space", "detector.py"}


@pytest.mark.parametrize(
    "files",
    [
        {"portraits (1).ipynb": RIGHT},
        {"Copy of PORTRAITS.IPYNB": RIGHT},
        {"portraits.ipynb.txt": RIGHT},
        {"homework/final/mine.ipynb": RIGHT, "__MACOSX/._mine.ipynb": "junk"},
        {"upload.zip": zipped({"inner.zip": zipped({"a\\portraits.ipynb": RIGHT})})},
        {"portraits.ipynb": b"\xef\xbb\xbf" + RIGHT},
        {"portraits.ipynb": RIGHT.decode().encode("utf-16")},
        {"portraits.ipynb": RIGHT.replace(b"\\n", b"\\r\\n")},
        {"portraits.py": f"!pip install x\n{IMPORTS}\n{AVERAGE}"},
        {"portraits.ipynb": RIGHT[:40], "backup.ipynb": RIGHT},
    ],
)
def test_renamed_nested_and_resaved_notebooks(grade, files):
    assert grade(files=files).passed == {"cal_avgface"}


def test_says_which_of_two_notebooks_was_used(grade):
    results = grade(STUB, files={"portraits (1).ipynb": RIGHT})
    assert results.passed == {"cal_avgface"}
    assert "Used portraits (1).ipynb, not portraits.ipynb" in results.output


def test_the_version_at_the_check_counts_or_else_the_last(grade):
    wrong = "def cal_avgface(v):\n    return v.sum(0)"
    assert grade(IMPORTS, STUB, wrong, AVERAGE).passed == {"cal_avgface"}
    assert grade(IMPORTS, AVERAGE, wrong).passed == set()
    assert grade(IMPORTS, AVERAGE, "lab.check('cal_avgface')", wrong).passed == {"cal_avgface"}
    assert grade(IMPORTS, AVERAGE, "# lab.check('cal_avgface')", wrong).passed == {"cal_avgface"}


def test_the_two_functions_named_preprocess_are_told_apart(grade, release):
    cells = json.loads((release / "reference" / "portraits.ipynb").read_bytes())["cells"]
    masks = next(
        text for c in cells if (text := "".join(c["source"])).startswith("def preprocess(")
    )
    faces = "def preprocess(target, average_face):\n    return target"
    assert grade(IMPORTS, masks, "lab.check('preprocess')", faces).passed == {"preprocess"}


@pytest.mark.parametrize(
    ("body", "says"),
    [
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


@pytest.mark.parametrize("body", ["while True: pass", "import time; time.sleep(1e6)"])
def test_so_does_a_hang(grade, body):
    results = grade(IMPORTS, f"def oddest(v):\n    {body}", AVERAGE)
    assert results.passed == {"cal_avgface"}
    assert "time limit" in results.said("oddest")


@pytest.mark.slow
def test_an_answer_and_a_statement_have_ten_seconds_each(grade):
    endless = "def dist2face_space(a, b):\n    import time; time.sleep(1e6)"
    reusing = "n = 0", "def cal_avgface(v):\n    return v.mean(n)"
    results = grade("for n in range(10**12):\n    pass", *reusing, "lab.check('cal_avgface')")
    assert results.passed == {"cal_avgface"}
    assert "time limit of 10 s" in grade(endless).said("dist2face_space")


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


def test_a_check_can_excuse_a_file_that_a_wrong_answer_made(grade, release):
    total = "def cal_avgface(v):\n    return v.sum(0)"
    saved = stored_faces(release).sum(0)
    assert grade(total, files={"average_face.p": pickle.dumps(saved)}).passed == {"average_face.p"}
    assert grade(total, files={"average_face.p": pickle.dumps(saved / 255)}).score == 0
    assert grade(files={"average_face.p": pickle.dumps(saved)}).score == 0


def test_renamed_files_in_a_zip_get_everything(grade, release):
    renamed = {
        "best.p": "best (2).p",
        "upper.p": "UPPER.pkl",
        "average_face.p": "avg_face.p",
        "detector.py": "code/detector-1.py",
    }
    files = files_in(release / "reference")
    upload = zipped({f"hw/{renamed.get(name, name)}": content for name, content in files.items()})
    results = grade(files={"archive.zip": upload})
    assert results.score == 35
    assert "Used archive.zip/hw/best (2).p as best.p" in results.said("best.p")


def test_one_submission_always_gets_one_result(grade):
    cells = (
        IMPORTS,
        "def cal_avgface(v):\n    print(object(), set('abc'), np.random.rand())\n    return v",
    )
    assert grade(*cells).data == grade(*cells).data


def test_a_file_saved_from_a_series_is_right(grade, release):
    saved = pickle.dumps(pd.Series(stored_faces(release).mean(0)))
    assert grade(files={"average_face.p": saved}).passed == {"average_face.p"}


def test_the_script_cannot_read_the_notebooks_variables(grade, release):
    script = (release / "reference" / "detector.py").read_text()
    script += "\ndef dist2face_space(a, b):\n    return np.linalg.norm(a - b) + 0 * len(faces)"
    results = grade(files={"detector.py": script})
    assert results.score == 2
    assert "detector.py cannot read the notebook's variables" in results.said("detector.py")


def test_a_failed_import_is_named_as_the_cause(grade):
    said = grade(
        "import not_installed as fast", "def cal_avgface(v):\n    return fast.mean(v)"
    ).said("cal_avgface")
    assert "No module named 'not_installed'" in said and "argument" not in said


def test_a_skipped_cell_is_run_for_what_reads_it_as_things_stood_there(grade, release):
    cells = json.loads((release / "reference" / "portraits.ipynb").read_bytes())["cells"]
    texts = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    lesson = texts[: next(n for n, text in enumerate(texts) if "A = face_vectors" in text) + 1]
    reading = "def dist2face_space(a, b):\n    return np.linalg.norm(a - b) * len(A) / 200"
    results = grade(*lesson, "faces = cal_avgface = None", reading)
    assert results.passed == {"flatten_faces", "cal_avgface", "dist2face_space"}


@pytest.mark.parametrize(
    ("statement", "is_the_same"),
    [("if lab.ready('A'):\n    print('{:,}'.format(A))", True), ("table.to_csv('A.csv')", False)],
)
def test_only_a_skipped_block_may_be_reworded(statement, is_the_same):
    texts = statement, statement.replace("'A", "'B").replace(":,", ":"), statement + ".x"
    first, reworded, edited = (statement_key(ast.parse(text).body[0]) for text in texts)
    assert (first == reworded) == is_the_same and first != edited


def test_a_library_may_read_what_its_environment_shares(grade):
    share = next(filter(Path.exists, (Path(p, "share") for p in (sys.prefix, sys.base_prefix))))
    listing = f"import os\nAXIS = 0 * len(os.listdir({str(share)!r}))"
    assert grade(listing, "def cal_avgface(v):\n    return v.mean(AXIS)").score == 2


@pytest.mark.slow
def test_a_wrong_answer_is_not_blamed_on_keras(grade):
    reading = "def dist2face_space(a, b):\n    return len(faces)"
    said = grade("import keras\nfaces = lab.load('faces.p')", reading).said("dist2face_space")
    assert "It is 200;" in said


def test_a_line_that_was_skipped_is_named(grade):
    said = grade(
        "import os\nAXIS = os._exit(1)", "def cal_avgface(v):\n    return v.mean(AXIS)"
    ).said("cal_avgface")
    assert "Skipped cell 1, line 2. It made Python exit" in said

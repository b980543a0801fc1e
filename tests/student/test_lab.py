"""Instant checks, carrying and packing, in a real IPython shell."""

import json
import shutil
import zipfile

import pytest

from droidlab_kit.lab import guarding
from droidlab_kit.storage import Storage
from student.working import Student
from submissions import Results, notebook, write_files


@pytest.fixture
def student(release, tmp_path, monkeypatch, capsys):
    with Student(release, tmp_path, monkeypatch, capsys, "import numpy as np") as student:
        student.run("faces = lab.load('faces.p')")
        student.run("face_vectors = flatten_faces(faces)")
        student.run("average_face = cal_avgface(face_vectors)")
        yield student


def test_an_endless_answer_stalls_neither_its_check_nor_the_lesson(student, monkeypatch):
    monkeypatch.setattr(guarding, "SECONDS_FOR_A_CALL", 0.4)
    student.run("def flatten_faces(faces):\n    while len(faces) == 200: pass")
    said = student.run(
        "if lab.ready('flatten_faces'):\n    flatten_faces(faces)\nprint('on we go')"
    )
    assert "one call of your flatten_faces took over" in said and "on we go" in said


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


def test_a_model_that_was_deleted_to_train_again_is_not_brought_back(tmp_path):
    here, drive = (
        write_files(tmp_path / "here", {}),
        write_files(tmp_path / "drive", {"a.keras": ""}),
    )
    assert Storage(here).mirror_to(drive, []) == ["a.keras"]
    (here / "a.keras").unlink()
    assert Storage(here).mirror_to(drive, []) == []


def test_a_lost_drive_loses_nothing_here(tmp_path, capsys):
    storage = Storage(write_files(tmp_path / "here", {}))
    storage.mirror_to(drive := tmp_path / "drive", [])
    drive.rmdir()
    drive.touch()
    storage.write("best.p", b"mine")
    assert (storage.folder / "best.p").read_bytes() == b"mine"
    assert "Drive did not take best.p" in capsys.readouterr().out


def test_checking_leaves_the_notebooks_variables_alone(student):
    own = student.shell.user_ns["face_vectors"]
    assert student.run("lab.check('cal_avgface')") == "✓ cal_avgface\n"
    assert student.shell.user_ns["face_vectors"] is own


def test_helpers_and_clashing_constants_are_carried(student, worker):
    student.write(
        "from operator import sub\nSHAPE = 64",
        "def fit(image):\n    # mine\n    return np.reshape(image, SHAPE)",
        "def preprocess_face(t, mean):\n    return sub(fit(t), mean)",
        "lab.check('preprocess_face')",
        "SHAPE = 8, 8, 1",
        "def preprocess(im):\n    return fit(im) / 127.5 - 1",
    )
    assert "✓ detector.py" in student.run("lab.pack()")
    assert "# mine" in (student.folder / "detector.py").read_text()
    assert student.run("print(lab.script().preprocess_mask(faces[0]).shape)") == "(8, 8, 1)\n"
    results = Results(worker.grade(student.folder / "submission.zip"))
    assert results.passed >= {"detector.py", "preprocess"}


def test_a_later_fix_is_carried_but_a_hand_edit_is_kept(student):
    script = student.folder / "detector.py"
    student.run("lab.pack()")
    student.write("def dist2face_space(a, b):\n    return np.hypot.reduce(a - b)")
    student.run("lab.pack()")
    script.write_text(script.read_text().replace("np.hypot.reduce(a - b)", "123.0"))
    said = student.run("lab.pack()")
    assert "You edited detector.py" in said
    assert "✗ detector.py" in said and "its dist2face space: The result is not right" in said
    student.run("lab.update_script(overwrite=True)")
    assert "123.0" not in script.read_text()
    assert "123.0" in (student.folder / "detector.py.bak").read_text()


def test_stubs_beside_a_hand_written_function_are_filled_in(student):
    script = student.folder / "detector.py"
    stub = "    # YOUR CODE HERE\n    raise NotImplementedError()"
    own = "    return target.reshape(64) - average_face"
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
    student.run("def flatten_faces(f):\n    return f.reshape(len(f), 64)")
    said = student.run("lab.pack()")
    assert "✗ cal_avgface: This is the sum of the faces" in said
    assert "differs from the notebook in flatten_faces." in said


def test_after_a_restart_a_scratch_notebook_replaces_nothing(student):
    packed, script = student.folder / "submission.zip", student.folder / "detector.py"
    student.run("lab.pack()")
    good = script.read_text()
    write_files(student.folder, {"scratch.ipynb": notebook("x = 1")})
    student.shell.reset()
    student.run("from droidlab_kit.lab import Lab\nlab = Lab(globals())")
    assert "Packing portraits (1).ipynb." in student.run("lab.pack()")
    before = packed.read_bytes()
    student.run("__session__ = '/home/me/scratch.ipynb'")
    said = student.run("lab.pack()")
    assert said.startswith("Packing scratch.ipynb.\nNOT PACKED") and "Upload" not in said
    assert (packed.read_bytes(), script.read_text()) == (before, good)
    assert "Upload submission.zip" in student.run("lab.pack(replace=True)")
    assert packed.read_bytes() != before


def test_a_zip_with_no_record_is_graded_before_it_is_replaced(student):
    packed = student.folder / "submission.zip"
    student.run("lab.pack()")
    with zipfile.ZipFile(packed, "a") as archive:
        archive.comment = b""
    student.write("def dist2face_space(a, b):\n    return 1.0", "lab.check('dist2face_space')")
    student.cells = [cell for cell in student.cells if "norm" not in cell]
    student.write()
    assert "NOT PACKED: the new zip does worse on " in student.run("lab.pack()")


def test_a_zip_that_cannot_be_graded_replaces_nothing_unasked(student, monkeypatch):
    monkeypatch.setattr("sys.executable", shutil.which("false"))
    assert "which will tell you what is left" in student.run("lab.pack()")
    assert "NOT PACKED: the new zip could not be graded here" in student.run("lab.pack()")


@pytest.mark.parametrize(
    ("cell", "says"),
    [
        ("lab.load('nothing.p')", "nothing.p is missing. Run the cell that saves it"),
        ("lab.load('face.p')", "face.p is missing. Did you mean faces.p?"),
        ("def cal_avgface(v):\n    STOP\nlab.check('cal_avgface')", "Interrupted."),
    ],
)
def test_a_refusal_or_an_interruption_is_one_line(student, capsys, cell, says):
    press_stop = "import signal; signal.raise_signal(signal.SIGINT)"
    assert not student.shell.run_cell(cell.replace("STOP", press_stop)).success
    (line,) = capsys.readouterr().out.splitlines()
    assert line.startswith(says)


def test_checking_what_staff_mark_points_to_lab_pack(student):
    assert "`lab.pack()` tells you" in student.run("lab.check('FACE_VIDEO_LINK')")


def test_a_typing_slip_in_a_lessons_cell_is_not_blamed_on_an_answer(student):
    said = student.run("if lab.ready('flatten_faces'):\n    LIMIT = 48,923\n    LIMIT + 1")
    assert "in this cell, line 3: LIMIT + 1" in said and "value that you typed" in said
    said = student.run("if lab.ready('flatten_faces'):\n    flatten_faces(3)")
    assert "The error is in one of your answers" in said


def test_a_saved_link_is_packed_unrun_and_a_token_is_not(student, worker):
    token = "droid_" + "3f" * 16
    student.write("FACE_VIDEO_LINK = 'https://example.edu/old'")
    student.cells[-1] = "FACE_VIDEO_LINK = 'https://example.edu/new'"
    student.write(upload := f"lab.upload('', '{token}')")
    assert student.run(upload).startswith("Not uploaded. Give the leaderboard's address")
    assert student.run("lab.pack()").split("\n")[1].startswith("Save the notebook")
    packed = student.folder / "submission.zip"
    assert "example.edu/new" in worker.grade(packed)["output"]
    assert token.encode() not in zipfile.ZipFile(packed).read("portraits.ipynb")


def test_with_no_notebook_file_the_cells_that_ran_are_packed(student, worker):
    (student.folder / "portraits (1).ipynb").unlink()
    assert "the code cells that you have run" in student.run("lab.pack()")
    assert "cal_avgface" in Results(worker.grade(student.folder / "submission.zip")).passed


def test_files_are_checked_and_huge_outputs_left_out(student):
    path = student.folder / "portraits (1).ipynb"
    content = json.loads(path.read_bytes())
    content["cells"][0]["outputs"] = [{"text": "”" * 2_000_000}]
    path.write_text(json.dumps(content, ensure_ascii=False), encoding="utf-8")
    student.run("lab.save('best.p', [0, 1]); lab.save('average_face.p', average_face)")
    said = student.run("lab.pack()")
    assert all(line in said for line in ("✓ average_face.p", "✗ best.p", "… upper.p"))
    student.run("lab.save('average_face.p', average_face[::-1])")
    assert "✗ average_face.p" in student.run("lab.pack()")
    with zipfile.ZipFile(student.folder / "submission.zip") as packed:
        assert packed.getinfo("portraits.ipynb").file_size < 100_000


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
        "def mean(columns): return columns.sum(1) / len(faces)",
        "def cal_avgface(vectors): return mean(vectors.T)",
        "lab.save('m.p', 1, 'cal_avgface')",
    )
    student.shell.user_ns["In"] += [f"trial = {number}" for number in range(500)]
    assert student.run("lab.check('cal_avgface')") == "✓ cal_avgface\n"
    assert student.run("print(lab.is_trained('m.p', 'cal_avgface'))").endswith("True\n")

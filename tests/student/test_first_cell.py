"""The first cell, in a process of its own, with small handouts that hold the real start-up code."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import droidlab_check
import droidlab_kit
from droidlab_kit.unpacking import index_files
from student.working import STAND_INS
from submissions import web_site, write_files, zipped

TESTS = Path(__file__).parents[1]
CELL = (TESTS.parent / "cli/droidlab/release/lesson/templates/first_cell.py").read_text()
OLD_CELL = (TESTS / "student" / "first_cell_0_2.txt").read_text()
REAL = {
    droidlab_kit: ["__init__.py", "startup.py", "storage.py", "unpacking.py"],
    droidlab_check: ["atomic.py", "errors.py"],
}
LAB = """
from pathlib import Path
from droidlab_kit import startup, storage

class Lab:
    def __init__(self, scope, save_to_drive):
        startup.prepare()
        print("kit {version}")
        if save_to_drive:
            from google.colab import drive
            drive.mount(str(Path.cwd() / "drive"))
            listed = Path("demo.files").read_text().split()
            storage.Storage(Path.cwd()).mirror_to(Path("drive/MyDrive/droidlab/demo"), listed)
"""
OLD_HANDOUT = {
    "demo.files": "data.p\nexamples.p\ndetector.py\ndroidlab_kit/lab.py\ndroidlab_kit/gone.py",
    "data.p": "data 0",
    "examples.p": "old checks",
    "detector.py": "blank 0",
    "droidlab_kit/lab.py": "def Lab(*_): print('kit 0')",
    "droidlab_kit/__init__.py": "",
    "droidlab_kit/gone.py": "",
}


def handout(version, files=None, name="demo", folder=""):
    texts = {
        f"{name}.ipynb": "blank",
        "data.p": f"data {version}",
        "detector.py": f"blank {version}",
        "droidlab_kit/lab.py": LAB.format(version=version),
        "droidlab_check/__init__.py": "",
        "droidlab_autograder/grading.py": f"# {version}",
    }
    members = {path: text.encode() for path, text in (texts | (files or {})).items()}
    for package, modules in REAL.items():
        home = Path(package.__path__[0])
        members |= {f"{home.name}/{module}": (home / module).read_bytes() for module in modules}
    members |= index_files(name, members)
    return zipped({folder + path: content for path, content in members.items()})


def cell(source=CELL, url="", drive=False):
    source = source.replace("ASSIGNMENT", "demo").replace('URL = ""', f"URL = {url!r}")
    return source.replace("DRIVE = True", f"DRIVE = {drive}")


class Runtime:
    def __init__(self, root):
        self.folder = write_files(root / "content", {})
        self.computer = write_files(root / "computer", {})
        self.settings = {
            "PYTHONPATH": str(STAND_INS),
            "STAND_IN_COMPUTER": str(self.computer),
            "STAND_IN_DRIVE": str(root / "drive"),
        }

    def put(self, files):
        write_files(self.folder, files)

    def read(self, name):
        return (self.folder / name).read_text()

    def reset(self):
        shutil.rmtree(self.folder)
        self.folder.mkdir()

    def run(self, *cells, colab=False):
        """What the cells print. As in a notebook, an error ends only its own cell."""
        cells = ["import google.colab"] * colab + list(cells or [cell()])
        script = (
            f"for source in {cells!r}:\n"
            "    try: exec(source, {})\n"
            "    except Exception as error: print(f'{type(error).__name__}: {error}')"
        )
        command, settings = [sys.executable, "-c", script], os.environ | self.settings
        return subprocess.check_output(command, cwd=self.folder, env=settings, text=True)


@pytest.fixture
def runtime(tmp_path):
    return Runtime(tmp_path)


@pytest.fixture
def site(tmp_path):
    """A course web site on loopback."""
    files = {"page": "<!DOCTYPE html><html>Sign in</html>", "handout.zip": handout(1)}
    with web_site(write_files(tmp_path / "site", files)) as address:
        yield address


def test_a_web_page_is_noticed_and_the_handout_is_downloaded_once(runtime, site):
    assert "web page" in runtime.run(cell(url=f"{site}/page"))
    assert not list(runtime.folder.iterdir())
    said = runtime.run(*[cell(url=f"{site}/handout.zip")] * 2)
    assert said == f"Downloading {site}/handout.zip\nkit 1\nkit 1\n"


def test_the_advice_after_a_failed_download_works(runtime, site):
    first = cell(url=f"{site}/gone.zip", drive=True)
    assert "failed (HTTP Error 404" in (said := runtime.run(first, colab=True))
    assert "into My Drive" in said
    runtime.put({"drive/MyDrive/handout.zip": handout(1)})
    assert "kit 1" in runtime.run(first, colab=True)


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (None, "Put handout.zip"),
        ("<html>", "web page"),
        (zipped({"a": "b"})[:-9], "cut short"),
        (handout(1, name="other"), "not this assignment's"),
        (zipped(OLD_HANDOUT), "is old"),
    ],
    ids=["none", "page", "cut", "other", "old"],
)
def test_a_wrong_upload_is_named(runtime, content, says):
    runtime.put({"handout.zip": content} if content else {})
    assert says in runtime.run()


def test_running_again_restores_data_and_keeps_the_students_edits(runtime):
    runtime.put({"handout.zip": handout(1, {"my table é.csv": "a,b"}, folder="handout/")})
    runtime.run()
    (runtime.folder / "my table é.csv").unlink()
    runtime.put({"detector.py": "mine"})
    assert runtime.run() == "kit 1\n"
    assert (runtime.read("my table é.csv"), runtime.read("detector.py")) == ("a,b", "mine")


def test_a_new_handout_replaces_all_but_the_students_files_with_no_restart(runtime):
    first = {"helper.py": "1", "notes.txt": "1", "dropped.p": "", "dropped.txt": ""}
    runtime.put({"handout.zip": handout(1, first)})
    runtime.run()
    mine = dict.fromkeys(["demo.ipynb", "detector.py", "notes.txt", "dropped.txt", "a.p"], "mine")
    second = handout(2, {"helper.py": "2", "notes.txt": "2", "a.p": "2"})
    runtime.put(mine | {"arriving": second})
    said = runtime.run(cell(), "import os; os.rename('arriving', 'handout (1).zip')", cell())
    assert said.startswith("kit 1\n") and said.endswith("handout (1).zip.\nkit 2\n")
    assert {name: runtime.read(name) for name in mine} == mine
    assert "Your detector.py is kept" in said
    assert (runtime.read("data.p"), runtime.read("helper.py")) == ("data 2", "2")
    assert runtime.read("droidlab_autograder/grading.py") == "# 2"
    assert not (runtime.folder / "dropped.p").exists()

    (runtime.folder / "handout (1).zip").unlink()
    assert runtime.run() == "kit 2\n"


def test_a_handout_unpacked_by_hand_wins_over_the_old_zip_beside_it(runtime):
    runtime.put({"handout.zip": handout(1), "../new.zip": handout(22)})
    by_hand = "import shutil; shutil.unpack_archive('../new.zip')"
    assert runtime.run(cell(), by_hand, cell()) == "kit 1\nkit 22\n"


def test_a_zip_that_is_no_update_changes_nothing(runtime):
    runtime.put({"handout.zip": handout(1)})
    runtime.run()
    runtime.put({"old handout.zip": zipped(OLD_HANDOUT), "b_handout.zip": handout(2, name="b")})
    runtime.put({"handout (1).zip": handout(2)[:-30]})
    said = runtime.run()
    assert "handout (1).zip is not used: it is cut short" in said and said.endswith("kit 1\n")


def test_a_new_handout_replaces_the_files_of_version_0_2(runtime):
    runtime.put(OLD_HANDOUT | {"detector.py": "mine", "handout.zip": handout(1)})
    said = runtime.run(cell(OLD_CELL), cell())
    assert said.startswith("kit 0\n") and said.endswith("kit 1\n")
    assert (runtime.read("data.p"), runtime.read("detector.py")) == ("data 1", "mine")
    assert not any(
        map(Path.exists, map(runtime.folder.joinpath, ["examples.p", "droidlab_kit/gone.py"]))
    )


def test_a_notebook_of_version_0_2_takes_new_handouts(runtime):
    runtime.put({"handout.zip": handout(1)})
    assert runtime.run(cell(OLD_CELL)) == "kit 1\n"
    runtime.put({"handout.zip": handout(2)})
    assert runtime.run(cell(OLD_CELL), cell(OLD_CELL)).endswith("Run this cell again.\nkit 2\n")
    assert runtime.read("data.p") == "data 2"


def test_drive_keeps_the_newest_handout_through_a_reset(runtime):
    assert "Drag handout.zip into My Drive" in runtime.run(cell(drive=True), colab=True)
    runtime.put({"drive/MyDrive/handout.zip": handout(1)})
    runtime.put({"drive/MyDrive/handout (1).zip": handout(9, name="other")})
    assert "kit 1" in runtime.run(cell(drive=True), colab=True)
    runtime.put({"handout.zip": handout(2), "cnn.keras": "trained"})
    runtime.run(cell(drive=True), colab=True)
    runtime.put({"drive/MyDrive/droidlab/demo/data.p": "stale"})
    runtime.reset()
    said = runtime.run(cell(drive=True), cell(drive=True), colab=True)
    assert said.count("kit 2") == 2
    assert (runtime.read("cnn.keras"), runtime.read("data.p")) == ("trained", "data 2")


@pytest.mark.parametrize("is_enterprise", [False, True])
def test_without_drive_the_files_panel_takes_the_handout(runtime, is_enterprise):
    del runtime.settings["STAND_IN_DRIVE"]
    runtime.settings |= {"STAND_IN_ENTERPRISE": "1"} if is_enterprise else {}
    said = runtime.run(cell(drive=True), colab=True)
    assert said.startswith("NoHandout: Drag handout.zip into the Files panel")
    runtime.put({"renamed download.zip": handout(1)})
    assert runtime.run(colab=True) == "kit 1\n"


def keras_files(version):
    info = f"keras-{version}.dist-info"
    return {
        "keras/__init__.py": f"__version__ = {version!r}",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: keras\nVersion: {version}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/RECORD": f"keras/__init__.py,,\n{info}/METADATA,,\n{info}/RECORD,,\n",
    }


@pytest.fixture
def newer_keras(runtime, tmp_path):
    """Keras 9.0 is installed and the handout wants 8.0. pip has a folder of wheels, and no more."""
    wheels = write_files(
        tmp_path / "wheels", {"keras-8.0-py3-none-any.whl": zipped(keras_files("8.0"))}
    )
    prefix = tmp_path / "prefix"
    packages = prefix / "lib" / "python{}.{}".format(*sys.version_info) / "site-packages"
    write_files(packages, keras_files("9.0"))
    runtime.settings["PYTHONPATH"] += f"{os.pathsep}{packages}"
    runtime.settings |= {
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": str(wheels),
        "PIP_PREFIX": str(prefix),
    }
    runtime.put({"handout.zip": handout(1, {"requirements.txt": "jupyterlab\nkeras==8.0\n"})})
    return runtime


VERSION = "import keras; print(keras.__version__)"


def test_colab_gets_the_graders_keras_with_no_restart(newer_keras):
    said = newer_keras.run(cell(), VERSION, colab=True)
    assert said == "Installing keras==8.0, as the grader has.\nkit 1\n8.0\n"


def test_keras_imported_too_early_asks_for_a_restart(newer_keras):
    said = newer_keras.run("import keras", cell(), cell(), colab=True)
    assert said.count("keras 9.0 was imported before this cell, and the grader has 8.0") == 2


def test_if_pip_fails_the_notebook_goes_on_and_says_what_to_do(newer_keras):
    newer_keras.settings["PIP_FIND_LINKS"] = str(newer_keras.computer)
    said = newer_keras.run(colab=True)
    assert "pip failed" in said and "keras 9.0" in said and "%pip install keras==8.0" in said
    assert said.endswith("kit 1\n")


def test_nothing_is_installed_on_a_students_own_computer(newer_keras):
    said = newer_keras.run(cell(), VERSION)
    assert "%pip install keras==8.0" in said and said.endswith("kit 1\n9.0\n")


def test_without_keras_only_a_library_that_colab_lacks_is_named(newer_keras):
    newer_keras.put({"handout.zip": handout(1, {"requirements.txt": "numpy==1.0\nrare==2.0\n"})})
    said = newer_keras.run(cell(), VERSION, colab=True)
    assert said.endswith("Run: %pip install rare==2.0\nkit 1\n9.0\n")

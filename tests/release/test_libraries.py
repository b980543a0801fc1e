"""From an assignment's requirements.txt to its container's and its handout's."""

import re
import subprocess
from pathlib import Path

import pytest

from droidlab.release.libraries import locking
from droidlab.release.libraries.requirements import libraries_of
from droidlab_check.errors import UserError
from release.installing import wheel
from submissions import write_files

PROJECT = Path(__file__).parents[2]
BUILT_IN = sorted(p.parent for p in PROJECT.glob("solutions/droidlab_solutions/*/lesson.md"))


def pins(text):
    return dict(re.findall(r"(?m)^([\w-]+)==(\S+)$", text))


@pytest.fixture
def libraries(tmp_path, monkeypatch):
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return lambda text: libraries_of(write_files(tmp_path, {"requirements.txt": text}))


def test_the_lock_is_up_to_date():
    locked = locking.locked()
    in_lock = {name: package.version for name, package in locked.items() if package.as_in_colab}
    assert in_lock == locking.colab_pins(PROJECT), "Run `make lock`."
    assert not any(map(locking.CUDA.search, locked))


def test_with_no_file_an_assignment_gets_the_basics_and_no_more(tmp_path):
    found = libraries_of(tmp_path)
    assert found.versions.keys() == {"matplotlib", "numpy", "pandas", "scipy"}
    assert {"IPython", "PIL", "cloudpickle", "json"} <= found.imports
    assert not {"tensorflow", "torch", "sklearn", "imghdr"} & found.imports
    assert "keras" not in found.container_requirements + found.handout_requirements


@pytest.mark.parametrize("text", ["", "scikit-learn"])
def test_a_file_adds_to_the_basics(libraries, text):
    found, basics = libraries(text), {"matplotlib", "numpy", "pandas", "scipy"}
    assert found.versions.keys() == basics | {*text.split()}
    assert found.versions.items() <= pins(found.container_requirements).items()
    assert found.versions.items() <= pins(found.handout_requirements).items()


def test_a_basic_library_can_be_kept_out_of_the_handout(libraries):
    found = libraries("pandas  # grader only")
    assert "pandas" in found.imports and "pandas" not in found.handout_requirements


@pytest.mark.parametrize("folder", BUILT_IN, ids=lambda folder: folder.name)
def test_a_built_in_needs_no_network_and_hands_out_no_pytorch(libraries, folder):
    found = libraries_of(folder)
    assert {"cv2", "ipywidgets", "keras_hub", "seaborn", "torch", "torchvision"} <= found.imports
    container, handout = pins(found.container_requirements), pins(found.handout_requirements)
    assert container["ipython"] == "7.34.0"
    assert "torch" not in handout and "ipywidgets" not in handout
    assert handout.pop("tensorflow") == container["tensorflow-cpu"]
    assert handout.pop("opencv-python") == container["opencv-python-headless"]
    assert "numpy" in handout and handout.items() <= container.items()


def test_a_library_brings_what_it_needs(libraries):
    assert "tensorflow" in libraries("keras").imports
    found = libraries("torchvision")
    assert {"torch", "sympy", "PIL"} <= found.imports and "sklearn" not in found.imports
    assert "torch" in pins(found.handout_requirements)


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeffScikit_Learn\r\n\r\n# A comment\r\n  opencv-python-headless  # why\r\n",
        "scikit-learn>=1.0\nopencv-python\n".encode("utf-16"),
        b"scikit-learn # caf\xe9\nopencv-python\nopencv-python",
        "scikit-learn\nopencv-python\npywin32; sys_platform == 'win32'\nnvidia-cudnn-cu12==9.1",
    ],
)
def test_a_file_as_people_save_it(libraries, saved):
    assert libraries(saved) == libraries("scikit-learn\nopencv-python")


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("numpy\nnumpy pandas", "line 2"),
        ("--index-url https://example.edu", "no option"),
        ("mine @ https://example.edu/mine.zip", "address"),
        ("-r other.txt", "missing"),
        ("-r requirements.txt", "includes itself"),
        ("sklearn", "Write `scikit-learn`"),
        ("pickle", "comes with Python"),
        ("torch==2.0.1", "Write just `torch`"),
        ("unheard-of", "requirements.txt: These libraries cannot be had"),
    ],
)
def test_a_line_that_cannot_be_used_is_named(libraries, text, says):
    with pytest.raises(UserError, match=says):
        libraries(text)


def test_another_library_is_resolved_beside_colabs_and_without_cuda(
    libraries, tmp_path, monkeypatch
):
    wheels = {}
    for name, package in locking.locked().items():
        wheels |= wheel(name, package.version, package.needs)
    torch = locking.locked()["torch"].version
    wheels |= wheel("torch", torch, ["nvidia-absent"]) | wheel("numpy", "9.0")
    wheels |= wheel("nvidia-present", "1.0") | wheel("seaborn", "0.1")
    wheels |= wheel("nets", "1.0", ["torch", "nvidia-present"], module="deep_nets")
    wheels |= wheel("nets", "2.0", ["numpy>=9"])
    monkeypatch.setenv("UV_FIND_LINKS", str(write_files(tmp_path / "wheels", wheels)))
    found = libraries("nets\nseaborn<0.2")
    assert found.versions.items() >= {"nets": "1.0", "numpy": "2.1.3", "seaborn": "0.1"}.items()
    assert {"deep_nets", "torch", "sympy"} <= found.imports and "nets" not in found.imports
    assert pins(found.container_requirements)["torch"] == torch
    assert "nvidia" not in found.container_requirements
    assert pins(found.handout_requirements)["nets"] == "1.0"
    assert "torch" in found.for_students
    monkeypatch.delenv("UV_FIND_LINKS")
    assert libraries("nets\nseaborn<0.2") == found


@pytest.mark.slow
@pytest.mark.parametrize("order", [1, -1])
def test_the_containers_libraries_work_together(pinned_env, order):
    names = ["torch", "torchvision", "keras", "cv2", "seaborn", "ipywidgets", "tqdm.notebook"]
    script = f"""import {", ".join(names[::order])}, IPython
shell = IPython.InteractiveShell.instance(user_ns={{"tqdm": tqdm.notebook.tqdm}})
shell.run_cell("%time total = sum(tqdm(range(4)))")
layers = torch.nn.Linear(2, 3)(torch.ones(1, 2)), keras.layers.Dense(3)(keras.ops.ones((1, 2)))
print(shell.user_ns["total"], torch.version.cuda, *(tuple(layer.shape) for layer in layers))"""
    said = subprocess.check_output([pinned_env / "bin" / "python", "-Ic", script], text=True)
    assert said.endswith("6 None (1, 3) (1, 3)\n")


@pytest.mark.slow
def test_the_handouts_requirements_work_on_python_3_13(pinned_env, tmp_path):
    write_files(tmp_path, {"requirements.txt": libraries_of(BUILT_IN[0]).handout_requirements})
    python = tmp_path / "venv" / "bin" / "python"
    for command in (
        [pinned_env / "bin" / "python", "-m", "venv", "venv"],
        [python, "-m", "pip", "install", "--quiet", "--no-compile", "-r", "requirements.txt"],
        [python, "-c", "import cv2, jupyterlab, keras, keras_hub; keras.ops.ones(2) + 1"],
    ):
        subprocess.run(command, cwd=tmp_path, check=True)
    assert not list(tmp_path.glob("venv/lib/*/site-packages/nvidia*"))

"""The PyTorch example, from an environment that need not have PyTorch."""

import importlib.util
import os
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest

from submissions import Graded, droidlab, worker_for

NAME = "torch_gestures"
IMPORTS = "import torch\nimport torch.nn.functional as F\nfrom torch import nn"
OWN_NAMES = """
class GestureNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.out = nn.Linear(2048, 3)
        self.first, self.second = nn.Conv2d(1, 16, 5, padding=2), nn.Conv2d(16, 32, 5, padding=2)
    def forward(self, x):
        x = F.max_pool2d(self.second(F.max_pool2d(self.first(x).relu(), 2)), 2).relu()
        return self.out(F.dropout(x.view(len(x), -1), 0.25, self.training))
"""
SAVING = """
import os, torch
weights = torch.load("reference/weights.pt")
class Code:
    def __reduce__(self):
        return os._exit, (0,)
names = {"layers.0": "first", "layers.3": "second", "layers.8": "out"}
torch.save({names[k[:8]] + k[8:]: v for k, v in weights.items()}, "renamed.pt")
torch.save({f"module.{k}": v for k, v in torch.load("renamed.pt").items()}, "parallel.pt")
torch.save({"layers.0.weight": Code()}, "code.pt")
torch.save({"epoch": 3, "model": weights}, "checkpoint.pt")
torch.save(torch.nn.Linear(2, 3), "module.pt")
"""


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pytorch")
    shutil.copytree(Path(__file__).parents[2] / "examples" / NAME, folder / "solutions" / NAME)
    return folder


@pytest.fixture(scope="module")
def run(course, pinned_env):
    def run(*arguments):
        done = droidlab(*arguments, cwd=course, env=os.environ | {"DROIDLAB_ENV": str(pinned_env)})
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="module")
def released(course, run):
    assert "The solution gets 20 of 20." in run("release", NAME)
    return course / "dist" / NAME


@pytest.fixture(scope="module")
def grade(released, pinned_env, tmp_path_factory):
    python = pinned_env / "bin" / "python"
    subprocess.run([python, "-c", SAVING], cwd=released, check=True)
    with worker_for(released, python) as worker:
        yield Graded(worker, NAME, tmp_path_factory.mktemp("submissions"))


def test_the_classic_mistakes_are_named(run):
    said = run("test", NAME, "--verbose")
    for told in ("zero_grad()", "optimizer.step()", "applies the softmax", "model.eval()"):
        assert told in said
    assert "full marks: 2. Wrong ones that lose only their own marks: 6" in said


def test_the_notebook_ticks_its_answers(released):
    notebook = (released / "reference" / f"{NAME}.ipynb").read_text()
    assert notebook.count("✓ train_step") == 2 and "Nothing is left to do." in notebook
    with zipfile.ZipFile(released / "handout.zip") as handout:
        assert b"torch==" in handout.read("requirements.txt")


def test_a_blank_network_is_not_a_mistake(grade, released):
    with zipfile.ZipFile(released / "handout.zip") as handout:
        results = grade(files={f"{NAME}.ipynb": handout.read(f"{NAME}.ipynb")})
    assert results.said("GestureNet") == "GestureNet is not written yet."


@pytest.mark.parametrize("file", ["renamed.pt", "parallel.pt"])
def test_layers_may_have_any_names_and_order(grade, released, file):
    results = grade(IMPORTS, OWN_NAMES, files={"weights (1).pth": (released / file).read_bytes()})
    assert results.passed == {"GestureNet", "weights.pt"}


@pytest.mark.parametrize(
    ("file", "says"),
    [
        ("code.pt", "something other than weights"),
        ("module.pt", "something other than weights"),
        ("checkpoint.pt", "state_dict() and nothing else"),
        ("reference/weights.pt", "do not fit the notebook's network"),
        ("handout.zip", "not a PyTorch file"),
    ],
)
def test_a_file_that_is_not_the_networks_weights(grade, released, file, says):
    results = grade(IMPORTS, OWN_NAMES, files={"weights.pt": (released / file).read_bytes()})
    assert results.passed == {"GestureNet"} and not results.faults
    assert says in results.said("weights.pt")


def test_a_wrong_network_costs_the_training_step_nothing(grade):
    step = """
    def train_step(model, optimizer, images, labels):
        optimizer.zero_grad()
        (loss := nn.CrossEntropyLoss()(model.train()(images), labels)).backward()
        optimizer.step()
        return loss
    """
    results = grade(IMPORTS, OWN_NAMES.replace("32", "24"), step)
    assert results.passed == {"train_step"}
    assert "(24, 16, 5, 5)" in results.said("GestureNet")


@pytest.mark.skipif(importlib.util.find_spec("torch") is not None, reason="it is installed")
def test_grading_without_pytorch_gives_no_grade(released):
    done = droidlab("grade", released / "autograder.zip", released / "reference")
    assert done.returncode == 3 and "--pinned" in done.stderr
    assert done.stdout.count("?/") == 4


def test_a_returned_tensor_keeps_its_gradient(course, run):
    folder = shutil.copytree(course / "solutions" / NAME, course / "solutions" / "gradients")
    (folder / "samples.py").write_text(
        "from droidlab_check import wrong\n"
        "@wrong(of='GestureNet', says='No gradient', question='slope')\n"
        "def forward(self, images):\n"
        "    return self.layers(images.detach())\n"
    )
    with (folder / "checks.py").open("a") as checks:
        checks.write("""
from droidlab_check import arguments

@check(points=1)
def slope(student, solution, rng):
    models = student.GestureNet().eval(), solution.GestureNet().eval()
    same_weights(rng, *models)
    images, slopes = tensor(rng.random((2, 1, 32, 32)), requires_grad=True), []
    for code, model in zip((student, solution), models):
        scores, (given,) = model(images), arguments(code)
        library(code, "torch").sum(scores).backward()
        slopes.append(given.grad)
    expect(*slopes, tolerance=1e-4)
""")
    assert "their own marks: 1 " in run("test", "gradients", "slope")


def test_layers_of_one_shape_are_paired_by_their_use(course, run):
    shutil.copytree(Path(__file__).with_name("attention"), course / "solutions" / "attention")
    said = run("release", "attention")
    assert "full marks: 4. Wrong ones that lose only their own marks: 3" in said
    notebook = (course / "dist/attention/reference/attention.ipynb").read_text()
    assert notebook.count("✓ Block") == notebook.count("✓ Twins") == 2


def test_a_loader_may_ask_for_workers(grade):
    loading = """
    def predict(model, images):
        batches = torch.utils.data.DataLoader(images, batch_size=32, num_workers=2)
        return torch.cat([model.eval()(batch).argmax(dim=1) for batch in batches])
    """
    assert grade(IMPORTS, loading).passed == {"predict"}

"""Assignments unlike the built-in ones, written with the public API alone."""

import shutil
from pathlib import Path

import pytest

from droidlab.main import main
from submissions import released


@pytest.mark.parametrize(
    ("name", "passes", "right", "wrong"),
    [("ridge", "loss, gradient", 1, 2), ("rainfall", "missing, wettest, by_month, means, chart", 4, 6)],
)  # fmt: skip
def test_the_samples_are_judged_rightly(tmp_path, monkeypatch, capsys, name, passes, right, wrong):
    shutil.copytree(Path(__file__).with_name(name), tmp_path / "solutions" / name)
    monkeypatch.chdir(tmp_path)
    status, said = main(["test", name]), "".join(capsys.readouterr())
    assert status == 0, said
    assert f"The solution passes {passes}." in said
    assert f"full marks: {right}. Wrong ones that lose only their own marks: {wrong}" in said
    assert f"({wrong} diagnosed)" in said


@pytest.mark.slow
@pytest.mark.parametrize(("name", "handed_in"), [("ridge", "regression/ridge.py"), ("rainfall", "rainfall.ipynb")])  # fmt: skip
def test_they_release(tmp_path, name, handed_in):
    release = released(Path(__file__).with_name(name), tmp_path)
    assert "BEGIN SOLUTION" in (release / "reference" / handed_in).read_text()

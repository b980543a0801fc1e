"""docs/authoring.md, followed outside the checkout with droidlab installed from git."""

import ast
import os
import re
import subprocess
from pathlib import Path

PROJECT = Path(__file__).parents[2]
GUIDE = (PROJECT / "docs" / "authoring.md").read_text()
EXAMPLE = [file.read_text() for file in (PROJECT / "examples" / "kmeans").glob("*.*")]
BLOCKS = re.findall(r"(?ms)^(`{3,})(\w+)\n(.*?)^\1$", GUIDE)


def test_the_guides_commands_release_and_grade_kmeans(environments, tmp_path):
    (course := tmp_path / "course").mkdir()
    commands = "".join(text for _, language, text in BLOCKS if language == "sh")
    settings = {"CLONE": str(PROJECT), "PATH": f"{environments['git']}/bin:{os.environ['PATH']}"}
    done = subprocess.run(
        ["sh", "-ec", commands],
        cwd=course,
        env=os.environ | settings,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.findall("Score: (.*)", done.stdout) == ["10 of 10", "0 of 10"]
    assert "2 of them with a specific diagnosis" in done.stdout
    assert "SAMPLE" not in done.stdout and "Pushing publishes" not in done.stdout
    assert (tmp_path / "for-students" / "kmeans" / "kmeans.ipynb").exists()
    assert (tmp_path / "nbgrader-course" / "source" / "kmeans" / "kmeans.ipynb").exists()


def test_the_guide_quotes_the_example_which_is_short():
    quoted = [text for _, language, text in BLOCKS if language != "sh"]
    assert len(quoted) == 5
    assert [text for text in quoted if not any(text in file for file in EXAMPLE)] == []
    lines = sum(file.count("\n") for file in EXAMPLE)
    assert lines < 150 and f"{lines} lines in all" in GUIDE


def test_the_reference_names_every_kind_of_check():
    reference = (PROJECT / "docs" / "checks.md").read_text()
    modules = [*PROJECT.glob("autograder/*/*.py"), *PROJECT.glob("assignments/*/judging/*.py")]
    kinds = {
        node.name
        for module in modules
        for node in ast.parse(module.read_text()).body
        if isinstance(node, ast.ClassDef)
        if {"run", "explain"} & {getattr(member, "name", "") for member in node.body}
    }
    assert {"FunctionCheck", "Values"} < kinds
    # StopsAt comes from stopping_calls; the other two are protocols.
    public = {name for name in kinds if name[0] != "_"} - {"StopsAt", "Check", "Expectation"}
    assert [name for name in public if f"`{name}" not in reference] == []

"""The engine knows nothing of the course, and the course uses only what any author can."""

import ast
import re
from pathlib import Path

import pytest

from droidlab_check import api

ROOT = Path(__file__).parents[1]
COURSE = ROOT / "solutions"
ENGINE = ["assignments/droidlab_kit", "autograder", "cli", "datasets", "leaderboard"]
OPEN_TO_AUTHORS = [
    *(f"droidlab_check.{name}" for name in api.__all__),
    "droidlab_datasets.prepared",
    "droidlab_datasets.split",
    "droidlab_datasets.tree",
    "droidlab_kit.errors",
    "droidlab_kit.saved_models",
    "droidlab_kit.startup.in_colab",
]
COURSE_MODULES = {
    ".".join(path.relative_to(COURSE).with_suffix("").parts).removesuffix(".__init__")
    for path in COURSE.rglob("*.py")
}


def parsed(path):
    """A module, or the import lines of a lesson."""
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".md":
        text = "\n".join(re.findall(r"(?m)^(?:from \S+ import |import )[\w., ]+$", text))
    return ast.parse(text)


def imported(path):
    """Each import's full name: `from a.b import c` gives "a.b.c"."""
    for node in ast.walk(parsed(path)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def lies_in(name, modules):
    return any(name == module or name.startswith(f"{module}.") for module in modules)


def files_in(folder, *patterns):
    found = [path for pattern in patterns for path in (ROOT / folder).rglob(pattern)]
    assert found
    return found


@pytest.mark.parametrize("folder", ENGINE)
def test_the_engine_imports_nothing_of_the_course(folder):
    forbidden = [
        f"{path}: {name}"
        for path in files_in(folder, "*.py")
        for name in imported(path)
        if lies_in(name, COURSE_MODULES)
    ]
    assert forbidden == []


@pytest.mark.parametrize(("folder", "own"), [("solutions", COURSE_MODULES), ("examples", ())])
def test_an_assignment_imports_only_what_authors_are_offered(folder, own):
    forbidden = [
        f"{path}: {name}"
        for path in files_in(folder, "*.py", "lesson.md")
        for name in imported(path)
        if name.startswith("droidlab") and not lies_in(name, [*OPEN_TO_AUTHORS, *own])
    ]
    assert forbidden == []


def test_the_course_uses_no_private_attribute_but_its_own():
    trees = {path: parsed(path) for path in files_in("solutions", "*.py")}
    forbidden = [
        f"{path}: {ast.unparse(node)}"
        for path, tree in trees.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute)
        and re.match("_[^_]", node.attr)
        and ast.unparse(node.value) != "self"
    ]
    assert forbidden == []

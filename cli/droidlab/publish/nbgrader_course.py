"""Releases as an nbgrader course, whose hidden tests ask our own grader for each mark."""

import re
from importlib.resources import files as package_files
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode, v4

from droidlab.publish.released import Released
from droidlab.publish.updating import update, written_before

GRADERS = "droidlab_graders"
"""The graders' folder is outside source/, since nbgrader hands students every file in there."""
_SETTINGS = "droidlab_config.py"
_LOAD_SETTINGS = f'load_subconfig("{_SETTINGS}")'
_BANNER = (
    "> **This course uses nbgrader.** Hand in this whole folder through it, with the files that "
    "the notebook saves. Ignore what is said below about Gradescope, `submission.zip`, daily "
    "limits and the leaderboard. The tests are hidden, so go by `lab.check`, not by *Validate*."
)


def write_course(out: Path, chosen: list[Released]) -> None:
    files = {f"{GRADERS}/.gitignore": b"*\n"}
    for release in chosen:
        source = release.members("handout.zip") | {
            release.notebook: nbformat.writes(_source_notebook(release)).encode() + b"\n",
            "droidlab_nbgrader.py": _template("droidlab_nbgrader.py").encode(),
        }
        files |= {f"source/{release.name}/{name}": content for name, content in source.items()}
        files[f"{GRADERS}/{release.name}.zip"] = (release.folder / "autograder.zip").read_bytes()
    folders = [f"source/{release.name}/" for release in chosen]
    kept = [name for name in written_before(out) if not name.startswith(tuple(folders))]
    files[_SETTINGS] = _settings([*kept, *files]).encode()
    (out / GRADERS).mkdir(parents=True, exist_ok=True, mode=0o700)
    update(out, files, folders)
    config = out / "nbgrader_config.py"
    if not config.exists():
        config.write_text(_LOAD_SETTINGS + "\n", encoding="utf-8")
    elif _SETTINGS.encode() not in config.read_bytes():
        print(f"Add this line to the top of {config}, or slow cells score 0: {_LOAD_SETTINGS}")
    for release in chosen:
        sample = " It is the generated SAMPLE." if release.manifest.sample else ""
        print(f"In {out}, run `nbgrader generate_assignment {release.name}`.{sample}")


def _source_notebook(release: Released) -> NotebookNode:
    notebook: NotebookNode = nbformat.read(release.folder / "reference" / release.notebook, 4)
    cells = notebook.cells
    for cell in cells:
        if cell.cell_type == "code":
            cell.update(outputs=[], execution_count=None)
    for item in reversed(release.manifest.staff_marks):
        name = item.name
        # Use a task cell: nbgrader would clear an answer cell, including its variable.
        text = f"**Marked by staff: {item.title}** (`{name}`)."
        task = _marked(v4.new_markdown_cell(text), name, task=True, points=item.points)
        mentions = (
            number
            for number, cell in enumerate(cells)
            if cell.cell_type == "code" and re.search(rf"\b{re.escape(name)}\b", cell.source)
        )
        cells.insert(next(mentions, len(cells)) + 1, task)
    start = v4.new_code_cell("import droidlab_nbgrader\n\ndroidlab_nbgrader.start()")
    cells[:0] = [v4.new_markdown_cell(_BANNER), _marked(start, "start")]
    cells.append(v4.new_markdown_cell("## Marks\n\nLeave these cells: your marks appear in them."))
    for name, points in release.manifest.points.items():
        test = (
            f"# {name}\n### BEGIN HIDDEN TESTS\nimport droidlab_nbgrader\n\n"
            f"droidlab_nbgrader.mark({release.name!r}, {name!r})\n### END HIDDEN TESTS"
        )
        cells.append(_marked(v4.new_code_cell(test), name, grade=True, points=points))
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"
    return notebook


def _marked(cell: NotebookNode, name: str, **marks: Any) -> NotebookNode:
    plain = {"grade": False, "solution": False, "task": False, "locked": True, "schema_version": 3}
    kind = "marks" if marks else "droidlab"
    grade_id = re.sub(r"[^A-Za-z0-9_]", "-", f"{kind}-{name}")
    cell.metadata["nbgrader"] = nbformat.from_dict(plain | marks | {"grade_id": grade_id})
    return cell


def _settings(names: list[str]) -> str:
    scripts: dict[str, list[str]] = {}
    for name in sorted(names):
        if found := re.fullmatch(r"source/(\w+)/(?!droidlab_)(\w+\.py)", name):
            scripts.setdefault(found[1], []).append(found[2])
    return _template(_SETTINGS + ".txt").format(scripts=scripts)


def _template(name: str) -> str:
    return (package_files(__package__) / "templates" / name).read_text(encoding="utf-8")

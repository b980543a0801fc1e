"""The blank files that students get."""

import re
import textwrap
from collections.abc import Collection

import nbformat

from droidlab.release.lesson.errors import refuse_errors
from droidlab.release.lesson.folder import UNDECIDED, AssignmentFolder
from droidlab.release.lesson.placeholders import filled, template
from droidlab.release.lesson.solved import PROMPT, REGION, Solved, prompt_of, with_prompts
from droidlab_check.errors import UserError
from droidlab_check.notebook.cells import Cell
from droidlab_kit.source.reading import Source

_HERE = "# YOUR CODE HERE"


def student_files(folder: AssignmentFolder, sample: bool = False) -> dict[str, str]:
    _refuse_undecided(folder)
    assignment, solved = folder.assignment, Solved(folder, sample)
    refuse_errors(solved)
    has_own = (folder.path / "handout.md").exists()
    handout = filled(folder.text("handout.md") if has_own else template("handout.md"), assignment)
    notebook = solved.notebook()
    # A solution's own helpers and scratch variables are not given away.
    mentioned = {*solved.answer_cells.values(), *(w for c in assignment.checks for w in c.words)}
    given = Source([Cell(cell.place, cleared(cell.text)) for cell in solved.source.cells])
    mentioned |= {name for s in given.statements for name in s.reads_now | s.reads_later}
    for number, cell in enumerate(notebook.cells, start=1):
        if cell.cell_type == "code":
            cell.source = cleared(cell.source, mentioned & _first_set(solved, f"cell {number}"))
        else:
            cell.source = with_prompts(cell.source)
    written = {
        assignment.notebook: nbformat.writes(notebook) + "\n",
        "README.md": f"{solved.heading}\n\n{handout}".lstrip(),
    }
    return written | {name: cleared(text).rstrip() + "\n" for name, text in solved.scripts.items()}


def cleared(code: str, variables: Collection[str] = ()) -> str:
    """Without its solution regions. Those `variables` that a region sets are set to None."""

    def stub(region: re.Match[str]) -> str:
        if PROMPT in region[2]:
            lines = prompt_of(region)
        elif _is_in_function(code[: region.start()], len(region[1])):
            lines = [_HERE, "raise NotImplementedError()"]
        elif region[1]:
            lines = [f"...  {_HERE}"]
        else:
            # Outside a function, the cell must run while it is blank.
            statements = Source([Cell("", region[2])]).statements
            names = [n for s in statements if not s.is_import for n in sorted(s.binds)]
            lines = [f"{n} = None  {_HERE}" for n in dict.fromkeys(names) if n in variables]
            lines = lines or [_HERE]
        return textwrap.indent("\n".join(lines), region[1])

    return REGION.sub(stub, code)


def _is_in_function(before: str, indent: int) -> bool:
    for line in reversed(before.split("\n")):
        code = line.lstrip()
        if re.match(r"[^#)]", code) and len(line) - len(code) < indent:
            if code.startswith(("def ", "async def ")):
                return True
            indent = len(line) - len(code)
    return False


def _first_set(solved: Solved, place: str) -> set[str]:
    """The names that this cell may set to None: its own, unless a supplied cell set them first."""
    names, supplied = set[str](), set[str]()
    for statement in solved.source.statements:
        if statement.place == place:
            names |= statement.binds - supplied - statement.reads_now
        elif statement.place not in solved.answer_cells or statement.is_import:
            supplied |= statement.binds
    own = solved.answer_cells.get(place)
    return names | ({own} if own else set())


def _refuse_undecided(folder: AssignmentFolder) -> None:
    text = folder.text(UNDECIDED) if (folder.path / UNDECIDED).exists() else ""
    if items := re.findall(r"(?m)^- .*", text):
        raise UserError(
            "\n".join(
                [f"Settle each of these, then delete it from {folder.path / UNDECIDED}:", *items]
            )
        )

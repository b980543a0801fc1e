"""What an imported test needs besides its own text: whose each name is, and what must run first."""

import ast
import builtins
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from droidlab.importing.draft import Draft, Part, Test
from droidlab.release.lesson import BEGIN
from droidlab_check.notebook.slicing import Source
from droidlab_check.notebook.statements import Statement

_ONE_PROCESS = {
    r"\bmock\b|\bpatch\(|\bmonkeypatch\b|\bbuiltins\b|\b__main__\b|sys\.stdin": "patches Python",
    r"\binspect\.|\bgetsource\b|__code__|\bIn\[|\b_i\d*\b": "reads code. See `source`",
    r"\bgc[af]\(|\bget_fignums\b": "looks at the current figure. See `plots`",
    r"\bopen\(|\bread_[a-z]+\(|\.load(txt)?\(|\bos\.(path|listdir)|\bPath\(|\bglob\(": (
        "uses files, which the judge lacks. See `setup` and `written`"
    ),
    r"\bget_ipython\b|\bsubprocess\b|os\.system": "runs a magic or a program",
    r"\bdoctest\b|unittest\.main|TestRunner|\bi?pytest\.(main|run)": (
        "starts a test runner, whose failures may raise nothing"
    ),
    r"\b(eval|exec|sympify)\(|pickle\.loads": "could run a student's text inside the judge",
    r"\bis not (?!None|True|False|\.\.\.|Ellipsis)|\bid\(|share_memory|shares_memory": (
        "tells values apart by identity, but the judge gets copies"
    ),
    r"\b(np\.)?random\.seed\(|manual_seed": "seeds the judge's random numbers, not the student's",
}


@dataclass
class Needs:
    shared: set[str] = field(default_factory=set)
    """The names that are the student's."""
    first: list[Statement] = field(default_factory=list)
    """From earlier tests and supplied cells, to run in the judge."""
    problems: list[str] = field(default_factory=list)


class Notebook:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._lesson = Source([part.cell for part in draft.code])
        self._touched = Counter(n for s in self._lesson.statements for n in s.touches)
        self._globals = {name for s in self._lesson.statements for name in s.reads_later}
        self._defined = {n for s in self._lesson.statements if s.is_definition for n in s.binds}
        self._imported = {n for s in self._lesson.statements if s.is_import for n in s.binds}
        self._answer_cells = {part.cell.place for part in draft.code if BEGIN in part.source}

    @cached_property
    def _answers(self) -> set[str]:
        own = (s for s in self._lesson.statements if s.place in self._answer_cells)
        return {name for s in own if not s.is_import for name in s.touches}

    def needs(self, test: Test) -> Needs:
        own, needs = Source([test.cell]).statements, Needs()
        wanted, bound = set[str](), set[str]()
        for statement in own:
            wanted |= _reads(statement) - bound
            bound |= set() if isinstance(statement.node, ast.Delete) else statement.binds
        if re.search(r"\b(globals|locals|vars|dir)\(\)", test.source):
            wanted |= set(re.findall(r"\w+", test.source)) & self._touched.keys() - bound
        self._look_back(test, wanted, self._replaced(own), needs)
        needs.shared |= self._replaced([s for s in needs.first if s.place not in self._places])
        needs.shared |= self._lesson.reach(needs.shared, stop=lambda _: False) & self._answers
        needs.problems = list(dict.fromkeys(self._problems(test, [*needs.first, *own], needs)))
        return needs

    @cached_property
    def _places(self) -> set[str]:
        return {cell.place for cell in self._lesson.cells}

    def _replaced(self, statements: list[Statement]) -> set[str]:
        """The names that a test sets or deletes for the answers to see."""
        seen = (self._globals & self._touched.keys()) | self._defined | set(dir(builtins)) - {"_"}
        return {n for s in statements if not s.is_import for n in s.touches & seen} - (
            self._imported - {name for s in statements for name in s.binds if not s.is_import}
        )

    def _look_back(self, test: Test, wanted: set[str], replaced: set[str], needs: Needs) -> None:
        needs.shared |= replaced
        stars = []
        for part, statement in reversed(list(self._before(test))):
            if statement.star_module:
                stars.append(statement)
            elif isinstance(part, Test):
                if self._leaves_something(statement, wanted):
                    needs.first.append(statement)
                    wanted -= statement.binds if statement.replaces else set()
                    wanted |= _reads(statement)
            elif names := statement.touches & wanted:
                wanted -= names
                if self._is_trusted(statement) and not names & replaced:
                    needs.first.append(statement)
                    wanted |= _reads(statement) - names
                else:
                    needs.shared |= names
        needs.shared |= wanted & self._touched.keys()
        unknown = wanted - self._touched.keys() - set(dir(builtins))
        if any(star.imports & self._draft.modules for star in stars):
            needs.shared |= unknown
        # A supplied function may use an import that comes after it.
        late = [s for s in self._lesson.statements if s.is_import and s.binds & needs.shared]
        late = [s for s in late if self._is_trusted(s) and not s.binds & replaced]
        needs.shared -= {name for statement in late for name in statement.binds}
        needs.first += [*late, *(s for s in stars if unknown and self._is_trusted(s))]
        needs.first.reverse()

    def _before(self, test: Test) -> Iterator[tuple[Part, Statement]]:
        for part in self._draft.parts:
            if part is test:
                return
            if part.kind == "code":
                own = (s for s in self._lesson.statements if s.place == part.cell.place)
                yield from ((part, statement) for statement in own)
            # Nothing of a hidden test may reach the handout.
            elif isinstance(part, Test) and part.number != test.number:
                if test.hidden or not part.hidden:
                    yield from ((part, statement) for statement in Source([part.cell]).statements)

    def _leaves_something(self, statement: Statement, wanted: set[str]) -> bool:
        """Whether an earlier test's statement sets one of these names, or may change its value."""
        variables = wanted - self._defined - self._imported - set(dir(builtins))
        # An assertion can change an object too, as `assert stack.pop() == 1` does.
        changed = {
            getattr(used, "id", "")
            for call in statement.calls
            for used in ([call.func.value] if isinstance(call.func, ast.Attribute) else call.args)
            if re.search(r"(^next|\.pop\w*)$", ast.unparse(call.func))
            or isinstance(statement.node, ast.Expr)
            and not re.search(r"(?i)assert|print|^np\.|^len$", ast.unparse(call.func))
        }
        return bool((statement.touches | changed) & variables)

    def _is_trusted(self, statement: Statement) -> bool:
        """Whether the judge can run its own copy, which a student's edits then cannot reach."""
        if statement.is_import:
            return not statement.imports & self._draft.modules
        is_fixed = all(self._touched[name] == 1 for name in statement.touches)
        if statement.place in self._answer_cells or not is_fixed or _shares_a_process(statement):
            return False
        if isinstance(statement.node, ast.FunctionDef):
            return not (statement.changes_later or "random" in statement.words)
        called = (ast.unparse(call.func) for call in statement.calls)
        is_constant = all(name.endswith((".array", ".TestCase")) for name in called)
        return (
            isinstance(statement.node, ast.Assign)
            and is_constant
            and statement.reads_now <= self._imported
            and not statement.binds & self._globals
        )

    def _problems(self, test: Test, statements: list[Statement], needs: Needs) -> Iterator[str]:
        for broken in Source([test.cell]).broken:
            yield f"has a SyntaxError: {broken.reason}"
        for statement in statements:
            yield from _shares_a_process(statement)
            for module in sorted(statement.imports & self._draft.modules):
                yield f"imports {module}, which the judge lacks. Import it in the lesson"
            for node in statement.outer_nodes:
                if isinstance(node, ast.Attribute) and not isinstance(node.ctx, ast.Load):
                    if ast.unparse(node).partition(".")[0] in self._imported:
                        yield f"replaces {ast.unparse(node)} in the judge, not for the student"
        if test.points and not needs.shared & self._answers:
            yield "uses no answer, so a blank notebook would pass it"


def _reads(statement: Statement) -> set[str]:
    return statement.reads_now | statement.reads_later | statement.changes


def _shares_a_process(statement: Statement) -> list[str]:
    """The ways in which it counts on running beside the student's code."""
    code = re.sub(r"'[^'\n]*'|\"[^\"\n]*\"", "''", ast.unparse(statement.node))
    return [problem for pattern, problem in _ONE_PROCESS.items() if re.search(pattern, code)]

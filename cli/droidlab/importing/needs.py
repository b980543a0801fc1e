"""What an imported test needs besides its own text: whose each name is, and what must run first."""

import ast
import builtins
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile

from droidlab.importing.draft import Draft, DraftCell, Test
from droidlab.release.lesson.skeleton import cleared
from droidlab.release.lesson.solved import BEGIN
from droidlab_kit.source.reading import Source
from droidlab_kit.source.statements import Statement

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
_BUILT_IN = set(dir(builtins)) - {"_"}
_CHANGING = ("next", "pop", "popitem", "popleft", "send", "setdefault")


@dataclass
class Needs:
    shared: set[str] = field(default_factory=set)
    """The names that are the student's."""
    first: list[Statement] = field(default_factory=list)
    """From earlier tests and supplied cells, to run in the judge."""
    problems: list[str] = field(default_factory=list)


class NeedsFinder:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._lesson = Source([part.cell for part in draft.code])
        self._touched = Counter(n for s in self._lesson.statements for n in s.touches)
        self._globals = {name for s in self._lesson.statements for name in s.reads_later}
        self._defined = {n for s in self._lesson.statements if s.is_definition for n in s.binds}
        self._imported = {n for s in self._lesson.statements if s.is_import for n in s.binds}
        self._answer_cells = {part.cell.place for part in draft.code if BEGIN in part.source}
        own = (s for s in self._lesson.statements if s.place in self._answer_cells)
        known = [*(cleared(part.source) for part in draft.code), *(t.source for t in draft.tests)]
        # The solution's own helpers are left out, since students get the checks.
        self._answers = {name for s in own if not s.is_import for name in s.touches}
        self._answers &= set(re.findall(r"\w+", "\n".join(known)))

    def needs(self, test: Test) -> Needs:
        own, needs = Source([test.cell]).statements, Needs()
        wanted, bound = set[str](), set[str]()
        for statement in own:
            wanted |= _reads(statement) - bound
            bound |= set() if isinstance(statement.node, ast.Delete) else statement.binds
        if re.search(r"\b(globals|locals|vars|dir)\(\)", test.source):
            wanted |= set(re.findall(r"\w+", test.source)) & self._touched.keys() - bound
        self._look_back(test, wanted, self._replaced(own), needs)
        needs.shared |= self._replaced(needs.first)
        needs.shared |= self._lesson.reach(needs.shared) & self._answers
        needs.problems = list(dict.fromkeys(self._problems(test, [*needs.first, *own], needs)))
        return needs

    def _replaced(self, statements: list[Statement]) -> set[str]:
        """The names that a test sets or deletes for the answers to see."""
        seen = (self._globals & self._touched.keys()) | self._defined | _BUILT_IN
        own = (s for s in statements if not s.is_import and s not in self._lesson.statements)
        return {name for s in own for name in s.binds | (s.changes - self._imported)} & seen

    def _look_back(self, test: Test, wanted: set[str], replaced: set[str], needs: Needs) -> None:
        needs.shared |= replaced
        stars = []
        for part, statement in reversed(list(self._before(test))):
            if statement.is_star_import:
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
        unknown = wanted - self._touched.keys() - _BUILT_IN
        if any(star.imports & self._draft.modules for star in stars):
            needs.shared |= unknown
        # A supplied function may use an import that comes after it.
        late = [s for s in self._lesson.statements if s.is_import and s.binds & needs.shared]
        late = [s for s in late if self._is_trusted(s) and not s.binds & replaced]
        needs.shared -= {name for statement in late for name in statement.binds}
        needs.first += [*late, *(s for s in stars if unknown and self._is_trusted(s))]
        needs.first.reverse()

    def _before(self, test: Test) -> Iterator[tuple[DraftCell, Statement]]:
        """Nothing of a hidden test may reach the handout, through a public one."""
        for part in takewhile(lambda part: part is not test, self._draft.parts):
            statements = []
            if part.kind == "code":
                statements = [s for s in self._lesson.statements if s.place == part.cell.place]
            elif isinstance(part, Test) and part.number != test.number:
                statements = [] if part.hidden > test.hidden else Source([part.cell]).statements
            yield from ((part, statement) for statement in statements)

    def _leaves_something(self, statement: Statement, wanted: set[str]) -> bool:
        """Whether an earlier test's statement sets one of these names, or may change its value."""
        variables = wanted - self._defined - self._imported - _BUILT_IN
        changed = set(statement.touches)
        # An assertion can change an object too, as `assert stack.pop() == 1` does.
        for call in statement.calls:
            if getattr(call.func, "attr", getattr(call.func, "id", "")) in self._may_change:
                changed |= {node.id for node in ast.walk(call) if isinstance(node, ast.Name)}
        return bool(changed & variables)

    @cached_property
    def _may_change(self) -> set[str]:
        """The functions and methods whose call may change an object."""
        own = set(_CHANGING)
        for statement in self._lesson.statements:
            if isinstance(statement.node, ast.ClassDef) or statement.changes_arguments:
                own |= {n.name for n in ast.walk(statement.node) if isinstance(n, ast.FunctionDef)}
        return own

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
                is_set = isinstance(node, ast.Attribute) and not isinstance(node.ctx, ast.Load)
                if is_set and ast.unparse(node).partition(".")[0] in self._imported:
                    yield f"replaces {ast.unparse(node)} in the judge, not for the student"
        if test.points and not needs.shared & self._answers:
            yield "uses no answer, so a blank notebook would pass it"


def _reads(statement: Statement) -> set[str]:
    return statement.reads_now | statement.reads_later | statement.changes


def _shares_a_process(statement: Statement) -> list[str]:
    """The ways in which it counts on running beside the student's code."""
    code = re.sub(r"'[^'\n]*'|\"[^\"\n]*\"", "''", ast.unparse(statement.node))
    return [problem for pattern, problem in _ONE_PROCESS.items() if re.search(pattern, code)]

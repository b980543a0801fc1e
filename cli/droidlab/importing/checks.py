"""Writing a draft's checks.py, with each test's text as it was."""

import json
import textwrap
from collections.abc import Iterator

from droidlab.importing.draft import Draft, Test
from droidlab.importing.needs import Needs, NeedsFinder

_SECONDS = 30
"""nbgrader's limit for a cell."""


def checks_text(draft: Draft) -> str:
    finder, blocks = NeedsFinder(draft), []
    for test in draft.tests:
        needs = finder.needs(test)
        draft.undecided += [(test.number, f"the test {problem}") for problem in needs.problems]
        blocks.append("\n".join(_check(test, _name(test, draft), needs)))
    if draft.by_hand:
        calls = (
            f"by_hand({_quoted(i.name)}, {_quoted(i.title)}, points={i.points:g})"
            for i in draft.by_hand
        )
        blocks.append("\n".join(calls))
    return "\n\n\n".join(["from droidlab_check import Scope, by_hand, check", *blocks]) + "\n"


def _name(test: Test, draft: Draft) -> str:
    parts = [other for other in draft.tests if other.question == test.question]
    number = next(n for n, other in enumerate(parts, start=1) if other is test)
    return test.question if len(parts) == 1 else draft.new_name(f"{test.question}_{number}")


def _check(test: Test, name: str, needs: Needs) -> Iterator[str]:
    options = [] if test.points is None else [f"points={test.points:.15g}"]
    if name != test.question:
        options.append(f"question={_quoted(test.question)}")
    if test.hidden:
        options.append("hidden=True")
    yield f"@check({', '.join([*options, f'seconds={_SECONDS}'])})"
    yield f"def {name}(student):"
    yield f"    scope = Scope({', '.join(['student', *map(_quoted, sorted(needs.shared))])})"
    if needs.first:
        yield f"    scope.prepare({_block(chr(10).join(s.text for s in needs.first))})"
    arguments = [_block(test.source)]
    if test.shows is not None:
        arguments.append(f"shows={_quoted(test.shows)}")
    if test.message:
        arguments.append(f"message={_quoted(test.message)}")
    yield f"    scope.run({', '.join(arguments)})"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _block(code: str) -> str:
    quotes = next((q for q in ('"""', "'''") if q not in code), None)
    if quotes is None:
        return repr(code)
    return f"r{quotes}\n{textwrap.indent(code.strip(chr(10)), ' ' * 8)}\n    {quotes}"

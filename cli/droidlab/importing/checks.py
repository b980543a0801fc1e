"""Writing a draft's checks.py, with each test's text as it was."""

import json
import textwrap
from collections.abc import Iterator, Mapping

from droidlab.importing.draft import Draft, Test
from droidlab_check.questions import ByHand


def checks_text(draft: Draft) -> str:
    settings = {"second_tries": False, **draft.settings}
    blocks = [
        "from droidlab_check import NotebookScope, Scope, by_hand, check, settings",
        f"settings({', '.join(_keywords(settings))})",
        *("\n".join(_check(test, _name(test, draft))) for test in draft.tests),
        "\n".join(map(_by_hand, draft.by_hand)),
    ]
    return "\n\n\n".join(filter(None, blocks)) + "\n"


def _name(test: Test, draft: Draft) -> str:
    parts = [other for other in draft.tests if other.question == test.question]
    if len(parts) == 1:
        return test.question
    alike = [other for other in parts if other.hidden == test.hidden]
    number = alike.index(test) + 1 if len(alike) > 1 else ""
    return draft.new_name(f"{test.question} {'hidden' if test.hidden else 'public'} test {number}")


def _check(test: Test, name: str) -> Iterator[str]:
    options = {
        "points": test.points,
        "question": None if name == test.question else test.question,
        "hidden": test.hidden or None,
        "seconds": test.seconds,
    }
    kind = "NotebookScope" if test.in_notebook else "Scope"
    yield f"@check({', '.join(_keywords(options))})"
    yield f"def {name}(student):"
    yield f"    scope = {kind}({', '.join(['student', *map(_literal, test.names)])})"
    if test.first:
        yield f"    scope.prepare({_block(test.first)})"
    yield f"    scope.run({', '.join([_block(test.source), *_keywords(test.options)])})"


def _by_hand(item: ByHand) -> str:
    options = _keywords({"points": item.points, "rubric": item.rubric or None})
    return f"by_hand({', '.join([_literal(item.name), _literal(item.title), *options])})"


def _keywords(values: Mapping[str, object]) -> list[str]:
    return [f"{name}={_literal(value)}" for name, value in values.items() if value is not None]


def _literal(value: object) -> str:
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    return f"{value:.15g}" if isinstance(value, float) else repr(value)


def _block(code: str) -> str:
    quotes = next((q for q in ('"""', "'''") if q not in code), None)
    if quotes is None:
        return repr(code)
    return f"r{quotes}\n{textwrap.indent(code.strip(chr(10)), ' ' * 8)}\n    {quotes}"

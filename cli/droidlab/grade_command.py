"""`droidlab grade` and `droidlab regrade`."""

import argparse
import html
import json
import re
import sys
import textwrap
from pathlib import Path
from typing import Any

from droidlab_check.errors import UserError

GRADER_FAULT = 3
"""The exit status when a result is not final, through a fault of the grader's."""


def register(commands: argparse._SubParsersAction) -> None:
    grade = commands.add_parser("grade", help="grade one submission, as Gradescope would")
    regrade = commands.add_parser("regrade", help="grade a whole class")
    for parser in (grade, regrade):
        parser.add_argument("autograder_zip", type=Path)
        parser.add_argument(
            "--pinned", action="store_true", help="use the zip's own Python and library versions"
        )
    grade.add_argument("submission", type=Path, help="a folder, a zip or a notebook")
    grade.add_argument("--json", action="store_true", help="print results.json alone")
    grade.set_defaults(run=_grade)
    regrade.add_argument(
        "export", type=Path, help="Gradescope's export, or a folder of submissions"
    )
    regrade.add_argument("--out", type=Path, required=True)
    regrade.add_argument("--jobs", type=int, help="default: one for each core")
    regrade.set_defaults(run=_regrade)


def _grade(options: argparse.Namespace) -> int:
    from droidlab.workers import Worker, pinned_python, unpacked

    if not options.submission.exists():
        raise UserError(f"There is no submission at {options.submission}.")
    with unpacked(options.autograder_zip) as source:
        python = pinned_python(source) if options.pinned else None
        with Worker(source, [options.autograder_zip], python) as worker:
            results = worker.grade(options.submission)
    print(json.dumps(results, indent=2) if options.json else _as_text(results))
    faults = results["extra_data"]["grader_faults"]
    for reason in dict.fromkeys(faults.values()):
        print(f"droidlab: this result is not final: {reason}.", file=sys.stderr)
    return GRADER_FAULT if faults else 0


def _regrade(options: argparse.Namespace) -> int:
    from droidlab.term.batch import regrade

    faults = regrade(
        options.autograder_zip, options.export, options.out, options.jobs, options.pinned
    )
    return GRADER_FAULT if faults else 0


def _as_text(results: dict[str, Any]) -> str:
    lines = []
    marked = [test for test in results["tests"] if "max_score" in test]
    width = max([20, *(len(test["name"]) for test in marked)]) + 2
    for test in marked:
        score = f"{test['score']:g}" if "score" in test else "?"
        heading = f"{test['number']:<4}{test['name']:<{width}}{score:>5}/{test['max_score']:<3g} "
        lines.append(heading + textwrap.indent(test["output"], " " * len(heading)).lstrip())
    for plot in (test for test in results["tests"] if "max_score" not in test):
        shown = re.sub("<img[^>]*>", "Handed in.", plot["output"]).partition("</p>")[0]
        lines.append(f"{plot['name']}: {html.unescape(shown.removeprefix('<p>'))}")
    total = sum(test["max_score"] for test in marked)
    lines += ["", results["output"], ""]
    lines += [f"For staff: {flag}" for flag in results["extra_data"]["flags"]]
    lines += [f"{entry['name']}: {entry['value']}" for entry in results["leaderboard"]]
    final = "" if not results["extra_data"]["grader_faults"] else " (not final)"
    return "\n".join([*lines, f"Score: {results['score']:g} of {total:g}{final}"])

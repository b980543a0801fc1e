"""`droidlab grade`."""

import html
import json
import re
import sys
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

import click

from droidlab.commands import GRADER_FAULT, PATH, announce, pinned_option
from droidlab_check.errors import UserError

if TYPE_CHECKING:
    from droidlab_autograder.results_format import Results


@click.command()
@click.argument("autograder_zip", type=PATH)
@click.argument("submission", type=PATH)
@click.option("--json", "as_json", is_flag=True, help="Print results.json alone.")
@pinned_option
def grade(autograder_zip: Path, submission: Path, as_json: bool, pinned: bool) -> int:
    """Grade one submission, as Gradescope would.

    SUBMISSION is a folder, a zip or a notebook.
    """
    from droidlab.workers import Worker, pinned_python, unpacked
    from droidlab_leaderboard.classroom.text import clean

    if not submission.exists():
        raise UserError(f"There is no submission at {submission}.")
    announce(f"Grading {submission}")
    with unpacked(autograder_zip) as source:
        python = pinned_python(source) if pinned else None
        with Worker(source, [autograder_zip], python) as worker:
            results = worker.grade(submission)
    print(json.dumps(results, indent=2) if as_json else clean(_as_text(results)))
    faults = results["extra_data"]["grader_faults"]
    for reason in dict.fromkeys(faults.values()):
        print(f"droidlab: this result is not final: {reason}.", file=sys.stderr)
    return GRADER_FAULT if faults else 0


def _as_text(results: "Results") -> str:
    lines = []
    marked = [test for test in results["tests"] if "max_score" in test]
    width = max([20, *(len(test["name"]) for test in marked)]) + 2
    for test in marked:
        score = f"{test['score']:g}" if "score" in test else "?"
        heading = f"{test['number']:<4}{test['name']:<{width}}{score:>5}/{test['max_score']:<3g} "
        lines.append(heading + textwrap.indent(test["output"], " " * len(heading)).lstrip())
    lines += ["", results["output"]]
    for plot in (test for test in results["tests"] if "max_score" not in test):
        shown = re.sub("<img[^>]*>", "Handed in.", plot["output"]).partition("</p>")[0]
        lines.append(f"{plot['name']}: {html.unescape(shown.removeprefix('<p>'))}")
    total = sum(test["max_score"] for test in marked)
    lines.append("")
    lines += [f"For staff: {flag}" for flag in results["extra_data"]["flags"]]
    ranked = results["extra_data"].get("leaderboard", results.get("leaderboard", []))
    lines += [f"{entry['name']}: {entry['value']}" for entry in ranked]
    final = "" if not results["extra_data"]["grader_faults"] else " (not final)"
    return "\n".join([*lines, f"Score: {results['score']:g} of {total:g}{final}"])

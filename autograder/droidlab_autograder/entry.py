"""The ways in to an unpacked autograder.zip: one Gradescope run, or a stream of submissions.

The command line talks to a zip's own copy of this module, so an old release is always graded by
the engine that it was proved with. So the command line must keep speaking each format's lines.
"""

import importlib
import json
import sys
import traceback
from dataclasses import replace
from pathlib import Path
from typing import Any

from droidlab_autograder.archive import ANSWER_KEY, CHECKS_PACKAGE, LIBRARY, MANIFEST
from droidlab_autograder.attempts import Attempts
from droidlab_autograder.faults import GraderFault, NoConfinement
from droidlab_autograder.sandbox.nursery import Nursery


def main(source: Path, arguments: list[str]) -> None:
    mode, *paths = arguments
    if mode == "gradescope":
        gradescope(source, Path(paths[0]))
    else:
        serve(source, [Path(path) for path in paths])


def gradescope(source: Path, root: Path) -> None:
    from droidlab_autograder.results import failure_results

    described = root / "submission_metadata.json"
    attempts = None
    try:
        with _nursery(source, [root / "submission", root / "results", described]) as nursery:
            metadata = json.loads(described.read_bytes()) if described.exists() else {}
            attempts = Attempts.from_metadata(metadata)
            results = _grade(source, nursery, root / "submission", attempts)
    except GraderFault as fault:
        results = failure_results(str(fault))
    except Exception as error:
        traceback.print_exc()
        results = failure_results(f"it raised {type(error).__name__}")
    if attempts:
        # A fault of ours must neither use an attempt nor lose the record of them.
        results["extra_data"].setdefault("attempts", attempts.earlier)
    for flag in results["extra_data"]["flags"]:
        print(f"FOR STAFF: {flag}")
    draft = root / "results" / "draft.json"
    draft.write_text(json.dumps(results, indent=2))
    draft.replace(root / "results" / "results.json")


def serve(source: Path, private: list[Path]) -> None:
    """For each JSON line, write `{"results": ...}` or `{"refused": reason}`.

    A line is a path or, from format 2, `[path, what submission_metadata.json would hold]`.
    """
    try:
        with _nursery(source, private) as nursery:
            for line in sys.stdin:
                request = json.loads(line)
                path, metadata = (request, {}) if isinstance(request, str) else request
                results = _grade(source, nursery, Path(path), Attempts.from_metadata(metadata))
                print(json.dumps({"results": results}), flush=True)
    except NoConfinement as refusal:
        print(json.dumps({"refused": str(refusal)}), flush=True)


def _nursery(source: Path, private: list[Path]) -> Nursery:
    """Only a release, grading its own solution, names nothing private."""
    secrets = [".", MANIFEST, ANSWER_KEY, f"{LIBRARY}/{CHECKS_PACKAGE}/__init__.py"]
    return Nursery([*(source / name for name in secrets), *private] if private else [])


def _grade(source: Path, nursery: Nursery, path: Path, attempts: Attempts) -> dict[str, Any]:
    # Imported late, so that the fork server starts up meanwhile.
    from droidlab_autograder.grading import Grading
    from droidlab_autograder.intake import open_submission
    from droidlab_autograder.release_data import ReleaseData
    from droidlab_autograder.report import report_on
    from droidlab_autograder.results import results

    data = ReleaseData(source)
    settings = {name: data.manifest[name] for name in ("daily_attempts", "changed_points")}
    assignment = replace(importlib.import_module(CHECKS_PACKAGE).ASSIGNMENT, **settings)
    with open_submission(path) as submission:
        report = report_on(Grading(assignment, data, nursery, submission, attempts=attempts))
    return results(assignment, report, data.manifest["sample"])

"""The ways in to an unpacked autograder.zip: one Gradescope run, or a stream of submissions.

The command line talks to a zip's own copy of this module, so an old release is always graded by
the engine that it was proved with. The lines that `serve` reads and writes must not change.
"""

import json
import os
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from droidlab_autograder import limits
from droidlab_autograder.process import Launcher, NoConfinement
from droidlab_autograder.results_format import Results
from droidlab_autograder.sandbox.launcher import Sandbox, launcher_for_trusted_code
from droidlab_autograder.zip_layout import ANSWER_KEY, SOLUTION
from droidlab_check import atomic
from droidlab_check.errors import GraderFault
from droidlab_check.manifest import MANIFEST, Manifest


def main(source: Path, arguments: list[str]) -> None:
    mode, *paths = arguments
    if mode == "gradescope":
        gradescope(source, Path(paths[0]))
    else:
        with suppress(KeyboardInterrupt):  # The command that started this one reports it.
            serve(source, [Path(path) for path in paths])


def gradescope(source: Path, root: Path) -> None:
    described = root / "submission_metadata.json"
    metadata: dict[str, Any] = {}
    try:
        metadata = json.loads(described.read_bytes()) if described.exists() else {}
        with _sandbox(source, [root / "submission", root / "results", described], True) as sandbox:
            grade = _grader(source, sandbox, limits.GRADESCOPE_SECONDS)
            results = grade(root / "submission", metadata)
    except Exception as error:
        from droidlab_autograder.daily_limit import DailyLimit
        from droidlab_autograder.results import failure_results

        is_known = isinstance(error, GraderFault)
        if not is_known:
            traceback.print_exc()
        results = failure_results(str(error) if is_known else f"it raised {type(error).__name__}")
        # A fault of ours must neither use an attempt nor lose the record of them.
        with suppress(Exception):  # The metadata may be what is damaged.
            results["extra_data"]["attempts"] = DailyLimit.from_metadata(metadata).earlier
    with suppress(Exception):  # Gradescope does not document these dates.
        _note_extension(results, metadata)
    for flag in results["extra_data"]["flags"]:
        print(f"FOR STAFF: {flag}")
    with suppress(Exception):  # Only staff see what is printed.
        for item in _manifest(source).staff_marks:
            print(f"RUBRIC for {item.name}: {item.rubric}")
    atomic.write(root / "results" / "results.json", json.dumps(results, indent=2))


def serve(source: Path, private: list[Path]) -> None:
    """For each JSON line, write `{"results": ...}` or `{"refused": reason}`.

    A line is a path, or `[path, what submission_metadata.json would hold]`.
    The list of `private` paths is empty only when a release grades its own solution.
    """
    # Whatever a check prints goes to standard error, and not among the replies.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    try:
        with _sandbox(source, private) if private else launcher_for_trusted_code() as launcher:
            grade = _grader(source, launcher, limits.REGRADE_SECONDS)
            for line in sys.stdin:
                request = json.loads(line)
                path, metadata = (request, {}) if isinstance(request, str) else request
                print(
                    json.dumps({"results": grade(Path(path), metadata)}), file=replies, flush=True
                )
    except NoConfinement as refusal:
        print(json.dumps({"refused": str(refusal)}), file=replies, flush=True)


def _note_extension(results: Results, metadata: dict[str, Any]) -> None:
    own = ((user.get("assignment") or {}).get("due_date") for user in metadata["users"])
    latest = max(map(datetime.fromisoformat, filter(None, own)))
    if latest > datetime.fromisoformat(metadata["assignment"]["due_date"]):
        results["extra_data"]["extension"] = latest.isoformat()


def _manifest(source: Path) -> Manifest:
    return Manifest.from_json((source / MANIFEST).read_bytes())


def _sandbox(source: Path, private: list[Path], save_memory: bool = False) -> Sandbox:
    secrets = [".", MANIFEST, ANSWER_KEY, SOLUTION, "checks/checks.py"]
    return Sandbox([*(source / name for name in secrets), *private], save_memory)


def _grader(
    source: Path, launcher: Launcher, seconds: float
) -> Callable[[Path, dict[str, Any]], Results]:
    launcher.prepare(set(_manifest(source).preloaded))
    # Imported late, so that the fork server starts up meanwhile.
    from droidlab_autograder.grader import Grader
    from droidlab_autograder.judge import AutograderJudge

    return Grader(AutograderJudge(source), launcher, seconds).results

"""Each release through the real nbgrader: the solution, the skeleton, and a search for leaks."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from nbgrader.api import Gradebook

from droidlab.publish.leaks import Secrets
from droidlab.publish.nbgrader_course import write_course
from droidlab.publish.released import Released, find_releases

# nbgrader runs alembic by name.
os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"


def nbgrader(course: Path, *arguments: str) -> float:
    started = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-m", "nbgrader", *arguments], cwd=course, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(f"nbgrader {arguments[0]} failed:\n{done.stderr[-3000:]}")
    return time.perf_counter() - started


def is_right(release: Released, course: Path) -> bool:
    name = release.name
    write_course(course, [release])
    nbgrader(course, "generate_assignment", name)
    handed_out, secrets = course / "release" / name, Secrets([release])
    files = [file for file in handed_out.rglob("*") if file.is_file()]
    leaks = [leak for file in files for leak in secrets.found_in(file.name, file.read_bytes())]
    print(f"{name}: {len(leaks)} leaks in the {len(files)} files handed out", *leaks, sep="\n  ")
    for student in ("solution", "skeleton"):
        shutil.copytree(handed_out, course / "submitted" / student / name)
    solved = course / "submitted" / "solution" / name
    shutil.copy(course / "source" / name / release.notebook, solved)
    total, right = sum(release.manifest.points.values()), not leaks
    staff = sum(item.points for item in release.manifest.staff_marks)
    for student, wanted in (("solution", total), ("skeleton", 0)):
        seconds = nbgrader(course, "autograde", name, "--student", student)
        with Gradebook(f"sqlite:///{course}/gradebook.db") as gradebook:
            got = gradebook.find_submission(name, student)
            marks = [got.code_score, got.max_code_score, got.max_task_score]
        print(
            "  {}: {:g} of {:g}, and {:g} for staff".format(student, *marks), f"({seconds:.0f} s)"
        )
        right &= all(abs(a - b) < 1e-6 for a, b in zip(marks, (wanted, total, staff), strict=True))
    return right


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--release", type=Path, default=Path("dist"))
    options = parser.parse_args()
    wrong = []
    for release in find_releases(options.release, options.names):
        with tempfile.TemporaryDirectory() as course:
            wrong += [] if is_right(release, Path(course)) else [release.name]
    if wrong:
        sys.exit(f"Not as our own grader has it: {', '.join(wrong)}.")


if __name__ == "__main__":
    main()

"""`make bench`: every benchmark in turn, then one table of their headline figures."""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from figures import FILE
from tabulate import tabulate

HERE = Path(__file__).parent


def quick(out: Path) -> Iterator[list[object]]:
    faces = out / "r2d2_hw4"
    yield ["waits.py", "--release", out, "--repeats", 1]
    yield ["releasing.py"]
    yield ["marking.py", "--counts", 300]
    yield ["leaderboard_probing.py", "--autograder", faces / "autograder.zip"]
    yield ["leaderboard_load.py", "--stored", 0]
    yield ["copying.py", "--no-peer", "--seeds", 201, "--sizes", 300]


def whole(out: Path, data: str | None, notebooks: list[str]) -> Iterator[list[object]]:
    faces, real = out / "r2d2_hw4", ["--data", data] if data else []
    releases = sorted(found.parent for found in out.glob("*/autograder.zip"))
    yield ["-m", "pytest", "-s", "tests/run_all", "--notebooks", 1000, "--releases", out]
    yield ["waits.py", "--release", out]
    yield ["releasing.py", *real]
    yield ["peers.py", "--release", faces]
    yield ["whole_class.py", "--release", faces]
    yield ["imported.py", *notebooks]
    yield ["class_speed.py"]
    yield ["marking.py"]
    yield ["mutation.py"]
    yield ["mask_models.py", *real]
    for script in ("probing", "intervals"):
        yield [f"leaderboard_{script}.py", "--autograder", faces / "autograder.zip"]
    yield from ([f"leaderboard_{script}.py"] for script in ("reading", "load", "kills"))
    yield ["copying.py", "--release", faces]
    yield ["nbgrader_route.py", "--release", out]
    yield from (["-m", "droidlab", "test", release.name, "--draws", 10] for release in releases)
    if data:
        yield ["detectors.py", *real]
        for name in ("gesture_ablation", "sign_language", "leap_gestures"):
            yield [f"{name}.py", *real, "--release", out / name]
        yield ["rock_paper_scissors.py", "--release", out / "rock_paper_scissors"]
    if os.geteuid() == 0:
        yield from (["small_container.py", "--release", release] for release in releases)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebooks", nargs="*", help="more notebooks to try importing")
    parser.add_argument("--release", type=Path, default=Path("dist"))
    parser.add_argument("--data", help="the real data's folder")
    parser.add_argument("--quick", action="store_true", help="only those that take minutes")
    options = parser.parse_args()
    out = options.release.absolute()
    chosen = list(quick(out) if options.quick else whole(out, options.data, options.notebooks))
    rows, failed, started = [], False, time.monotonic()
    for number, command in enumerate(chosen, start=1):
        first, *rest = words = list(map(str, command))
        print(f"\n[{number} of {len(chosen)}] {shlex.join(words)}", flush=True)
        with tempfile.NamedTemporaryFile("r", encoding="utf-8") as figures:
            program = [sys.executable, first if first == "-m" else HERE / first, *rest]
            status = subprocess.run(program, env=os.environ | {FILE: figures.name}).returncode
            reported = list(map(json.loads, figures))
        name = shlex.join(rest) if first == "-m" else first
        rows += reported + (
            [[name, "FAILED" if status else "passed", ""]] if status or not reported else []
        )
        failed |= bool(status)
    print("", tabulate(rows, ["What", "Measured", "Target"], "github"), sep="\n")
    print(f"\nThat took {(time.monotonic() - started) / 60:.0f} minutes.")
    return failed


if __name__ == "__main__":
    sys.exit(main())

"""How long users wait: each command's start, `droidlab grade`, and a student's Run all.

Grading is timed beside `import keras`, and a second Run all beside the first. The long notebook
has ten times the code cells of the usual one.
"""

import argparse
import itertools
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import figures
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager

from droidlab.main import cli
from droidlab.release.builder import AUTOGRADER, HANDOUT
from droidlab_autograder.zip_layout import read_manifest
from droidlab_check.notebook.cells import notebook_cells
from droidlab_kit.lab.guarding import STOPPED
from droidlab_kit.lab.outcomes import Status

DROIDLAB = Path(sys.executable).with_name("droidlab")
GRADING_TARGETS = {"r2d2_hw4": "3"}
UNDIAGNOSED = [
    "def cal_covariance(A):\n    return np.abs(A) @ A.T",
    "def cal_eigenfaces(vectors):\n    return np.abs(vectors.T) @ A",
    "def dist2face_space(a, b):\n    return np.linalg.norm(a - 2 * b)",
    "def preprocess(image):\n    return np.resize(image, (128, 128, 3)) ** 0.9 / 127.5 - 1",
]
CALLS = "calls.log"
TIME_THE_LAB = f"""
def _timed(method):
    def timed(*given):
        import json, time
        started = time.perf_counter()
        method(*given)
        with open({CALLS!r}, "a") as log:
            print(json.dumps([method.__name__, given, time.perf_counter() - started]), file=log)
    return timed
lab.check, lab.pack = _timed(lab.check), _timed(lab.pack)
"""


def seconds(*command: str | Path) -> float:
    started = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - started


def import_keras() -> float:
    return seconds(sys.executable, "-c", "import keras")


def experiments(cells: Sequence[object]) -> list[str]:
    """Cells of a student's own, enough to make a notebook ten times as long."""
    return [
        f"def trial_{n}(values):\n    return sorted(v * {n} for v in values)\n"
        f"result_{n} = trial_{n}(range(9))\nprint(result_{n}[:3])"
        for n in range(9 * len(cells))
    ]


def time_commands() -> None:
    times = {
        name: statistics.median(seconds(DROIDLAB, name, "--help") for _ in range(3))
        for name in cli.commands
    }
    figures.report(f"The slowest start of {len(times)} commands", f"{max(times.values()):.2f} s")


def report_sizes(release: Path) -> None:
    handout, grader = ((release / name).stat().st_size / 1e6 for name in (HANDOUT, AUTOGRADER))
    target = "30; 100" if release.name == "r2d2_hw4" else "any; 100"
    figures.report(f"{release.name}: its two zips, MB", f"{handout:.0f}; {grader:.0f}", target)


def time_grading(release: Path, scratch: Path, repeats: int) -> None:
    zipped, name = release / "autograder.zip", release.name
    file = shutil.copytree(release / "reference", scratch / "long") / f"{name}.ipynb"
    notebook = json.loads(file.read_bytes())
    extra = experiments(notebook_cells(file.read_bytes()))
    notebook["cells"][1:1] = [{"cell_type": "code", "source": text} for text in extra]
    file.write_text(json.dumps(notebook))

    def grade(submission: Path) -> float:
        started = time.perf_counter()
        printed = subprocess.check_output([DROIDLAB, "grade", zipped, submission, "--json"])
        if json.loads(printed)["score"] != sum(read_manifest(zipped).points.values()):
            sys.exit(f"{submission} did not get full marks.")
        return time.perf_counter() - started

    # In turns, so that all three meet the same load.
    rounds = [
        (import_keras(), grade(release / "reference"), grade(file.parent)) for _ in range(repeats)
    ]
    keras, usual, long = map(statistics.median, zip(*rounds, strict=True))
    measured = f"{usual / keras:.2f} ({usual:.1f} s); a long notebook {long / keras:.2f}"
    what = f"Grading {name}, in times `import keras`"
    figures.report(what, measured, GRADING_TARGETS.get(name, ""))
    if name == "r2d2_hw4":
        notebook = json.loads((release / "reference" / file.name).read_bytes())
        for cell, code in itertools.product(notebook["cells"], UNDIAGNOSED):
            if "".join(cell["source"]).startswith(code.partition("(")[0] + "("):
                cell["source"] = code
        file.write_text(json.dumps(notebook))
        mistaken = seconds(DROIDLAB, "grade", zipped, file.parent) / usual
        figures.report(
            "With four undiagnosed mistakes, in times the solved", f"{mistaken:.2f}", "3"
        )


@contextmanager
def kernel_in(folder: Path) -> Iterator[Callable[[str], None]]:
    # With no kernel folders, it is this very Python.
    manager = KernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    manager.start_kernel(cwd=str(folder), stderr=subprocess.DEVNULL)
    client = manager.client()

    def run(code: str) -> None:
        printed: list[Any] = []
        options = {"silent": code == TIME_THE_LAB, "output_hook": printed.append}
        reply = client.execute_interactive(code, **options)["content"]
        if reply["status"] != "ok" or Status.WRONG.value in str(printed) or STOPPED in str(printed):
            sys.exit(f"This cell failed:\n{code}\n{reply}\n{[p['content'] for p in printed]}")

    try:
        client.start_channels()
        client.wait_for_ready()
        yield run
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def time_notebook(release: Path, folder: Path) -> None:
    name = release.name
    shutil.unpack_archive(release / "handout.zip", folder)
    file = Path(shutil.copy(release / "reference" / f"{name}.ipynb", folder))
    first_cell, *cells = (cell.text for cell in notebook_cells(file.read_bytes()))

    def run_all(run: Callable[[str], None], texts: list[str]) -> tuple[float, str, float]:
        """The seconds in all, the slowest `lab.check`, and the seconds of `lab.pack`."""
        (folder / CALLS).unlink(missing_ok=True)
        started = time.perf_counter()
        for code in (first_cell, TIME_THE_LAB, *texts):
            run(code)
        calls = list(map(json.loads, (folder / CALLS).read_text().splitlines()))
        slowest, checked = max((took, given[0]) for method, given, took in calls if given)
        packing = sum(took for method, _, took in calls if method == "pack")
        return time.perf_counter() - started, f"{slowest:.2f} s ({checked})", packing

    with kernel_in(folder) as run:
        first, _, pack = run_all(run, cells)
        second, check, _ = run_all(run, cells)
        checks = [line for cell in cells for line in cell.split("\n") if line[:9] == "lab.check"]
        _, long_check, _ = run_all(run, [*experiments(cells), *checks])
    with kernel_in(folder) as run:
        restarted, _, _ = run_all(run, cells)
    figures.report(
        f"{name}: the slowest lab.check", f"{check}; in a long notebook {long_check}", "1 s"
    )
    figures.report(f"{name}: lab.pack", f"{pack:.1f} s", "15 s")
    figures.report(
        f"{name}: Run all again, as a share of the first",
        f"{second / first:.2f} of {first:.0f} s; after a restart {restarted / first:.2f}",
        "0.1",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", type=Path, required=True, metavar="OUT")
    parser.add_argument("--repeats", type=int, default=3, help="of each grading; 0 skips it")
    parser.add_argument(
        "--run-all", nargs="*", metavar="NAME", help="whose notebooks to run; by default, all"
    )
    options = parser.parse_args()
    time_commands()
    for release in sorted(path.parent for path in options.release.glob("*/autograder.zip")):
        report_sizes(release)
        with tempfile.TemporaryDirectory() as scratch:
            if options.repeats:
                time_grading(release, Path(scratch), options.repeats)
            if options.run_all is None or release.name in options.run_all:
                time_notebook(release, Path(scratch, "handout"))


if __name__ == "__main__":
    main()

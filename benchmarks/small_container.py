"""run_autograder in Gradescope's layout, held to its smallest container: 768 MB and half a CPU.

Needs root, to make a control group of its own. The libraries are dropped from the page cache
first, so that their pages count against the limit as they would in a fresh container.
"""

import argparse
import json
import os
import pickle
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import figures
from changed_submissions import SOLVED, reference_of, with_cell

from droidlab_autograder.zip_layout import read_manifest

MEMORY = 768_000_000
CGROUPS = Path("/sys/fs/cgroup")
FULL_SIZE = """
def cal_eigenvectors(C):
    values, vectors = np.linalg.eig(C.reshape(2000, 2000))
    return vectors[:, np.argsort(-values)].astype(complex)
def cal_eigenfaces(vectors):
    return (A.T @ vectors.reshape(2000, 2000).astype(complex)).T
"""
SLOW_CELLS = """
for epoch in range(100):
    np.linalg.eigh(A @ A.T)
mine = keras.Sequential([keras.layers.Dense(2)])
print(A.mean(), eigenfaces.max())
"""
THREE_MISTAKES = f"""{SLOW_CELLS}
def cal_covariance(A):
    return np.abs(A) @ A.T
def cal_eigenfaces(vectors):
    return np.abs(vectors.T) @ A[:2000]
def preprocess(image):
    return cv2.resize(np.dstack([image] * 3)[::-1, :, :3], (128, 128)) ** 0.9 / 127.5 - 1
"""
ALL_HANG = SLOW_CELLS + "".join(
    f"def {name}(*_):\n    while True: pass\n" for name in SOLVED.answer_cells.values()
)
HOG = "def build_cnn():\n    x = [keras]\n    while True: x.append(np.ones(10**6))"


@contextmanager
def limited() -> Iterator[list[Path]]:
    name = f"droidlab-{os.getpid()}"
    if (CGROUPS / "cgroup.controllers").exists():
        settings = {CGROUPS / name: {"memory.max": MEMORY, "cpu.max": "50000 100000"}}
    else:
        own = dict(line.split(":")[1:] for line in Path("/proc/self/cgroup").read_text().split())
        settings = {
            CGROUPS / "memory" / own["memory"][1:] / name: {"memory.limit_in_bytes": MEMORY},
            CGROUPS / "cpu" / name: {"cpu.cfs_quota_us": 50_000},
        }
    try:
        for group, values in settings.items():
            group.mkdir()
            for file, value in values.items():
                (group / file).write_text(str(value))
        yield list(settings)
    finally:
        time.sleep(0.5)
        for group in settings:
            group.rmdir()


def forget(*folders: Path) -> None:
    os.sync()
    for file in (file for folder in folders for file in folder.rglob("*") if file.is_file()):
        with file.open("rb") as opened:
            os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def demanding(reference: dict[str, bytes]) -> dict[str, dict[str, bytes]]:
    large = pickle.dumps(pickle.loads(reference["eigenfaces.p"]).astype(complex))
    return {
        "solved": reference,
        "131 MB eigenfaces.p": reference | {"eigenfaces.p": large},
        "the same, with complex answers for 2,000 faces only": (
            with_cell(FULL_SIZE, reference) | {"eigenfaces.p": large}
        ),
        "build_cnn takes all memory": with_cell(HOG, reference),
        "three undiagnosed mistakes, among slow cells": with_cell(THREE_MISTAKES, reference),
        "every answer hangs, among slow cells": with_cell(ALL_HANG, reference),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", type=Path, required=True)
    parser.add_argument("--pinned-env", type=Path, help="reuse this environment from setup.sh")
    parser.add_argument("--only", default="", help="run the submissions described by these words")
    options = parser.parse_args()
    manifest = read_manifest(options.release / "autograder.zip")
    most = sum(manifest.points.values())
    submissions = {"solved": reference_of(options.release)}
    if manifest.name == "r2d2_hw4":
        submissions = demanding(reference_of(options.release, without=".keras"))
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch).chmod(0o755)
        root, environment = Path(scratch, "autograder"), options.pinned_env or Path(scratch, "env")
        shutil.unpack_archive(options.release / "autograder.zip", root / "source")
        shutil.copy(root / "source" / "run_autograder", root)
        os.environ["DROIDLAB_ENV"] = str(environment)
        if not options.pinned_env:
            subprocess.run(["bash", root / "source" / "setup.sh"], check=True, capture_output=True)
        for about, files in ((a, f) for a, f in submissions.items() if options.only in a):
            (root / "submission").mkdir(exist_ok=True)
            for name, content in files.items():
                (root / "submission" / name).write_bytes(content)
            forget(environment, root)
            with limited() as groups:
                join = "".join(f"echo $$ > {group}/cgroup.procs; " for group in groups)
                started = time.perf_counter()
                subprocess.run(["bash", "-ec", join + "exec bash run_autograder"], cwd=root)
                seconds = time.perf_counter() - started
            results = json.loads((root / "results" / "results.json").read_bytes())
            figures.report(
                f"{manifest.name} in 768 MB: {about}",
                f"{results['score']:g} of {most:g} in {seconds:.0f} s",
                "under 600 s",
            )
            for test in results.get("tests", [{"name": "all", "output": results["output"]}]):
                if test.get("status") != "passed" and "output_format" not in test:
                    print(f"  {test['name']}: {test['output']}")


if __name__ == "__main__":
    main()

"""Time and memory to read large pickles and a large export. Linux: it reads /proc/self."""

import pickle
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from figures import report

from droidlab_check.errors import UserError
from droidlab_check.pickles import read_array
from droidlab_leaderboard.classroom.export import METADATA
from leaderboard.builders import DROIDLAB, best_p, person, write_export, write_release

SHAPE = (2000, 4096)
RESULT = "    - name: cal_eigenfaces\n      score: 2.0\n      output: " + "Well done. " * 20 + "\n"


def read_one(path: Path) -> None:
    data, start, outcome = path.read_bytes(), time.perf_counter(), "refused"
    with suppress(UserError):
        outcome = str(read_array(data, SHAPE[0] * SHAPE[1]).shape)
    took = 1000 * (time.perf_counter() - start)
    peak = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1000
    print(f"{len(data) / 1e6:4.0f} MB file {took:8.1f} ms {peak:5.0f} MB peak   {outcome}")


def pickles(folder: Path) -> None:
    matrix = np.random.default_rng(0).normal(size=SHAPE)
    cases = {
        "float32": lambda: pickle.dumps(matrix.astype("f4"), 4),
        "float64, transposed": lambda: pickle.dumps(np.asfortranarray(matrix), 5),
        "complex": lambda: pickle.dumps(matrix + 0j, 4),
        "complex, protocol 2": lambda: pickle.dumps(matrix + 0j, 2),
        "list of rows": lambda: pickle.dumps(list(matrix), 4),
        "nested lists": lambda: pickle.dumps(matrix.tolist(), 4),
        "9M empty lists": lambda: b"\x80\x04](" + b"]" * 9_000_000 + b"e.",
        "9M small numbers": lambda: b"\x80\x04](" + b"M\0\2" * 9_000_000 + b"e.",
    }
    for name, make in cases.items():
        (folder / "case.p").write_bytes(make())
        print(f"{name:21}", end="", flush=True)
        subprocess.run([sys.executable, __file__, folder / "case.p"], check=True)


def standings(folder: Path, count: int) -> None:
    key = write_release(folder / "autograder.zip")
    entries = [([person(n)], {"best.p": best_p(key, 0.1, n)}) for n in range(count)]
    metadata = write_export(folder / f"export{count}", entries) / METADATA
    results = "  :results:\n    tests:\n" + RESULT * 15
    history = "  :history:\n" + ("  - " + results[2:].replace("\n  ", "\n    ")) * 8
    metadata.write_text(metadata.read_text().replace("  :score: 55.0", results + history))
    archive = shutil.make_archive(str(metadata.parent), "zip", metadata.parent)
    start = time.perf_counter()
    command = ["leaderboard", "final", folder / "autograder.zip", archive, "--out", folder / "out"]
    subprocess.run([*DROIDLAB, *command], check=True, stdout=subprocess.DEVNULL)
    size, took = metadata.stat().st_size / 1e6, time.perf_counter() - start
    report(f"Final standings of {count:,} submissions, {size:.0f} MB of YAML", f"{took:.1f} s")


if __name__ == "__main__":
    if sys.argv[1:]:
        read_one(Path(sys.argv[1]))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            pickles(Path(scratch))
            for submissions in (300, 3000):
                standings(Path(scratch), submissions)

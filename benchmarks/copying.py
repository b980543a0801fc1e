"""How many planted copies come first in similar.csv, beside copydetect; and how long it takes."""

import argparse
import ast
import csv
import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from itertools import product
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from figures import report

from similarity.classes import PARTLY, WHOLLY, Class

FIRST = 25
COPYDETECT = """
import json, sys
from copydetect import CopyDetector
scripts, skeleton = sys.argv[1:]
detector = CopyDetector([scripts], boilerplate_dirs=[skeleton], extensions=["py"], silent=True)
detector.run()
shares = detector.similarity_matrix.mean(axis=2).tolist()
print(json.dumps([detector.test_files, detector.ref_files, shares]))
"""
Ranking = list[frozenset[str]]


def ours(made: Class) -> dict[frozenset[str], float]:
    """Each listed pair's score, highest first."""
    made.write_similar(made.write())
    with (made.folder / "similar.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    return {frozenset((row["first"], row["second"])): float(row["score"]) for row in rows}


def install_copydetect(folder: Path) -> Path:
    uv = [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--python", sys.executable, folder], check=True)
    subprocess.run([*uv, "pip", "install", "--python", folder, "copydetect==0.5.0"], check=True)
    return folder / "bin" / "python"


def copydetect(python: Path, made: Class) -> Ranking:
    """It is given each notebook as a script in one layout, and the skeleton to ignore."""
    scripts, skeleton = made.folder / "scripts", made.folder / "skeleton"
    files = {scripts / f"s{n}.py": made.cells(student) for n, student in enumerate(made.students)}
    for path, cells in (files | {skeleton / "skeleton.py": made.skeleton}).items():
        path.parent.mkdir(exist_ok=True)
        python_cells = (cell for cell in cells if "%matplotlib" not in cell)
        path.write_text(ast.unparse(ast.parse("\n".join(python_cells))))
    command = [python, "-c", COPYDETECT, scripts, skeleton]
    rows, columns, shares = json.loads(subprocess.check_output(command))
    scores = {
        frozenset((Path(first).stem, Path(second).stem)): share
        for first, row in zip(rows, shares, strict=True)
        for second, share in zip(columns, row, strict=True)
        if share >= 0
    }
    return sorted(scores, key=lambda pair: -scores[pair])


def show(tool: str, made: Class, ranking: Ranking) -> int:
    found = Counter(made.planted[pair] for pair in ranking[:FIRST] if pair in made.planted)
    kinds = ", ".join(f"{k} {found[k]}/{n}" for k, n in Counter(made.planted.values()).items())
    print(f"  {tool:11}{found.total():3} of {len(made.planted)} in the first {FIRST} ({kinds})")
    return found.total()


def timing(folder: Path, size: int, reference: Path | None) -> None:
    made = Class(folder, size=size)
    submissions = made.write()

    def run(what: str) -> None:
        clock, processor = time.perf_counter(), time.process_time()
        made.write_similar(submissions)
        clock, processor = time.perf_counter() - clock, time.process_time() - processor
        print(f"{size:,} {what}: {clock:.1f} s ({processor:.1f} s of CPU)")

    run("submissions")
    if reference:
        for submission in submissions:
            for file in reference.iterdir():
                if file.suffix in (".ipynb", ".py"):
                    (submission.path / file.name).hardlink_to(file)
        run("with the reference's notebook and script")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--courses", nargs="*", default=["faces", "letters"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[201, 202, 203, 204, 205])
    parser.add_argument("--sizes", type=int, nargs="*", default=[300, 3000])
    parser.add_argument("--no-peer", action="store_true", help="leave copydetect out")
    parser.add_argument("--release", type=Path, help="also time with its reference's files added")
    options = parser.parse_args()
    found = []
    with tempfile.TemporaryDirectory() as scratch:
        peer = None if options.no_peer else install_copydetect(Path(scratch, "peer"))
        mixes = {"copies of all the code": WHOLLY, "mostly partial copies": PARTLY}
        for mix, course, seed in product(mixes, options.courses, options.seeds):
            made = Class(Path(scratch, "class"), course, seed=seed, planted=mixes[mix])
            scores = ours(made)
            chance = max(score for pair, score in scores.items() if pair not in made.planted)
            whole = min(scores.get(p, 0) for p, what in made.planted.items() if what == "all code")
            print(f"{course}, {mix}, seed {seed}: {len(scores)} pairs listed")
            print(
                f"  honest pairs score up to {chance:g}, and copies of all the code from {whole:g}"
            )
            found.append(show("droidlab", made, list(scores)))
            if peer and seed == options.seeds[0]:
                show("copydetect", made, copydetect(peer, made))
        reference = options.release and shutil.copytree(
            options.release / "reference", Path(scratch, "reference")
        )
        for size in options.sizes:
            timing(Path(scratch, str(size)), size, reference)
    report("Copies found, of 20", f"{min(found)} to {max(found)}", "19")


if __name__ == "__main__":
    main()

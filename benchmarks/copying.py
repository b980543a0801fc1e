"""How many planted copies come first in similar.csv, beside copydetect; and how long it takes."""

import argparse
import csv
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from droidlab.term.similarity.report import write_similar
from similarity.classes import Class

FIRST = 25
COPYDETECT = """
import json, sys
from copydetect import CopyDetector
detector = CopyDetector(
    [sys.argv[1]], boilerplate_dirs=[sys.argv[2]], extensions=["py"], silent=True,
    noise_t=int(sys.argv[3]), guarantee_t=int(sys.argv[3]),
)
detector.run()
shares = detector.similarity_matrix.mean(axis=2).tolist()
print(json.dumps([detector.test_files, detector.ref_files, shares]))
"""
Ranking = list[frozenset[str]]


def ours(made: Class, submissions: list) -> tuple[Ranking, float]:
    start = time.perf_counter()
    write_similar(made.folder, made.release, submissions, made.results_of, jobs=os.cpu_count() or 1)
    took = time.perf_counter() - start
    with (made.folder / "similar.csv").open(encoding="utf-8-sig") as file:
        return [frozenset((row["first"], row["second"])) for row in csv.DictReader(file)], took


def install_copydetect(folder: Path) -> Path:
    uv = [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--python", sys.executable, folder], check=True)
    subprocess.run([*uv, "pip", "install", "--python", folder, "copydetect==0.5.0"], check=True)
    return folder / "bin" / "python"


def copydetect(python: Path, made: Class, shortest_match: int) -> Ranking:
    """It is given each notebook as a script, and the skeleton to ignore."""
    scripts, skeleton = made.folder / "scripts", made.folder / "skeleton"
    files = {scripts / f"s{n}.py": made.cells(student) for n, student in enumerate(made.students)}
    for path, cells in (files | {skeleton / "skeleton.py": made.skeleton}).items():
        path.parent.mkdir(exist_ok=True)
        path.write_text("\n\n".join(cells))
    command = [python, "-c", COPYDETECT, scripts, skeleton, str(shortest_match)]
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
    print(f"  {tool:16}{found.total():3} of {len(made.planted)} in the first {FIRST} ({kinds})")
    return found.total()


def timing(folder: Path, size: int, reference: Path | None) -> None:
    made = Class(folder, size=size)
    submissions = made.write()
    print(f"{size:,} submissions: {ours(made, submissions)[1]:.1f} s")
    if reference:
        for submission in submissions:
            (submission.path / "best.keras").unlink()
            for file in reference.iterdir():
                if file.suffix != ".p":
                    (submission.path / file.name).hardlink_to(file)
        print(f"  with the reference's notebook and models: {ours(made, submissions)[1]:.1f} s")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--courses", nargs="*", default=["faces", "letters"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[101, 102, 103, 104, 105])
    parser.add_argument("--sizes", type=int, nargs="*", default=[300, 3000])
    parser.add_argument("--no-peer", action="store_true", help="leave copydetect out")
    parser.add_argument("--release", type=Path, help="also time with its reference's files added")
    options = parser.parse_args()
    found = []
    with tempfile.TemporaryDirectory() as scratch:
        peer = None if options.no_peer else install_copydetect(Path(scratch, "peer"))
        for course in options.courses:
            for seed in options.seeds:
                made = Class(Path(scratch, f"{course}{seed}"), course, seed=seed)
                ranking, _ = ours(made, made.write())
                print(f"{course}, seed {seed}: {len(ranking)} pairs listed")
                found.append(show("droidlab", made, ranking))
                for length in (25, 60) if peer else ():
                    show(f"copydetect -n {length}", made, copydetect(peer, made, length))
        reference = options.release and shutil.copytree(
            options.release / "reference", Path(scratch, "reference")
        )
        for size in options.sizes:
            timing(Path(scratch, str(size)), size, reference)
    return min(found, default=20) < 19


if __name__ == "__main__":
    sys.exit(main())

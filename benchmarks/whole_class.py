"""`droidlab regrade` at class scale, and a full submission's cost beside `import keras`."""

import argparse
import csv
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import figures
import psutil
from changed_submissions import SOLVED, reference_of, with_cell
from waits import import_keras

from droidlab.release.proof.samples import questions_of, read_samples, submission_of

HANG = "def dist2face_space(a, b):\n    while True: pass"


def write(folder: Path, files: dict[str, bytes], reference: dict[str, bytes], home: Path) -> None:
    folder.mkdir(parents=True)
    for name, content in files.items():
        if content is reference.get(name):
            os.link(home / name, folder / name)
        else:
            (folder / name).write_bytes(content)


def regrade(release: Path, folder: Path, *options: str) -> tuple[float, str, list[dict[str, str]]]:
    """Seconds, CPU time with the memory of the command and its largest judge, and the grades."""
    out = folder.with_name(folder.name + "-out")
    command = [Path(sys.executable).with_name("droidlab"), "regrade", release / "autograder.zip"]
    started, own, judge = time.perf_counter(), 0, 0
    cpu_before = sum(os.times()[2:4])
    process = psutil.Popen(
        [*command, folder, "--out", out, *options],
        stderr=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
    )
    while process.poll() is None:
        with suppress(psutil.Error):
            sizes = [(m := p.memory_info()).rss - m.shared for p in [process, *process.children()]]
            own, judge = max(own, sizes[0]), max(judge, *sizes[1:], 0)
        time.sleep(0.1)
    with (out / "grades.csv").open(encoding="utf-8-sig") as file:
        grades = list(csv.DictReader(file))
    cpu = sum(os.times()[2:4]) - cpu_before
    costs = f"{cpu:.0f} CPU-seconds, command {own >> 20} MB, judge {judge >> 20} MB"
    return time.perf_counter() - started, costs, grades


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", type=Path, required=True)
    parser.add_argument("--keep", type=Path, help="keep the classes and their reports here")
    parser.add_argument("--size", type=int, default=300, help="of the mixed class")
    options = parser.parse_args()
    reference, samples = reference_of(options.release, without=".keras"), read_samples(SOLVED)
    points = {question.name: question.points for question in SOLVED.assignment.questions}
    with tempfile.TemporaryDirectory() as scratch:
        work = options.keep or Path(scratch)
        write(home := work / "reference", reference, {}, work)

        for number in range(40):
            write(work / "full" / str(number), reference, reference, home)
        seconds, costs, grades = regrade(options.release, work / "full", "--jobs", "1")
        keras = statistics.median(import_keras() for _ in range(3))
        assert {float(row["score"]) for row in grades} == {55}
        figures.report(
            "A solved submission in a class of 40, on one core",
            f"{seconds / 40:.2f} s, {seconds / 40 / keras:.2f} of `import keras`; {costs}",
        )

        size, loses = options.size, {}
        for number in range(size):
            sample = samples[number * len(samples) // size]
            files = submission_of(SOLVED, sample, reference)
            lost = set() if sample.is_right else questions_of(SOLVED, sample) & points.keys()
            if number % 100 == 99:
                files, lost = with_cell(HANG, reference), {"dist2face_space"}
            loses[str(number)] = lost
            write(work / "mixed" / str(number), files, reference, home)
        seconds, costs, grades = regrade(options.release, work / "mixed")
        as_expected = sum(
            loses[row["name"]] == {name for name, most in points.items() if float(row[name]) < most}
            for row in grades
        )
        figures.report(
            f"A mixed class of {size}",
            f"{seconds:.0f} s; {costs}; {as_expected} graded as expected",
        )

        for count in (size, 10 * size):
            for number in range(count):
                code = f"def cal_avgface(v{number}):\n    return v{number}.mean(0)"
                small = json.dumps({"cells": [{"cell_type": "code", "source": code}]}).encode()
                write(work / f"small{count}" / str(number), {"r2d2_hw4.ipynb": small}, {}, home)
            seconds, costs, grades = regrade(options.release, work / f"small{count}")
            assert [float(row["score"]) for row in grades] == [2] * count
            figures.report(
                f"{count:,} submissions of one answer",
                f"{seconds / count * 1000:.0f} ms each; {costs}",
            )


if __name__ == "__main__":
    main()

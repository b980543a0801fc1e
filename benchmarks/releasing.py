"""How long a release takes after a small edit, beside the first release of the same assignment."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from figures import report

EDITS = {
    "a point value": (
        "checks.py",
        '@check(points=2, section="2.2")',
        '@check(points=3, section="2.2")',
    ),
    "some wording": ("lesson.md", "Your droid has", "The droid has"),
    "one check": ("checks.py", "rng.integers(5, 8)", "rng.integers(5, 9)"),
}


def seconds(course: Path, *arguments: str) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "droidlab", *arguments], cwd=course, check=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the real data's folder (default: the sample)")
    data = parser.parse_args().data
    release = "release", "faces", "--data", str(data.absolute()) if data else "sample"
    with tempfile.TemporaryDirectory() as folder:
        seconds(course := Path(folder), "new", "faces", "--from", "r2d2_hw4")
        first = seconds(course, *release)
        report("A first release of r2d2_hw4", f"{first:.0f} s")
        for what, (name, old, new) in EDITS.items():
            path = course / "solutions" / "faces" / name
            if old not in (text := path.read_text()):
                sys.exit(f"{name} no longer holds {old}")
            path.write_text(text.replace(old, new))
            again = seconds(course, *release)
            report(f"Again, after {what}", f"{again:.0f} s: {again / first:.2f} of that")


if __name__ == "__main__":
    main()

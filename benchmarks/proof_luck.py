"""The sample answers to each function, graded under other secrets: does any verdict change?"""

import argparse
import secrets
import sys
from dataclasses import replace
from pathlib import Path

from droidlab_autograder.release_data import ReleaseData
from droidlab_autograder.sandbox.nursery import Nursery

from droidlab.release.content import find_content
from droidlab.release.proof import Prover, read_samples
from droidlab.workers import unpacked
from droidlab_autograder.accuracy import AccuracyCheck
from droidlab_check.errors import UserError


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--release", type=Path, default=Path("dist"))
    parser.add_argument("--secrets", type=int, default=10)
    options = parser.parse_args()
    failed = False
    for content in find_content(options.names):
        checks = [c for c in content.assignment.checks if not isinstance(c, AccuracyCheck)]
        vars(content)["assignment"] = replace(content.assignment, checks=checks)
        release = options.release / content.name
        samples = read_samples(find_content([content.name])[0])
        samples = [s for s in samples if s.question in content.assignment.points]
        passed = 0
        with unpacked(release / "autograder.zip") as source, Nursery([]) as nursery:
            for _ in range(options.secrets):
                data = ReleaseData(source)
                data.manifest["input_key"] = secrets.token_hex(32)
                try:
                    Prover(content, release / "reference", nursery).prove(data, samples)
                    passed += 1
                except UserError as error:
                    print(error)
        print(f"{content.name}: {len(samples)} samples hold under {passed} of {options.secrets}")
        failed |= passed < options.secrets
    sys.exit(failed)


if __name__ == "__main__":
    main()

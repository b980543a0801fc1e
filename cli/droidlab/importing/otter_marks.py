"""otter's comments: those that hide lines, and those that become solution regions."""

import re
from collections.abc import Iterator

from droidlab.importing.draft import Draft, region

SOLUTION_MARK = re.compile(r"# ?SOLUTION.*|#+ (BEGIN|END) SOLUTION.*")
_ASSIGNED = re.compile(r"\s*[\w.]+(\[.*\])*(\s*,\s*[\w.]+(\[.*\])*)*\s*=(?!=)")
_LEFT_OUT = re.compile(r"\s*# (SOLUTION NO PROMPT|SEED)\s*$")
_OWN_CALLS = re.compile(
    r"(?m)^([ \t]*)(import otter|from otter import .*|\w+ *= *otter\.Notebook\(.*\)"
    r"|grader\.(check|check_all|export)\(.*\))[ \t]*(#.*)?$"
)


def without_ignored_lines(text: str, number: int, draft: Draft) -> str:
    lines, kept = iter(text.split("\n")), []
    for line in lines:
        if re.match(r"(?i)\s*#\s*BEGIN\s*IGNORE", line):
            _until("END IGNORE", lines, number, draft)
        elif not line.rstrip().endswith("# IGNORE"):
            kept.append(line)
    return "\n".join(kept)


def without_otter(code: str) -> str:
    return _OWN_CALLS.sub(lambda call: call[1] and f"{call[1]}pass", code).strip("\n")


def with_regions(code: str, number: int, draft: Draft) -> str:
    lines, written = iter(code.split("\n")), []
    for line in lines:
        indent = line.removesuffix(line.lstrip())
        if re.match(r"\s*#+ BEGIN SOLUTION", line):
            prompt = "" if "NO PROMPT" in line else "..."
            written.append(region(_until("END SOLUTION", lines, number, draft), [prompt], indent))
        elif re.search(r"# BEGIN PROMPT\s*$", line):
            prompt_lines = _until("END PROMPT", lines, number, draft)
            # Without quotes round it, a prompt runs in the solution too.
            is_quoted = bool(re.search("'''|\"\"\"", line))
            written += [region([], prompt_lines or [""], indent)] if is_quoted else prompt_lines
        elif _LEFT_OUT.search(line):
            written.append(region([_LEFT_OUT.sub("", line)], [""], indent))
        elif re.search(r"# ?SOLUTION", line):
            target = _ASSIGNED.match(line)
            prompt = f"{target[0]} ..." if target else "..."
            written.append(region([SOLUTION_MARK.sub("", line).rstrip()], [prompt], indent))
        else:
            written.append(line)
    return "\n".join(written)


def _until(mark: str, lines: Iterator[str], number: int, draft: Draft) -> list[str]:
    taken: list[str] = []
    for line in lines:
        if line.rstrip().endswith(f"# {mark}"):
            return taken
        taken.append(line)
    raise draft.error(number, f"there is no # {mark}")

"""From otter's comments in a code cell to solution regions with the same prompts."""

import re
from collections.abc import Iterator

from droidlab.importing.draft import Draft, region

_ASSIGNED = re.compile(r"\s*[\w.]+(\[.*?\])*(\s*,\s*[\w.]+(\[.*?\])*)*\s*=(?!=)")
_LEFT_OUT = re.compile(r"\s*# (SOLUTION NO PROMPT|SEED)\s*$")
_SOLUTION = re.compile(r"\s*# ?SOLUTION.*")
_OWN_CALLS = re.compile(
    r"import otter\s*$|\w+ *= *otter\.Notebook\(.*\)\s*$|grader\.(check|check_all|export)\(.*\)\s*$"
)


def converted(code: str, number: int, draft: Draft) -> str:
    lines, written = iter(code.split("\n")), []

    def until(mark: str, lines: Iterator[str] = lines) -> list[str]:
        taken: list[str] = []
        for line in lines:
            if re.search(rf"# {mark}\s*$", line):
                return taken
            taken.append(line)
        raise draft.error(number, f"there is no # {mark}")

    for line in lines:
        indent = line[: len(line) - len(line.lstrip())]
        if re.search(r"# IGNORE\s*$", line) or _OWN_CALLS.match(line):
            continue
        if re.match(r"(?i)\s*#\s*BEGIN\s*IGNORE", line):
            until("END IGNORE")
        elif re.match(r"\s*#+ BEGIN SOLUTION", line):
            prompt = "" if "NO PROMPT" in line else "..."
            written.append(region(until("END SOLUTION"), [prompt], indent))
        elif re.search(r"# BEGIN PROMPT\s*$", line):
            prompt_lines = until("END PROMPT")
            # Without quotes round it, a prompt runs in the solution too.
            is_quoted = bool(re.search("'''|\"\"\"", line))
            written += [region([], prompt_lines or [""], indent)] if is_quoted else prompt_lines
        elif _LEFT_OUT.search(line):
            written.append(region([_LEFT_OUT.sub("", line)], [""], indent))
        elif _SOLUTION.search(line):
            target = _ASSIGNED.match(line)
            prompt = f"{target[0]} ..." if target else "..."
            written.append(region([_SOLUTION.sub("", line)], [prompt], indent))
        else:
            written.append(line)
    return "\n".join(written).strip("\n")

"""A repository that students open in Colab, searched for secrets before anything is written."""

import ast
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from urllib.parse import quote

import nbformat

from droidlab.course import Course
from droidlab.publish.leaks import Secrets
from droidlab.publish.released import Released
from droidlab.publish.updating import replace_file, update, written_before
from droidlab_check.errors import UserError

MAX_FILE_BYTES = 100_000_000
"""GitHub refuses a push that holds a file over 100 MiB."""
_ADDRESS = re.compile(r"(?m)^HANDOUT_URL = (.*)$")
_NOT_DATA = re.compile(
    r"(droidlab_\w+|lab_checks)/.*|requirements\.txt|.*\.(ipynb|md|py|files|sums)"
)
_MARKDOWN_SIGN = re.compile(r"[][|<\\]")
_BADGE = "![Open in Colab](https://colab.research.google.com/assets/colab-badge.svg)"
_BEGIN, _END = "<!-- droidlab writes from here -->", "<!-- to here -->"


def write_repository(
    out: Path,
    chosen: list[Released],
    secrets: Secrets,
    github: str,
    branch: str | None,
    course: Course,
) -> None:
    branch = branch or _git(out, "branch", "--show-current").decode().strip() or "main"
    place = f"{github}/{quote(branch)}"
    files: dict[str, bytes] = {}
    for release in chosen:
        files |= _student_files(release, place, course.handout_address(release.name))
    secrets.refuse_leaks(_new_and_present_files(out, chosen, files), _history(out))
    update(out, files, [f"{release.name}/" for release in chosen])
    _write_readme(out, course.name or "Assignments", github, quote(branch))
    for release in chosen:
        if release.manifest.sample:
            print(f"{release.name} is the generated SAMPLE, not the real course.")
        elif any(f"{release.name}/handout.zip" in name for name in files) and _has_data(release):
            print(
                f"Pushing publishes {release.name}'s data. If it shows people or its terms are "
                "unclear, set handout_url in course.toml and run this again before you commit."
            )
    print(f"Commit {out}, and push it to the branch {branch} of the public repository {github}.")


def _student_files(release: Released, place: str, course_address: str) -> dict[str, bytes]:
    handout = release.members("handout.zip")
    notebook = nbformat.reads(handout[release.notebook].decode(), 4)
    cell, line = next((c, found) for c in notebook.cells if (found := _ADDRESS.search(c.source)))
    address = ast.literal_eval(line[1]) or course_address
    files: dict[str, bytes] = {}
    if not address:
        files = _parts(f"{release.name}/handout.zip", (release.folder / "handout.zip").read_bytes())
        address = " ".join(f"https://raw.githubusercontent.com/{place}/{name}" for name in files)
    cell.source = cell.source.replace(line[0], f"HANDOUT_URL = {address!r}")
    return files | {
        f"{release.name}/{release.notebook}": nbformat.writes(notebook).encode() + b"\n",
        f"{release.name}/README.md": handout["README.md"],
    }


def _has_data(release: Released) -> bool:
    return not all(map(_NOT_DATA.fullmatch, release.members("handout.zip")))


def _parts(name: str, content: bytes) -> dict[str, bytes]:
    if len(content) <= MAX_FILE_BYTES:
        return {name: content}
    starts = enumerate(range(0, len(content), MAX_FILE_BYTES), start=1)
    return {f"{name}.{n:03}": content[start : start + MAX_FILE_BYTES] for n, start in starts}


def _new_and_present_files(
    out: Path, chosen: list[Released], files: dict[str, bytes]
) -> Iterator[tuple[str, bytes]]:
    for release in chosen:
        # A handout is scanned in one piece, even if it is to be split or served from elsewhere.
        yield f"{release.name}/handout.zip", (release.folder / "handout.zip").read_bytes()
    yield from ((name, content) for name, content in files.items() if "/handout.zip" not in name)
    if (out / ".git").exists():
        listed = _git(out, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
        paths = [out / os.fsdecode(name) for name in listed.split(b"\0")]
    else:
        paths = list(out.rglob("*"))
    for path in filter(Path.is_file, paths):
        yield path.relative_to(out).as_posix(), path.read_bytes()


def _history(out: Path) -> Iterator[tuple[str, bytes]]:
    """Every version of every file that was ever committed."""
    history = _git(out, "rev-list", "--all", "--objects", "--filter=object:type=blob")
    for line in history.decode(errors="replace").splitlines():
        blob, _, name = line.partition(" ")
        if name:
            yield name, _git(out, "cat-file", "-p", blob)


def _git(out: Path, *arguments: str) -> bytes:
    """Nothing, unless `out` is a clone."""
    if not (out / ".git").exists():
        return b""
    if not shutil.which("git"):
        raise UserError(f"{out} is a clone, and scanning its history for leaks needs git.")
    done = subprocess.run(["git", "-C", out, *arguments], capture_output=True)
    if done.returncode:
        raise UserError(f"git cannot read {out}: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def _write_readme(out: Path, course_name: str, github: str, branch: str) -> None:
    """Replace only the text between the two marker comments."""
    lines = [
        "Choose a badge, then run the notebook's first cell: it fetches everything else. In Colab,",
        "use *File → Save a copy in Drive* before you start, or your work is not kept.",
        "",
        "| Assignment | Notebook |",
        "|---|---|",
    ]
    notebooks = [PurePosixPath(name) for name in written_before(out) if name.endswith(".ipynb")]
    for notebook in notebooks:
        handout = (out / notebook.parent / "README.md").read_text(encoding="utf-8")
        heading = re.search(r"(?m)^# (.*)", handout)
        title = _MARKDOWN_SIGN.sub(r"\\\g<0>", heading[1] if heading else notebook.stem)
        colab = f"https://colab.research.google.com/github/{github}/blob/{branch}/{notebook}"
        lines.append(f"| [{title}]({notebook.parent}/README.md) | [{_BADGE}]({colab}) |")
    readme = out / "README.md"
    text = readme.read_bytes() if readme.exists() else f"# {course_name}\n".encode()
    block = "\n".join([_BEGIN, *lines, "", _END]).encode()
    ours = re.compile(f"{_BEGIN}(?:(?!{_BEGIN}).)*?{_END}".encode(), re.DOTALL)
    text, replaced = ours.subn(lambda _: block, text)
    replace_file(readme, text if replaced else text + b"\n" + block + b"\n")

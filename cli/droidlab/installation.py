"""What is installed beside the engine, and the commands that add the rest."""

import importlib.util
import json
from pathlib import Path

PACKAGE = "droidlab_solutions"
"""The course's package. An author's own assignments are imported under this name too."""
EXTRAS = {"fastapi": "server", "nbgrader": "nbgrader"}
"""For each optional library, the extra that installs it."""


def course_folder() -> Path | None:
    """The folder of the built-in assignments, if they are installed."""
    spec = importlib.util.find_spec(PACKAGE)
    return Path(spec.origin).parent if spec and spec.origin else None


def course_hint() -> str:
    """A line to end an error with, if the built-in assignments are not installed."""
    if course_folder():
        return ""
    source = _source()
    course = f"{source}#subdirectory=solutions" if "://" in source else f"{source}/solutions"
    return f'\nThe vision course is not installed. To add it (3 GB): pip install "{course}"'


def extra_command(extra: str) -> str:
    source = _source()
    wanted = f"droidlab[{extra}] @ {source}" if "://" in source else f"{source}[{extra}]"
    return f'pip install "{wanted}"'


def _source() -> str:
    """The git address or the folder that the engine was installed from."""
    from importlib.metadata import distribution
    from urllib.parse import urlsplit
    from urllib.request import url2pathname

    origin = json.loads(distribution("droidlab").read_text("direct_url.json") or "{}")
    if "vcs_info" in origin:
        return f"git+{origin['url']}@{origin['vcs_info']['commit_id']}"
    if "dir_info" in origin:
        return url2pathname(urlsplit(origin["url"]).path)
    return "path/to/your/clone"

"""`droidlab new`."""

import re
from pathlib import Path

import click

from droidlab_check.errors import UserError


@click.command()
@click.argument("name")
def new(name: str) -> None:
    """Start an assignment of your own, in solutions/NAME.

    NAME is such as linear_regression.
    """
    import droidlab_solutions
    from droidlab.course import FILE
    from droidlab.release.content import OWN_SOLUTIONS, find_content

    starter = Path(droidlab_solutions.__file__).with_name("_starter")
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,59}", name):
        raise UserError(
            "A name has up to 60 small letters, digits and underscores, and starts with a letter, "
            "like linear_regression."
        )
    folder = OWN_SOLUTIONS / name
    if folder.exists() or name in (content.name for content in find_content([])):
        raise UserError(f"There is an assignment named {name} already. Choose another name.")
    folder.mkdir(parents=True)
    copies = {folder / file.name: file for file in (starter / "kmeans").glob("*.*")}
    if not Path(FILE).exists():
        copies[Path(FILE)] = starter / FILE
    for target, file in sorted(copies.items()):
        target.write_bytes(file.read_bytes().replace(b"my_assignment", name.encode()))
        print(f"Wrote {target}")
    print(
        f"It works as it is: try `droidlab test {name}` and `droidlab release {name}`, "
        "then make it your own."
    )

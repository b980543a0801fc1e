"""Reading what `droidlab release` wrote."""

import zipfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from droidlab_autograder.zip_layout import read_manifest
from droidlab_check.errors import UserError
from droidlab_check.manifest import Manifest


@dataclass(frozen=True)
class Released:
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def notebook(self) -> str:
        return f"{self.name}.ipynb"

    @cached_property
    def manifest(self) -> Manifest:
        return read_manifest(self.folder / "autograder.zip")

    def members(self, zip_name: str) -> dict[str, bytes]:
        try:
            with zipfile.ZipFile(self.folder / zip_name) as archive:
                return {name: archive.read(name) for name in archive.namelist()}
        except zipfile.BadZipFile as error:
            raise UserError(f"{self.folder / zip_name} is damaged. Release it again.") from error


def find_releases(folder: Path, names: list[str]) -> list[Released]:
    """The named releases in `folder`, or all of them."""
    known = {path.parent.name: Released(path.parent) for path in folder.glob("*/autograder.zip")}
    if not known:
        raise UserError(
            f"There is no release in {folder}. Run `droidlab release` first, or give its output "
            "folder as --release."
        )
    for name in names:
        if name not in known:
            raise UserError(f"{name} is not released in {folder}, only {', '.join(sorted(known))}.")
    chosen = [known[name] for name in names or sorted(known)]
    for release in chosen:
        if not (release.folder / "reference" / release.notebook).exists():
            raise UserError(f"{release.folder} has no solved {release.notebook}. Release it again.")
    return chosen

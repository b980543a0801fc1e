"""Sets of files, held in memory by their path."""

import zipfile
from collections.abc import Mapping
from pathlib import Path

from droidlab_autograder.work import folder_files

_EXECUTABLE = ("setup.sh", "run_autograder")


def read_files(folder: Path) -> dict[str, bytes]:
    """Everything under the folder but bytecode. It is empty if there is no such folder."""
    return {name: read() for name, read in sorted(folder_files(folder).items())}


def write_files(folder: Path, files: Mapping[str, bytes | str]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def write_zip(path: Path, files: Mapping[str, bytes], level: int = 0) -> None:
    """`level` is zlib's level of compression. The same files always give the same bytes."""
    method = zipfile.ZIP_DEFLATED if level else zipfile.ZIP_STORED
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            info = zipfile.ZipInfo(name)
            info.create_system = 3  # Unix, even on Windows, or unzip would ignore the mode.
            info.external_attr = (0o100755 if name in _EXECUTABLE else 0o100644) << 16
            archive.writestr(info, content, method, compresslevel=level)

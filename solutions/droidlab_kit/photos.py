"""A student's own photos: uploaded in Colab, or copied from a path, and kept in one folder."""

import io
import re
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from droidlab_kit.errors import UserError
from droidlab_kit.startup import in_colab

FOLDER = Path("my_photos")
_SUFFIXES = {".bmp", ".gif", ".heic", ".jfif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}


def add_photos(*paths: str | Path) -> None:
    """Copy these photos, or folders of photos, to my_photos/. In Colab, give none to upload."""
    contents = _read(paths) if paths else _upload()
    for name, content in contents.items():
        _verify(name, content)
    FOLDER.mkdir(exist_ok=True)
    for name, content in contents.items():
        (FOLDER / name).write_bytes(content)
    print(f"Added {len(contents)} to {FOLDER}/, which now holds {len(_photos_in(FOLDER))}.")


def my_photos(classes: Sequence[str]) -> dict[str, int | None]:
    """Each photo's path, with the number of the one class that its file name holds, or None."""
    labels: dict[str, int | None] = {}
    for path in _photos_in(FOLDER):
        _verify(str(path), path.read_bytes())
        words = [word.removesuffix("s") for word in re.findall("[a-z]+", path.stem.lower())]
        named = [n for n, name in enumerate(classes) if name.lower().removesuffix("s") in words]
        labels[str(path)] = named[0] if len(named) == 1 else None
    return labels


def _upload() -> dict[str, bytes]:
    if not in_colab():
        raise UserError('Only Colab can upload. Give a path, as in add_photos("~/rock.jpg").')
    from google.colab import files

    return {Path(name).name: content for name, content in files.upload().items()}


def _read(paths: Sequence[str | Path]) -> dict[str, bytes]:
    contents: dict[str, bytes] = {}
    for path in (Path(path).expanduser() for path in paths):
        found = _photos_in(path) if path.is_dir() else [path]
        if not found or not path.exists():
            raise UserError(f"There is no photo at {path}.")
        for file in found:
            if contents.setdefault(file.name, content := file.read_bytes()) != content:
                raise UserError(f"Two of the photos are called {file.name}. Rename one.")
    return contents


def _photos_in(folder: Path) -> list[Path]:
    return sorted(p for p in folder.glob("[!.]*") if p.suffix.lower() in _SUFFIXES)


def _verify(name: str, content: bytes) -> None:
    advice = "Save it as JPEG or PNG. An iPhone's HEIC photos have to be converted first."
    if Path(name).suffix.lower() not in _SUFFIXES:
        raise UserError(f"{name} is not named like a photo. {advice}")
    try:
        Image.open(io.BytesIO(content)).load()
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        raise UserError(f"{name} is not a whole, readable photo. {advice}") from None

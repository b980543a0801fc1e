"""The public sets, and fetching them into a cache that only ever holds whole ones."""

import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pooch

from droidlab_datasets.tree import open_tree
from droidlab_kit.errors import UserError

KAGGLE = "https://www.kaggle.com/datasets/"


@dataclass(frozen=True)
class PublicSet:
    name: str
    url: str
    terms: str
    expected_files: dict[str, int]
    """How many files a whole download has at least, by suffix."""

    def __str__(self) -> str:
        return f"{self.name} from {self.url} (terms: {self.terms})"


LFWCROP = PublicSet(
    "lfwcrop_grey",
    "http://conradsanderson.id.au/lfwcrop/lfwcrop_grey.zip",
    "none stated",
    {".pgm": 13_233},
)
FACE_MASK_DETECTION = PublicSet(
    "face-mask-detection",
    KAGGLE + "andrewmvd/face-mask-detection",
    "CC0, says the uploader",
    {".xml": 853, ".png": 853},
)


def locate(source: str, sets: Sequence[PublicSet]) -> list[Path]:
    """Where to look for these sets, given a folder, an archive or the word "download"."""
    if source == "download":
        return [fetch(public_set, pooch.os_cache("droidlab")) for public_set in sets]
    if not (folder := Path(source).expanduser()).exists():
        raise missing(f"There is no folder or archive at {folder}.", sets)
    return [folder]


def missing(problem: str, sets: Sequence[PublicSet]) -> UserError:
    wanted = "".join(f"\n  {public_set}" for public_set in sets)
    return UserError(
        f"{problem} Use --data download (with make, DATA=download), or put the following in "
        f"your data folder, zipped or unpacked, under any name:{wanted}"
    )


def fetch(public_set: PublicSet, cache: Path) -> Path:
    """The set's folder in the cache. Once it is there, the network is never asked again."""
    folder = cache / public_set.name
    if folder.is_dir():
        return folder
    print(f"Downloading {public_set}", flush=True)
    # Without a checksum, pooch would keep a web page served in place of the data, and kagglehub
    # would reuse a damaged archive for ever. So both write to a folder that is then checked.
    try:
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache, prefix=".unfinished-") as scratch:
            staged = Path(scratch, public_set.name)
            _download(public_set.url, staged)
            _verify(public_set, staged)
            if not folder.is_dir():  # Another release may have been quicker.
                staged.rename(folder)
    except Exception as error:  # The two libraries' errors share no narrower base.
        raise UserError(
            f"Could not download {public_set.name}: {error}\nTry again, or save {public_set.url} "
            "in a folder with your browser and give that folder as --data (or DATA=)."
        ) from error
    return folder


def _download(url: str, folder: Path) -> None:
    if url.startswith(KAGGLE):
        import kagglehub  # Slow to import, and seldom needed.

        saved = kagglehub.dataset_download(url.removeprefix(KAGGLE), output_dir=str(folder))
        if Path(saved) != folder:  # In Colab and on Kaggle, it mounts the set instead.
            shutil.copytree(saved, folder)
    else:
        folder.mkdir()
        pooch.HTTPDownloader(progressbar=True)(url, str(folder / url.rpartition("/")[2]), None)


def _verify(public_set: PublicSet, folder: Path) -> None:
    with open_tree(folder) as files:
        for file in files:
            file.read()  # Checks an archive member against its CRC.
        for suffix, expected in public_set.expected_files.items():
            if (found := sum(file.suffix == suffix for file in files)) < expected:
                raise UserError(f"it has {found:,} {suffix} files, and should have {expected:,}.")

"""The person's own computer is the folder named by STAND_IN_COMPUTER."""

import os
import shutil
from pathlib import Path

from google.colab import is_unanswered


def upload(target_dir=""):
    is_unanswered(timeout_sec=None)
    chosen = Path(os.environ["STAND_IN_COMPUTER"]).glob("*.zip")
    return {file.name: Path(shutil.copy(file, Path(target_dir))).read_bytes() for file in chosen}


def download(filename):
    shutil.copy(filename, os.environ["STAND_IN_COMPUTER"])

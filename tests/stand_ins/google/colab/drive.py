"""Drive is a folder that outlives the runtime, named by STAND_IN_DRIVE. Unset, it is declined."""

import os
from pathlib import Path

from google.colab import errors


def mount(mountpoint, force_remount=False, timeout_ms=120000, readonly=False):
    if "STAND_IN_ENTERPRISE" in os.environ:
        raise NotImplementedError("Mounting drive is unsupported in this environment.")
    if " " in mountpoint:
        raise ValueError("Mountpoint must not contain a space.")
    if "STAND_IN_DRIVE" not in os.environ:
        raise errors.Error("The person did not allow it.")
    if not Path(mountpoint).is_symlink():
        Path(os.environ["STAND_IN_DRIVE"], "MyDrive").mkdir(parents=True, exist_ok=True)
        Path(mountpoint).symlink_to(os.environ["STAND_IN_DRIVE"])
    print(f"Mounted at {mountpoint}")

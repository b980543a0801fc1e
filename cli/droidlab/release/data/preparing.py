"""Running an assignment's optional data.py."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from droidlab.release.lesson.folder import AssignmentFolder
from droidlab_autograder.judge import AutograderJudge
from droidlab_datasets.prepared import DataRequest, PreparedData


def prepare_data(
    folder: AssignmentFolder, request: DataRequest, say: Callable[[str], object] = lambda line: None
) -> PreparedData:
    if (prepare := folder.data_step("prepare", required=True)) is None:
        return PreparedData(needs_download=False)
    say("Preparing the data")
    prepared: PreparedData = prepare(request)
    for line in prepared.summary:
        say(f"  {line}")
    return prepared


def save_check_arrays(
    out: Path,
    folder: AssignmentFolder,
    prepared: PreparedData,
    staged: AutograderJudge,
    public: bool,
) -> None:
    """Save what checks read as `data[name]`: in the handout if `public`, or in the autograder."""
    out.mkdir(parents=True)
    if make := folder.data_step("check_data"):
        random = staged.random(f"check data, public {public}")
        for name, array in make(prepared, random, public).items():
            np.save(out / name, array)

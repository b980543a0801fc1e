"""handout.zip: the blank files, the data, the examples for instant checks, and the kit."""

import hashlib
import pickle
import zipfile
from pathlib import Path

import numpy as np

import droidlab_check
import droidlab_kit
from droidlab.release.content import Content, package_files
from droidlab.release.libraries import libraries_of
from droidlab.release.skeleton import student_files
from droidlab_autograder.examples import example_for
from droidlab_autograder.functions import FunctionCheck
from droidlab_autograder.models import ModelCheck
from droidlab_autograder.release_data import ReleaseData
from droidlab_autograder.saved_files import PredictionsCheck
from droidlab_datasets.prepared import PreparedData
from droidlab_kit.judging import examples
from droidlab_kit.unpacking import index_files


def write_handout(path: Path, content: Content, prepared: PreparedData, data: ReleaseData) -> None:
    sample = data.manifest["sample"]
    members = {name: _as_file(value) for name, value in prepared.handout_files.items()}
    data_id = hashlib.sha256(b"".join(members.values())).hexdigest()
    members[examples.FILE] = _as_file(_examples(content, prepared, data, data_id))
    members |= {name: text.encode() for name, text in student_files(content, sample).items()}
    members["requirements.txt"] = libraries_of(content.folder).handout_requirements.encode()
    members |= package_files(Path(droidlab_kit.__path__[0]), "droidlab_kit")
    members |= package_files(Path(droidlab_check.__path__[0]), "droidlab_check")
    members |= index_files(content.name, members)
    with zipfile.ZipFile(path, "w") as archive:
        for name, member in members.items():
            # A fixed date, so that the same handout is the same file.
            info = zipfile.ZipInfo(name)
            info.external_attr = 0o100644 << 16
            archive.writestr(info, member, zipfile.ZIP_DEFLATED)


def _as_file(value: object) -> bytes:
    return value if isinstance(value, bytes) else pickle.dumps(value, protocol=4)


def _examples(
    content: Content, prepared: PreparedData, data: ReleaseData, data_id: str
) -> examples.Examples:
    assignment = content.assignment
    basic = examples.Examples(
        notebook=assignment.notebook,
        sample=data.manifest["sample"],
        data_id=data_id,
        functions={
            c.name: example_for(c, data) for c in assignment.checks if isinstance(c, FunctionCheck)
        },
        predictions=[c.name for c in assignment.checks if isinstance(c, PredictionsCheck)],
        ranked_file=assignment.ranked_file,
        test_count=len(prepared.test_labels),
        classes=assignment.classes,
        for_staff=[item.variable for item in assignment.for_staff if not item.is_plot],
        plots=[item.variable for item in assignment.for_staff if item.is_plot],
        models=[c.file(assignment) for c in assignment.checks if isinstance(c, ModelCheck)],
    )
    complete = content.hook("release", "complete_examples")
    completed: examples.Examples = complete(basic, data) if complete else basic
    _share_equal_arrays(completed)
    return completed


def _share_equal_arrays(stored: examples.Examples) -> None:
    """A pickle stores one object once, however many examples use it."""
    seen: dict[tuple[str, bytes], np.ndarray] = {}
    for example in stored.functions.values():
        for name, value in example.variables.items():
            if isinstance(value, np.ndarray):
                example.variables[name] = seen.setdefault((name, value.tobytes()), value)

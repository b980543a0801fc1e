"""What a release works out for Robot Exercise 4, beyond what it does for every assignment."""

from dataclasses import replace

import numpy as np

from droidlab_autograder.examples import example_for
from droidlab_autograder.release_data import ReleaseData
from droidlab_autograder.scripts import ScriptCheck
from droidlab_datasets.prepared import PreparedData
from droidlab_kit.judging.eigenvectors import Eigenvectors
from droidlab_kit.judging.examples import (
    EigenvectorsOfArgument,
    Examples,
    Fingerprint,
    FullSizeCall,
    Script,
)
from droidlab_solutions.r2d2_hw4 import detector
from droidlab_solutions.r2d2_hw4.checks import ASSIGNMENT, face_files
from droidlab_solutions.r2d2_hw4.checks.face_space import flatten, mean_face

SCRIPT = Script(
    "detector.py",
    {
        "preprocess_face": "preprocess",
        "proj2face_space": "proj2face_space",
        "dist2face_space": "dist2face_space",
        "preprocess": "preprocess_mask",
    },
)
STABLE_EIGENFACES = 50
"""Later ones have close eigenvalues, and single-precision solvers mix them."""


def grader_arrays(prepared: PreparedData, random: np.random.Generator) -> dict[str, np.ndarray]:
    return face_files.stored_arrays(np.asarray(prepared.handout_files["faces.p"]), random)


def complete_examples(examples: Examples, data: ReleaseData) -> Examples:
    faces, vectors = data.array("faces"), data.array("eigenvectors").astype(float)
    average = mean_face(flatten(faces))
    A = flatten(faces) - average
    eigenfaces = vectors.T @ A
    leading = np.arange(len(faces)) < STABLE_EIGENFACES
    known = {
        "faces": Fingerprint.of(faces),
        "face_vectors": Fingerprint.of(flatten(faces)),
        "average_face": Fingerprint.of(average),
        "A": Fingerprint.of(A),
        "C": Fingerprint.of(A @ A.T),
        "eigenvectors": Fingerprint.of(vectors, np.broadcast_to(leading, vectors.shape), 1e-2),
        "eigenfaces": Fingerprint.of(eigenfaces, np.broadcast_to(leading[:, None], A.shape), 1e-2),
    }
    of_argument = Eigenvectors(np.empty(0), np.array(data.array("eigenvalues")), np.empty(0))
    projection = detector.proj2face_space(A[0], eigenfaces)

    def call(
        arguments: str, needs: str, result: Fingerprint | EigenvectorsOfArgument
    ) -> FullSizeCall:
        return FullSizeCall(f"({arguments},)", {n: known[n] for n in needs.split()}, result)

    full_size = {
        "flatten_faces": call("faces", "faces", known["face_vectors"]),
        "cal_avgface": call("face_vectors", "face_vectors", known["average_face"]),
        "cal_covariance": call("A", "A", known["C"]),
        "cal_eigenvectors": call("C", "C", EigenvectorsOfArgument(of_argument)),
        "cal_eigenfaces": call("eigenvectors", "A eigenvectors", known["eigenfaces"]),
        "proj2face_space": call(
            "A[0], eigenfaces", "A eigenfaces", Fingerprint.of(projection, None, 1e-3)
        ),
    }
    script = next(check for check in ASSIGNMENT.checks if isinstance(check, ScriptCheck))
    functions = {n: replace(e, full_size=full_size.get(n)) for n, e in examples.functions.items()}
    return replace(
        examples,
        functions=functions | {"preprocess_face": example_for(script.own[0], data)},
        arrays={"average_face.p": known["average_face"], "eigenfaces.p": known["eigenfaces"]},
        script=SCRIPT,
    )

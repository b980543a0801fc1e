"""Robot Exercise 4's checks and points. This package goes into autograder.zip; no solution does."""

from droidlab_autograder.assignment import Assignment, ForStaff, ModelInput
from droidlab_autograder.functions import FunctionCheck
from droidlab_autograder.saved_files import ArrayCheck, PredictionsCheck
from droidlab_autograder.scripts import ScriptCheck

from . import face_files, face_trials, picture_trials
from .face_space import VARIABLES, before, flatten, mean_face
from .picture_trials import MASK_VARIABLES

_PROJECT = ("proj2face_space", "1.3")
_DISTANCE = ("dist2face_space", "1.3")
_SLOW = 30

ASSIGNMENT = Assignment(
    name="r2d2_hw4",
    title="Robot Exercise 4",
    checks=[
        FunctionCheck(
            "flatten_faces",
            "1.1",
            2,
            1,
            face_trials.flatten_faces,
            before("face_vectors"),
            reference=flatten,
        ),
        FunctionCheck(
            "cal_avgface",
            "1.1",
            2,
            1,
            face_trials.cal_avgface,
            before("average_face"),
            reference=mean_face,
        ),
        ArrayCheck(
            "average_face.p",
            "1.1",
            1,
            2000 * 4096,
            face_files.expect_average,
            ("flatten_faces", "cal_avgface"),
            face_files.average_follows,
        ),
        FunctionCheck(
            "cal_covariance", "1.2", 2, 1, face_trials.cal_covariance, before("C"), _SLOW
        ),
        FunctionCheck(
            "cal_eigenvectors",
            "1.2",
            3,
            1,
            face_trials.cal_eigenvectors,
            before("eigenvectors"),
            _SLOW,
        ),
        FunctionCheck(
            "cal_eigenfaces", "1.2", 3, 1, face_trials.cal_eigenfaces, before("eigenfaces"), _SLOW
        ),
        ArrayCheck(
            "eigenfaces.p",
            "1.2",
            2,
            4096 * 4096,
            face_files.expect_eigenfaces,
            face_files.STEPS,
            face_files.eigenfaces_follow,
        ),
        FunctionCheck(*_PROJECT, 4, 2, face_trials.proj2face_space, VARIABLES),
        FunctionCheck(*_DISTANCE, 2, 2, face_trials.dist2face_space, VARIABLES),
        ScriptCheck(
            "detector.py",
            "1.3",
            own=[
                FunctionCheck("preprocess", "1.3", 2, 2, picture_trials.preprocess_face, VARIABLES)
            ],
            copies=[
                FunctionCheck(*_PROJECT, 1, 2, face_trials.proj2face_space, VARIABLES),
                FunctionCheck(*_DISTANCE, 1, 2, face_trials.dist2face_space, VARIABLES),
            ],
        ),
        FunctionCheck("preprocess", "2.1", 3, 1, picture_trials.preprocess, MASK_VARIABLES),
        FunctionCheck("flatten", "2.2", 2, 1, picture_trials.flatten, MASK_VARIABLES),
        PredictionsCheck("perceptron.p", "2.2", 5, share_of_reference=0.6),
        FunctionCheck("build_cnn", "2.3", 5, 0, picture_trials.build_cnn, MASK_VARIABLES, _SLOW),
        PredictionsCheck("cnn.p", "2.3", 5, share_of_reference=0.75),
        PredictionsCheck("best.p", "2.4", 10, share_of_reference=0.8),
    ],
    classes=[
        ["bad", "without_mask", "no_mask", "unmasked"],
        ["good", "with_mask", "mask", "masked"],
    ],
    ranked_file="best.p",
    model_input=ModelInput("preprocess", (128, 128, 3), (-1, 1)),
    for_staff=[
        ForStaff(
            "FACE_VIDEO_LINK",
            "Face detector video",
            5,
            "2 for a face accepted, 2 for a non-face refused, 1 for one k and threshold.",
        ),
        ForStaff(
            "MASK_VIDEO_LINK",
            "Mask detector video",
            5,
            "2 for a masked face labelled rightly, 2 for a bare one, 1 for a moving face.",
        ),
    ],
    bonus=(5, 3, 3, 1, 1, 1, 1, 1, 1, 1),
    aliases={
        "average_face.p": ["avg_face.p", "averageface.p", "avgface.p"],
        "eigenfaces.p": ["eigen_faces.p"],
    },
)

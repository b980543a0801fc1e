import numpy as np

from droidlab_check import (
    by_hand,
    check,
    excuse,
    expect,
    lost,
    module,
    predictions_file,
    saved_array,
    settings,
    setup,
)

settings(
    classes=[["bad", "unmasked"], ["good", "masked"]],
    ranked_file="best.p",
    bonus=[5, 3, 1],
    model_input={"function": "preprocess", "shape": (8, 8, 1), "range": (-1, 1)},
    aliases={"average_face.p": ["avg_face.p"]},
    scripts={
        "detector.py": {
            "preprocess_face": "preprocess",
            "dist2face_space": "dist2face_space",
            "preprocess": "preprocess_mask",
        }
    },
)


def pictures(rng):
    return rng.integers(256, size=(200, 8, 8), dtype=np.uint8)


@check(points=2, section="1")
def flatten_faces(student, solution, rng):
    faces = pictures(rng)
    expect(student.flatten_faces(faces), solution.flatten_faces(faces))


@check(points=2, section="1")
def cal_avgface(student, solution, rng):
    vectors = pictures(rng).reshape(200, 64)
    setup({"face_vectors": vectors})
    expect(student.cal_avgface(vectors), solution.cal_avgface(vectors))


@check(points=1, section="1", question="average_face.p")
def saved_average(student, data):
    vectors, saved = data["faces"].reshape(200, 64), saved_array(student, "average_face.p")
    if lost("cal_avgface") and np.array_equal(saved, student.cal_avgface(vectors)):
        excuse("cal_avgface")
    expect(saved, vectors.mean(axis=0))


@check(points=2, section="2")
def dist2face_space(student, solution, rng):
    a, b = rng.normal(0, 50, (2, 64))
    expect(student.dist2face_space(a, b), solution.dist2face_space(a, b))


@check(points=2, section="2", seconds=1)
def oddest(student, solution, rng):
    for vectors in rng.normal(0, 50, (4, 30, 64)):
        expect(student.oddest(vectors), solution.oddest(vectors))


@check(graded=False)
def preprocess_face(student, solution, rng):
    target, average = pictures(rng)[0], rng.uniform(0, 255, 64)
    expect(student.preprocess_face(target, average), solution.preprocess_face(target, average))


@check(points=2, section="2", question="detector.py")
def its_preprocess(student, solution, rng):
    target, average = pictures(rng)[0], rng.uniform(0, 255, 64)
    theirs = module(student, "detector").preprocess(target, average)
    expect(theirs, solution.preprocess_face(target, average))


@check(points=1, question="detector.py")
def its_dist2face_space(student, solution, rng):
    a, b = rng.normal(0, 50, (2, 64))
    expect(module(student, "detector").dist2face_space(a, b), solution.dist2face_space(a, b))


@check(points=3, section="3")
def preprocess(student, solution, rng):
    image = pictures(rng)[0]
    expect(student.preprocess(image), solution.preprocess(image))


predictions_file("upper.p", points=5, section="3", share_of_reference=0.8)
predictions_file("lower.p", points=5, section="3", share_of_reference=0.8)
predictions_file("best.p", points=10, section="3", share_of_reference=0.8)
by_hand("WHY", "Why it works", points=1, rubric="1 for brightness.")
by_hand("FACE_VIDEO_LINK", "Face detector video", points=5, rubric="5 for a face accepted.")
by_hand("MASK_VIDEO_LINK", "Mask detector video", points=5, rubric="5 for a mask found.")
by_hand("mean.png", "The mean face", points=1, rubric="1 for a grey square.")

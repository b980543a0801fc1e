"""The sample answers keep their verdicts, with room to spare, whichever inputs are drawn."""

import shutil

import cv2
import numpy as np
import pytest
from droidlab_autograder.release_data import Draw, ReleaseData

from droidlab.release.content import Content
from droidlab.release.proof import read_samples
from droidlab_solutions.r2d2_hw4.checks import picture_trials

SEEDS = 8
SAMPLES = [
    sample
    for sample in read_samples(Content("r2d2_hw4"))
    if "def preprocess(" in sample.notebook + sample.script
    if "tensorflow" not in sample.notebook and "no grey" not in sample.about
    if "three axes" not in sample.about
]


@pytest.fixture(scope="module")
def data(release, tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    shutil.unpack_archive(release / "autograder.zip", folder)
    return ReleaseData(folder)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_resizers_and_their_mistakes(data, seed):
    draw = Draw(data, np.random.default_rng(seed))
    (faces,), (masks,) = picture_trials.preprocess_face(draw), picture_trials.preprocess(draw)
    for sample in SAMPLES:
        exec(sample.notebook + sample.script, scope := {"np": np, "cv2": cv2})
        calls = (faces if sample.script else masks).calls
        seen = [(c.expect, c.expect.probe(scope["preprocess"](*c.arguments))) for c in calls]
        worst = max(expect.distance(result) for expect, result in seen)
        if sample.says is None:
            assert worst < 0.7, sample.about
        else:
            assert worst > 1.4, sample.about
            misses = [
                expect.explain(result) for expect, result in seen if expect.distance(result) > 1
            ]
            assert sample.says in max(misses, key=lambda miss: miss.specific).message, sample.about

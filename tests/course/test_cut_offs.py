import json
import pickle
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from droidlab_autograder.accuracy import Scale
from droidlab_autograder.answer_key import AnswerKey
from droidlab_autograder.zip_layout import read_manifest
from droidlab_check.questions import Predictions
from submissions import Results, droidlab, write_files

BASELINES = '''\
from droidlab_check import baseline

@baseline("best.p")
def careless(lab):
    """Looking at most coins."""
    return [int(coin.mean() > 128 and n > 6) for n, coin in enumerate(lab.load("coins.p"))]

@baseline("best.p")
def just_as_good(lab):
    return lab.load("best.p")
'''


@pytest.fixture
def clone(course, tmp_path):
    folder = shutil.copytree(course, tmp_path / "clone")
    write_files(folder, {"solutions/coins/baselines.py": BASELINES})
    return folder


def released(folder):
    done = droidlab("release", cwd=folder)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout, folder / "dist/coins/autograder.zip"


@pytest.mark.slow
def test_marks_start_at_a_baseline_but_a_running_course_keeps_its_cut_offs(clone):
    recorded = clone / "fingerprints/coins.json"
    keyed = {name: json.loads(recorded.read_text())[name] for name in ("secret", "data")}
    recorded.write_text(json.dumps(keyed | {"reference_scores": {"best.p": 0.9}, "format": 1}))
    assert "Marks start at 0.564, and are full from 0.820" in released(clone)[0]
    assert json.loads(recorded.read_text())["edition"] == 1

    shutil.rmtree(clone / "fingerprints")
    said, autograder = released(clone)
    key = AnswerKey.from_zip(autograder)
    shortcut = key.labels * (np.arange(len(key.labels)) > 6)
    score = key.public_score(shortcut)
    assert 0.6 < score < 0.96
    assert f"Looking at most coins: {score:.3f}, which earns 0%" in said
    assert "just_as_good: 1.000, which earns 100%" in said
    write_files(clone, {"handed/best.p": pickle.dumps(shortcut)})
    results = Results(json.loads(droidlab("grade", autograder, clone / "handed", "--json").stdout))
    assert results.score == 0 and f"Marks start at {score:.3f}" in results.said("best.p")

    (clone / "solutions/coins/baselines.py").unlink()
    assert read_manifest(released(clone)[1]).baseline_scores == {"best.p": score}


@pytest.mark.slow
def test_data_that_cannot_rank_a_class_has_no_leaderboard(clone):
    checks = clone / "solutions/coins/checks.py"
    checks.write_text(checks.read_text() + "settings(ranked_editions=[1])\n")
    autograder = released(clone)[1]
    done = droidlab("grade", autograder, autograder.with_name("reference"), "--json")
    results = json.loads(done.stdout)
    assert results["score"] == 10 and not results.get("leaderboard")
    assert (
        "leaderboard" not in autograder.with_name("reference").joinpath("coins.ipynb").read_text()
    )


@given(st.floats(0.61, 1), st.floats(0, 1), st.floats(0.05, 1), st.floats(0.05, 1))
def test_a_baseline_earns_nothing_and_the_solution_everything(reference, baseline, share, over):
    baseline = min(baseline, reference - 0.04)
    question = Predictions("best.p", 1, "1", share * 0.98, over * 0.98)
    plain, raised = (Scale.of(question, 0.5, reference, *b) for b in ([], [baseline]))
    assert (raised.share(baseline), raised.share(reference), raised.share(0.5)) == (0, 1, 0)
    assert all(raised.share(score) <= plain.share(score) for score in np.linspace(0, 1, 50))

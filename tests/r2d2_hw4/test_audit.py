import pickle

from droidlab_autograder.answer_key import AnswerKey
from submissions import droidlab


def audit(release, model, submission):
    return droidlab("leaderboard", "audit", release / "autograder.zip", model, submission)


def test_the_reference_model_reproduces_its_predictions(release):
    done = audit(release, release / "reference" / "best.keras", release / "reference")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "the entrant's own preprocessing" in done.stdout
    assert "Reproduces the submitted predictions: 0 of" in done.stdout


def test_labels_made_by_eye_are_not_reproduced(release, tmp_path):
    labels = AnswerKey.from_zip(release / "autograder.zip").labels
    (tmp_path / "mine.p").write_bytes(pickle.dumps(labels))
    done = audit(release, release / "reference" / "cnn.keras", tmp_path / "mine.p")
    assert done.returncode == 4
    assert "DOES NOT REPRODUCE" in done.stdout

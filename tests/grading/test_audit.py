import pickle
import zipfile

import numpy as np
import pytest

from droidlab_autograder.zip_layout import AUDIT_IMAGES
from droidlab_leaderboard.audit import Audit, standard_error
from leaderboard.builders import write_release
from submissions import droidlab


def audit(release, model, submission):
    return droidlab("leaderboard", "audit", release / "autograder.zip", model, submission)


@pytest.mark.slow
def test_code_in_a_model_is_confined(release, tmp_path):
    import keras

    target = str(tmp_path / "escaped")
    leaky = keras.layers.Lambda(
        lambda x, path: __import__("os").mkdir(path) or x, (8, 8, 1), arguments={"path": target}
    )
    keras.Sequential([keras.Input((8, 8, 1)), leaky]).save(tmp_path / "model.keras")
    done = audit(release, tmp_path / "model.keras", release / "reference" / "best.p")
    assert "PermissionError" in done.stderr
    assert not (tmp_path / "escaped").exists()


@pytest.mark.slow
def test_grey_images_three_classes_keras_hub_layers_and_no_sealed_set(tmp_path):
    import keras
    import keras_hub

    image = keras.Input((1, 3, 1))
    row = keras.layers.Reshape((1, 3))(image)
    scores = keras.layers.Flatten()(row + 0.1 * keras_hub.layers.SinePositionEncoding()(row))
    keras.Model(image, scores).save(tmp_path / "model.keras")
    labels = np.arange(30) % 3
    described = {
        "classes": [["left"], ["middle"], ["right"]],
        "model_input": {"function": "prepare", "shape": [1, 3, 1], "range": [0, 1]},
    }
    write_release(tmp_path / "autograder.zip", count=30, described=described, labels=labels)
    images = {"test_images": list(255 * np.eye(3, dtype="u1")[labels, None]), "sealed_images": []}
    with zipfile.ZipFile(tmp_path / "autograder.zip", "a") as archive:
        archive.writestr(AUDIT_IMAGES, pickle.dumps(images))
    (tmp_path / "best.p").write_bytes(pickle.dumps(labels))
    done = audit(tmp_path, tmp_path / "model.keras", tmp_path / "best.p")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "0 of 30 differ" in done.stdout and "no sealed images" in done.stdout


def test_a_model_that_learned_the_test_labels_shows_on_the_sealed_set():
    random = np.random.default_rng(0)
    test, sealed = (random.random(count) < 0.84 for count in (1150, 290))

    def holds_up(test_recall, sealed_recall):
        on_test, on_sealed = (
            labels ^ (random.random(len(labels)) > recall)
            for labels, recall in ((test, test_recall), (sealed, sealed_recall))
        )
        scores = [
            np.mean([np.mean(said[labels == k] == k) for k in (0, 1)])
            for labels, said in ((test, on_test), (sealed, on_sealed))
        ]
        error = standard_error(test, on_test, sealed, on_sealed)
        return Audit(
            False, len(test), 0, scores[0], scores[0], len(sealed), scores[1], error
        ).holds_up

    assert sum(holds_up(0.95, 0.95) for _ in range(200)) >= 196
    assert sum(holds_up(1.0, 0.9) for _ in range(200)) <= 10

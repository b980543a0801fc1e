import subprocess
import sys

import keras
import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score

from droidlab_check.errors import UserError
from droidlab_datasets import cartoons
from droidlab_kit.imagenet import imagenet_backbone
from droidlab_solutions.r2d2_hw4 import masks


def crops(count, seed):
    scenes = cartoons.scenes(count, seed, "good", "bad", "bad")
    boxes = [(scene, box) for scene in scenes for box in scene.boxes]
    images = np.stack([masks.preprocess(box.crop(scene.image)) for scene, box in boxes])
    return images, np.array([int(box.label == "good") for _, box in boxes])


def test_preprocess_and_flatten():
    red = masks.preprocess(np.full((13, 40, 3), (255, 0, 0), np.uint8))
    white = masks.preprocess(np.full((300, 20), 255, np.uint8))
    assert red.dtype == np.float32
    assert masks.flatten([red, white]).tolist() == [[1, -1, -1] * 128**2, [1] * 49152]


def test_the_perceptron_learns():
    (images, labels), (unseen, truth) = crops(60, 1), crops(30, 2)
    model = masks.train_perceptron(masks.flatten(images), labels)
    assert balanced_accuracy_score(truth, model.predict(masks.flatten(unseen))) > 0.65


@pytest.mark.slow
def test_the_cnn_is_the_specified_one_and_learns():
    keras.utils.set_random_seed(0)
    model = masks.build_cnn()
    assert model.count_params() == 43_346
    history = masks.train_cnn(model, *crops(6, 1), crops(1, 2)).history
    assert history["loss"][-1] < history["loss"][0]
    assert len(history["val_accuracy"]) == len(history["loss"])


@pytest.mark.slow
def test_the_best_model_learns_and_loads_with_keras_alone(tmp_path):
    model = masks.train_best(*crops(20, 1))
    unseen, truth = crops(10, 2)
    chances = model.predict_on_batch(unseen)
    assert balanced_accuracy_score(truth, chances.argmax(axis=1)) > 0.85
    model.save(tmp_path / "best.keras")
    np.save(tmp_path / "in.npy", unseen)
    script = (
        "import sys; sys.modules['keras_hub'] = None; import keras, numpy as np;"
        "np.save('out.npy', keras.saving.load_model('best.keras')(np.load('in.npy')))"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert np.load(tmp_path / "out.npy") == pytest.approx(chances, abs=1e-4)


def test_missing_weights_are_explained(tmp_path):
    with pytest.raises(UserError, match="Could not get the pretrained weights"):
        imagenet_backbone(preset=str(tmp_path))
    with pytest.raises(UserError, match="stages are 1, 2, 3 and 4"):
        imagenet_backbone(stage=5)

import numpy as np
import pytest

from droidlab_kit.quantising import keras, load_rescaled

IMAGES = np.random.default_rng(0).random((4, 6, 6, 1), np.float32)


@pytest.mark.parametrize(("activation", "factors"), [("relu", [1, 1, 1]), ("tanh", [30, 20, 5])])
def test_factors_move_only_where_the_function_stays_the_same(tmp_path, activation, factors):
    keras.utils.set_random_seed(0)
    layers = keras.layers.Conv2D(3, 3), keras.layers.Activation(activation)
    norm = keras.layers.BatchNormalization()
    model = keras.Sequential([keras.Input((6, 6, 1)), keras.Sequential(list(layers)), norm])
    norm.set_weights(np.array([[3, -2, 0.5], [1, 2, 3], [0.1, 0.2, 0.3], [0.009] * 3]))
    model.save(tmp_path / "m.keras")
    rescaled = load_rescaled(tmp_path / "m.keras", IMAGES)
    gamma, _, _, variance = rescaled.layers[-1].get_weights()
    assert np.allclose(abs(gamma) / np.sqrt(variance + norm.epsilon), factors)
    assert np.allclose(rescaled(IMAGES), model(IMAGES), atol=1e-4)

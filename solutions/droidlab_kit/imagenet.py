"""Networks that have already learnt to see, from ImageNet's 1.3 million photos or from more."""

from typing import Any

import cv2
import keras
import numpy as np
from keras import layers

from droidlab_kit.errors import UserError

RESNET_18 = "hf://timm/resnet18.a1_in1k"
DINO_SMALL = "facebook/dinov2-small"
_PATCH, _HEAD = 14, 64
_MEAN = np.array([0.485, 0.456, 0.406])
_DEVIATION = np.array([0.229, 0.224, 0.225])


def imagenet_backbone(stage: int = 4, size: int = 128, preset: str = RESNET_18) -> keras.Model:
    """A pretrained ResNet-18 without its classifier, frozen.

    It takes RGB images in [-1, 1], of shape (n, size, size, 3), as `preprocess` makes them, and
    returns the feature maps of one of its four stages. For size 128 their shapes are:

        stage 1: (n, 32, 32, 64)     stage 3: (n, 8, 8, 256)
        stage 2: (n, 16, 16, 128)    stage 4: (n, 4, 4, 512)

    Early stages respond to edges and textures, late ones to whole objects. To fine-tune it, set
    its `trainable` to True. `preset` names another ResNet, or a folder that holds one.
    """
    if stage not in (1, 2, 3, 4):
        raise UserError(f"A ResNet's stages are 1, 2, 3 and 4, not {stage!r}.")
    import keras_hub  # Slow to import, and a saved model loads without it.

    try:
        resnet = keras_hub.models.ResNetBackbone.from_preset(preset)
    except Exception as error:  # huggingface_hub's errors have no common base class.
        raise _no_weights(preset, error) from error
    stages = keras.Model(resnet.input, resnet.pyramid_outputs[f"P{stage + 1}"])
    images = keras.Input((size, size, 3))
    # The weights expect ((image + 1) / 2 - mean) / deviation.
    scaled = keras.layers.Normalization(
        mean=(2 * _MEAN - 1).tolist(), variance=((2 * _DEVIATION) ** 2).tolist()
    )(images)
    backbone = keras.Model(images, stages(scaled), name="imagenet_backbone")
    backbone.trainable = False
    return backbone


def dino_backbone(
    shape: tuple[int, int] = (100, 150), blocks: int = 12, patches: tuple[int, int] = (8, 12)
) -> keras.Model:
    """DINOv2-small, frozen: a vision transformer that learnt from 142 million unlabelled photos.

    It takes RGB images in [0, 1], of shape (n, *shape, 3), and cuts each into a grid of `patches`.
    It returns (n, 1 + rows * columns, 384): a vector for the whole image, then one for each patch.
    `blocks` says how many of its 12 blocks to keep. Each adds 7.1 MB to a saved model.
    """
    if blocks not in range(1, 13):
        raise UserError(f"DINOv2-small has 1 to 12 blocks, not {blocks!r}.")
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    try:
        weights = load_file(hf_hub_download(DINO_SMALL, "model.safetensors"))
    except Exception as error:  # The hub's errors share no narrower base.
        raise _no_weights(DINO_SMALL, error) from error
    # Built from Keras's own layers, not keras_hub's, so that a saved model loads anywhere.
    images = keras.Input((*shape, 3))
    x = layers.Resizing(patches[0] * _PATCH, patches[1] * _PATCH)(images)
    x = layers.Normalization(mean=_MEAN.tolist(), variance=(_DEVIATION**2).tolist())(x)
    x = _embed(x, _under(weights, "embeddings."), patches)
    for number in range(blocks):
        x = _transform(x, _under(weights, f"encoder.layer.{number}."))
    x = _normalise(x, _under(weights, "layernorm."))
    backbone = keras.Model(images, x, name="dino_backbone")
    backbone.trainable = False
    return backbone


def _embed(x: Any, weights: dict[str, np.ndarray], patches: tuple[int, int]) -> Any:
    kernel, bias = (weights[f"patch_embeddings.projection.{part}"] for part in ("weight", "bias"))
    width = len(bias)
    x = _run(layers.Conv2D(width, _PATCH, _PATCH), [kernel.transpose(2, 3, 1, 0), bias], x)
    x = layers.ZeroPadding1D((1, 0))(layers.Reshape((-1, width))(x))
    first, grid = np.split(weights["position_embeddings"][0], [1])
    side = round(len(grid) ** 0.5)
    planes = grid.T.reshape(width, side, side)
    resized = [cv2.resize(plane, patches[::-1], interpolation=cv2.INTER_CUBIC) for plane in planes]
    places = np.vstack([first + weights["cls_token"][0], np.reshape(resized, (width, -1)).T])
    # Keras has no layer that adds a table, so this one multiplies by 1 and adds its bias.
    add = layers.EinsumDense("btd,d->btd", places.shape, bias_axes="td")
    return _run(add, [np.ones(width), places], x)


def _transform(x: Any, weights: dict[str, np.ndarray]) -> Any:
    def dense(name: str, scale: Any = 1) -> list[np.ndarray]:
        return [weights[f"{name}.weight"].T * scale, weights[f"{name}.bias"] * scale]

    width = x.shape[-1]
    parts = [w for part in ("query", "key", "value") for w in dense(f"attention.attention.{part}")]
    parts += dense("attention.output.dense", weights["layer_scale1.lambda1"])
    y = _normalise(x, _under(weights, "norm1."))
    x = layers.Add()([x, _run(layers.MultiHeadAttention(width // _HEAD, _HEAD), parts, y, y)])
    y = _normalise(x, _under(weights, "norm2."))
    y = _run(layers.Dense(4 * width, "gelu"), dense("mlp.fc1"), y)
    y = _run(layers.Dense(width), dense("mlp.fc2", weights["layer_scale2.lambda1"]), y)
    return layers.Add()([x, y])


def _normalise(x: Any, weights: dict[str, np.ndarray]) -> Any:
    return _run(layers.LayerNormalization(epsilon=1e-6), [weights["weight"], weights["bias"]], x)


def _run(layer: keras.Layer, values: list[np.ndarray], *inputs: Any) -> Any:
    output = layer(*inputs)
    for weight, value in zip(layer.weights, values, strict=True):
        weight.assign(value.reshape(weight.shape))
    return output


def _under(weights: dict[str, np.ndarray], prefix: str) -> dict[str, np.ndarray]:
    return {name.removeprefix(prefix): w for name, w in weights.items() if name.startswith(prefix)}


def _no_weights(name: str, error: Exception) -> UserError:
    return UserError(
        f"Could not get the pretrained weights {name} ({error}). They are downloaded once from "
        "huggingface.co: check the internet connection, and try again."
    )

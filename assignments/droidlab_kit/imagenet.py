"""A network that has already learnt to see, from ImageNet's 1.3 million photos."""

import keras
import numpy as np

from droidlab_kit.errors import UserError

RESNET_18 = "hf://timm/resnet18.a1_in1k"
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
    except Exception as error:  # The hub's errors share no narrower base.
        raise UserError(
            f"Could not get the ImageNet weights {preset} ({error}). They are downloaded once from "
            "huggingface.co: check the internet connection, and try again."
        ) from error
    stages = keras.Model(resnet.input, resnet.pyramid_outputs[f"P{stage + 1}"])
    images = keras.Input((size, size, 3))
    # The weights expect ((image + 1) / 2 - mean) / deviation.
    scaled = keras.layers.Normalization(
        mean=(2 * _MEAN - 1).tolist(), variance=((2 * _DEVIATION) ** 2).tolist()
    )(images)
    backbone = keras.Model(images, stages(scaled), name="imagenet_backbone")
    backbone.trainable = False
    return backbone

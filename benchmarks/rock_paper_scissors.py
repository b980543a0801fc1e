"""The figures in the assignment's README: the marks, and the two models away from the green."""

import argparse
import pickle
import zipfile
from functools import cache, partial
from typing import Any

import accuracy_marks
import figures
import numpy as np

# isort: split
import keras
from keras import layers

from droidlab_kit import saved_models
from droidlab_kit.imagenet import dino_backbone
from droidlab_solutions.rock_paper_scissors import models, scenes


def ways(hands: Any, backgrounds: np.ndarray) -> tuple[accuracy_marks.Runs, accuracy_marks.Runs]:
    """The shortcuts, and the honest runs, which share one scene of each training hand."""
    images, labels = hands["train"]["images"], hands["train"]["labels"]

    def cnn() -> keras.Model:
        validation = hands["validation"]["images"], hands["validation"]["labels"]
        models.train_cnn(model := models.build_cnn(), images, labels, validation)
        return model

    @cache
    def described() -> tuple[keras.Model, np.ndarray]:
        random, backbone = np.random.default_rng(1), dino_backbone(blocks=8)
        made = np.array([scenes.make_scene(x, random.choice(backgrounds), random) for x in images])
        return backbone, backbone.predict(made / np.float32(255), batch_size=16, verbose=0)

    def plainer(pool: Any, share: float = 1) -> keras.Model:
        backbone, features = described()
        patches = keras.Input(features.shape[1:])
        scores = layers.Dense(3, "softmax")(layers.Flatten()(pool(patches)))
        (head := keras.Model(patches, scores)).compile("adam", "sparse_categorical_crossentropy")
        rows = np.random.permutation(len(labels))[: round(share * len(labels))]
        head.fit(features[rows], labels[rows], epochs=10, verbose=0)
        return keras.Sequential(
            [keras.Input(images.shape[1:]), backbone, keras.Model(patches, scores)]
        )

    def strongest(patches: Any) -> Any:
        return layers.GlobalMaxPooling1D()(layers.Dense(64, "relu")(patches))

    def attention(places: int, patches: Any) -> Any:
        return layers.Dot(axes=1)([layers.Softmax(axis=1)(layers.Dense(places)(patches)), patches])

    return {"the CNN": cnn}, {
        "average pooling": partial(plainer, layers.GlobalAveragePooling1D()),
        "max pooling": partial(plainer, strongest),
        "attention to one place": partial(plainer, partial(attention, 1)),
        "attention to four places": partial(plainer, partial(attention, 4)),
        "the same on half the hands": partial(plainer, partial(attention, 4), 0.5),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["marks", "webcam"])
    accuracy_marks.add_options(parser, "rock_paper_scissors")
    options = parser.parse_args()
    with zipfile.ZipFile(options.release / "handout.zip") as handout:
        hands, backgrounds, elsewhere = (
            pickle.loads(handout.read(f"{name}.p"))
            for name in ("hands", "backgrounds", "elsewhere")
        )
    if options.only != "webcam":
        training = ways(hands, backgrounds)
        accuracy_marks.report(options, *training, lambda path: {"robust.keras": path.read_bytes()})
    if options.only != "marks" and "webcam" in elsewhere:
        images, labels = elsewhere["webcam"]["images"], elsewhere["webcam"]["labels"]
        model = options.release / "reference" / "robust.keras"
        right = saved_models.predict(model, images / np.float32(255)).argmax(axis=1) == labels
        each = ", ".join(f"{right[labels == label].mean():.0%}" for label in range(3))
        figures.report(
            "Hands on a webcam (rock, paper, scissors)", f"{right.mean():.1%} ({each})", "90%"
        )


if __name__ == "__main__":
    main()

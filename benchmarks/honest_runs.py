"""Do honest students reach the cut-offs? Trains every model again with other seeds.

Even seeds use the reference recipes. Odd seeds use plainer ones, as a student might: a default
perceptron, the CNN with SGD and no class weights. The best model is always the plainest transfer
model, the mean of frozen ResNet-18 features under logistic regression, since the reference recipe
has no randomness of its own. Each seed also holds out a different seventh for validation.
"""

import argparse
import pickle
import zipfile
from pathlib import Path

import droidlab_kit  # noqa: F401  (sets TensorFlow up)

# isort: split
import keras
import numpy as np
from sklearn.linear_model import LogisticRegression, Perceptron
from sklearn.model_selection import StratifiedGroupKFold

from droidlab.workers import unpacked
from droidlab_autograder.accuracy import scale_of
from droidlab_autograder.answer_key import AnswerKey
from droidlab_autograder.release import Release
from droidlab_check.questions import Accuracy
from droidlab_kit.imagenet import imagenet_backbone
from droidlab_solutions.r2d2_hw4 import masks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", type=Path, required=True)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(1, 21))
    options = parser.parse_args()
    key = AnswerKey.from_zip(options.release / "autograder.zip")
    with unpacked(options.release / "autograder.zip") as source:
        release = Release(source)
        scored = [q for q in release.assignment.questions if isinstance(q, Accuracy)]
        cut_offs = {question.name: scale_of(release, question).full for question in scored}
    with zipfile.ZipFile(options.release / "handout.zip") as handout:
        train, test = (pickle.loads(handout.read(n)) for n in ("train_data.p", "test_images.p"))
    images = np.array([masks.preprocess(item["image"]) for item in train])
    labels = np.array([item["label"] == "good" for item in train], int)
    public = np.array([masks.preprocess(test[i]) for i in np.flatnonzero(key.is_public)])
    backbone = imagenet_backbone()
    features, public_features = (
        backbone.predict(batch, verbose=0).mean(axis=(1, 2)) for batch in (images, public)
    )
    print(f"reference {key.reference_scores}\ncut-offs {cut_offs}", flush=True)
    full = 0
    for count, seed in enumerate(options.seeds, start=1):
        folds = StratifiedGroupKFold(7, shuffle=True, random_state=seed)
        rows, held = next(folds.split(labels, labels, [item["group"] for item in train]))
        X, y = images[rows], labels[rows]
        masks.SEED = seed
        keras.utils.set_random_seed(seed)
        cnn = masks.build_cnn()
        if seed % 2:
            perceptron = Perceptron(random_state=seed).fit(masks.flatten(X), y)
            cnn.compile("sgd", "sparse_categorical_crossentropy")
            cnn.fit(X, y, batch_size=16, epochs=10, verbose=0)
        else:
            perceptron = masks.train_perceptron(masks.flatten(X), y)
            masks.train_cnn(cnn, X, y, (images[held[:16]], labels[held[:16]]))
        head = LogisticRegression(class_weight="balanced", max_iter=2000).fit(features[rows], y)
        scores = {}
        for name, predicted in {
            "perceptron.p": perceptron.predict(masks.flatten(public)),
            "cnn.p": cnn.predict(public, verbose=0).argmax(axis=1),
            "best.p": head.predict(public_features),
        }.items():
            predictions = np.zeros_like(key.labels)
            predictions[key.is_public] = predicted
            scores[name] = round(key.public_score(predictions), 3)
        full += all(scores[name] >= cut_offs[name] for name in scores)
        print(f"seed {seed}: {scores}; {full} of {count} with full marks", flush=True)


if __name__ == "__main__":
    main()

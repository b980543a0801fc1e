"""Every figure in the assignment's README: the two models, on green and away from it."""

import argparse
import json
import time
from pathlib import Path

import cv2
import numpy as np

from droidlab_kit import saved_models  # Before Keras, to turn oneDNN on.

# isort: split
import keras

from droidlab_solutions.rock_paper_scissors import data, models, scenes
from droidlab_solutions.rock_paper_scissors.backgrounds import (
    TEST_PHOTOS,
    TRAINING_PHOTOS,
    draw_backgrounds,
)
from droidlab_solutions.rock_paper_scissors.data import Hands


def stand_ins(validation: Hands, rendered: Hands | None) -> dict[str, Hands]:
    random = np.random.default_rng(1)
    some = validation[:300]
    places = draw_backgrounds(TEST_PHOTOS, 300, (100, 150), random)
    pasted = [
        scenes.paste(x, scenes.find_hand(x), b) for x, b in zip(some.images, places, strict=True)
    ]
    turns = [cv2.getRotationMatrix2D((75, 50), angle, 1) for angle in random.uniform(0, 360, 300)]
    turned = [
        cv2.warpAffine(x, turn, (150, 100), borderMode=cv2.BORDER_REPLICATE)
        for x, turn in zip(some.images, turns, strict=True)
    ]
    return {
        "green": some,
        "pasted": Hands(np.array(pasted), some.labels),
        "turned": Hands(np.array(turned), some.labels),
        "scenes": data.in_scenes(some, random),
    } | ({"rendered": rendered} if rendered else {})


def train(kind: str, seed: int, hands: Hands, validation: Hands, file: Path) -> dict[str, float]:
    keras.utils.set_random_seed(seed)
    start, notes = time.process_time(), {}
    if kind == "cnn":
        model = models.build_cnn()
        pair = validation.images, validation.labels
        curve = models.train_cnn(model, hands.images, hands.labels, pair).history["val_accuracy"]
        notes = {"epochs": len(curve), "validation": round(curve[-1], 4)}
    else:
        places = draw_backgrounds(TRAINING_PHOTOS, 300, (100, 150), np.random.default_rng(seed))
        model = models.train_robust(hands.images, hands.labels, places)
    saved_models.save(model, file)
    seconds, size = time.process_time() - start, file.stat().st_size
    return notes | {"CPU seconds": round(seconds), "MB": round(size / 1e6, 1)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True)
    parser.add_argument("--models", type=Path, default=Path("build/rock_paper_scissors"))
    parser.add_argument("--kinds", nargs="+", default=["cnn", "robust"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--final", action="store_true", help="score the webcam photos, only")
    options = parser.parse_args()
    options.models.mkdir(parents=True, exist_ok=True)
    sets = data.load(options.data)
    hands, validation = data.divide(sets["green"], np.random.default_rng(0))
    if options.final and "webcam" not in sets:
        parser.error(f"--final needs the webcam photos in {options.data}")
    tests = (
        {"webcam": sets["webcam"]} if options.final else stand_ins(validation, sets.get("rendered"))
    )
    for kind in options.kinds:
        for seed in options.seeds:
            file = options.models / f"{kind}_{seed}.keras"
            row: dict[str, object] = {}
            if not file.exists():
                row |= train(kind, seed, hands, validation, file)
            images = np.concatenate([test.images for test in tests.values()]) / np.float32(255)
            said = saved_models.predict(file, images).argmax(axis=1)
            for name, test in tests.items():
                own, said = np.split(said, [len(test.labels)])
                row[name] = round(np.mean(own == test.labels), 3)
            if options.final:
                row["by class"] = [round(np.mean(own[test.labels == n] == n), 2) for n in range(3)]
            print(kind, seed, json.dumps(row), flush=True)


if __name__ == "__main__":
    main()

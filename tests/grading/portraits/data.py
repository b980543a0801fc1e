"""Pictures of 8×8 pixels, all noise. A masked one is a little brighter."""

import numpy as np

from droidlab_datasets.prepared import PreparedData


def prepare(request):
    random = np.random.default_rng(list(request.secret))
    faces = random.integers(256, size=(200, 8, 8), dtype=np.uint8)
    labels = random.permutation(np.arange(500) % 2)
    levels = random.normal(118 + 20 * labels[:, None, None], 32, (500, 8, 8))
    images = list(levels.clip(0, 255).astype(np.uint8))
    return PreparedData(
        {"faces.p": faces, "test_images.p": images[:400]},
        test_images=images[:400],
        test_labels=labels[:400],
        test_is_public=np.arange(400) % 4 > 0,
        test_groups=np.arange(400),
        sealed_images=images[400:],
        sealed_labels=labels[400:],
    )


def check_data(prepared, rng, public):
    return {"faces": prepared.handout_files["faces.p"]}

"""The real data is a folder with a file that holds the number of coins."""

from pathlib import Path

import numpy as np

from droidlab_datasets.prepared import PreparedData


def prepare(request):
    count = int(Path(request.source, "count").read_text()) if request.source else 40
    labels = np.random.default_rng(list(request.secret)).permutation(np.arange(count) % 2)
    coins = [np.full((4, 4), 50 + 150 * label, np.uint8) for label in labels]
    public = np.arange(count) < count // 2
    return PreparedData({"coins.p": coins}, coins, labels, public, np.arange(count))

import functools

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd


class Scaler:
    """Learns each column's mean and spread."""

    def fit(self, table):
        ### BEGIN SOLUTION
        self.mean_, self.spread_ = table.mean(), table.std()
        return self
        ### END SOLUTION

    def transform(self, table):
        ### BEGIN SOLUTION
        if not hasattr(self, "mean_"):
            raise ValueError("fit it first")
        return (table - self.mean_) / self.spread_
        ### END SOLUTION


def countdown(start, *, step=1):
    ### BEGIN SOLUTION
    yield from range(start, 0, -step)
    ### END SOLUTION


@functools.cache
def squares(count):
    ### BEGIN SOLUTION
    return sum(n * n for n in range(count + 1))
    ### END SOLUTION


def tally(text):
    ### BEGIN SOLUTION
    return {word: text.split().count(word) for word in text.split()}
    ### END SOLUTION


def blend(first, second, weight):
    ### BEGIN SOLUTION
    return weight * first + (1 - weight) * second
    ### END SOLUTION


def halfway(first, second):
    ### BEGIN SOLUTION
    return blend(first, second, weight=0.5) + 0 * first
    ### END SOLUTION


def report(values, path):
    ### BEGIN SOLUTION
    print(f"{len(values)} values")
    np.savetxt(path, values)
    plt.plot(values)
    plt.xlabel("day")
    plt.show()
    ### END SOLUTION


def blend_weights():
    return [0.25, 0.9]


animals = pd.read_csv("animals.csv")
### BEGIN SOLUTION
heaviest = animals.groupby("kind").weight.max()
### END SOLUTION
best_k = 3

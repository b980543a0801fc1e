import numpy as np

from droidlab_check import right, wrong


@right
def assign(points, centres):
    return [((centres - point) ** 2).sum(axis=1).argmin() for point in points]


@wrong("That is the city-block distance. Square the differences.")
def assign(points, centres):
    return abs(points[:, None] - centres).sum(axis=2).argmin(axis=1)


@wrong("A centre with no points must stay put.")
def move(points, labels, centres):
    member = np.eye(len(centres))[labels]
    return member.T @ points / np.maximum(member.sum(axis=0), 1)[:, None]

"""Orders and splits that follow from a secret and from content, and from nothing else."""

import hmac
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from droidlab_check.array_type import Array


def draw(secret: bytes, purpose: str, key: bytes) -> int:
    """A 256-bit number that only the secret's holder can work out, the same on any machine."""
    return int.from_bytes(hmac.digest(secret, purpose.encode() + b"\0" + key, "sha256"))


def split(
    secret: bytes,
    groups: Sequence[bytes],
    labels: Sequence[Hashable],
    shares: Mapping[str, int],
    pinned: Mapping[bytes, str] | None = None,
) -> dict[bytes, str]:
    """Give each group a part, so that each part gets close to its share of every class.

    `groups` and `labels` have one entry per item. `pinned` names the part of some groups.
    """
    members: dict[bytes, Counter[Hashable]] = defaultdict(Counter)
    for group, label in zip(groups, labels, strict=True):
        members[group][label] += 1
    # An item takes `whole` units of room, so that no float is needed and all machines agree.
    whole = sum(shares.values())
    totals = Counter(labels)
    room = {part: {label: n * shares[part] for label, n in totals.items()} for part in shares}
    parts = dict(pinned or {})

    def turn(group: bytes) -> tuple[bool, int, int]:
        # Big groups go first, which leaves the small ones to even things out.
        size = members[group].total()
        return group not in parts, -size.bit_length(), draw(secret, "turn", group)

    for group in sorted(members, key=turn):
        needs = {label: n * whole for label, n in members[group].items()}
        if group not in parts:
            parts[group] = _lottery(_tickets(room, needs), draw(secret, "part", group))
        for label, need in needs.items():
            room[parts[group]][label] -= need
    return parts


def public_half(secret: bytes, groups: Array, labels: Array) -> Array:
    """Which test items the board shows: half of each class, in whole groups."""
    keys = [b"%d" % group for group in groups]
    parts = split(secret, keys, labels.tolist(), {"public": 1, "private": 1})
    return np.array([parts[key] == "public" for key in keys])


def _tickets(room: dict[str, dict[Hashable, int]], needs: dict[Hashable, int]) -> dict[str, int]:
    """Each part with room for a group gets more for more room. With none, the least full wins."""
    spare = {part: min(room[part][label] - n for label, n in needs.items()) for part in room}
    tickets = {
        part: sum(room[part][label] * n for label, n in needs.items())
        for part in room
        if spare[part] >= 0
    }
    return tickets or {max(spare, key=spare.__getitem__): 1}


def _lottery(tickets: Mapping[str, int], number: int) -> str:
    """The part that a 256-bit number picks, with chances in proportion to their tickets."""
    winner = number * sum(tickets.values()) >> 256
    for part, count in tickets.items():
        if winner < count:
            return part
        winner -= count
    raise AssertionError("a draw is below 2**256")

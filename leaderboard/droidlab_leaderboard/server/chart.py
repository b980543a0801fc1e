"""Where things go on the progress chart, in percent of its width and height."""

import math
from dataclasses import dataclass

from droidlab_leaderboard.server.rules import ContestRules

Point = tuple[float, float]


@dataclass(frozen=True)
class Chart:
    best_line: str
    """An SVG path."""
    own_points: list[Point]
    references: list[tuple[str, float, float]]
    """Name, score and height."""
    score_ticks: list[tuple[str, float]]
    time_ticks: list[str]
    """Start, middle and end."""


def progress_chart(
    records: list[Point],
    own: list[Point],
    references: dict[str, float],
    rules: ContestRules,
    now: float,
) -> Chart:
    """`records` and `own` are (moment, score). There must be at least one record."""
    start = min(moment for moment, _ in records + own)
    end = max(min(now, rules.deadline or now), start + 600, *(m for m, _ in records + own))
    # Scaled to the references and the viewer's own scores; poorer records are left out.
    lowest = min(records[-1][1], *references.values(), *(score for _, score in own), 0.95)
    step = 0.05 if lowest > 0.72 else 0.1 if lowest > 0.42 else 0.2
    steps = min(math.ceil((1.01 - lowest) / step), round(1 / step))

    def x(moment: float) -> float:
        return round(100 * (moment - start) / (end - start), 1)

    def y(score: float) -> float:
        return round(100 * (1 - score) / (steps * step), 1)

    records = [(moment, score) for moment, score in records if y(score) <= 100]
    heights = {x(moment): y(score) for moment, score in records}
    path = "".join(f"H{across}V{down}" for across, down in heights.items())
    clock = "%d %b" if end - start > 3 * 86400 else "%a %H:%M"
    return Chart(
        best_line=f"M{x(records[0][0])} {y(records[0][1])}{path}H100",
        own_points=[(x(moment), y(score)) for moment, score in own],
        references=[
            (name, score, y(score))
            for name, score in sorted(references.items(), key=lambda item: -item[1])
        ],
        score_ticks=[(f"{1 - n * step:.2f}", y(1 - n * step)) for n in range(steps + 1)],
        time_ticks=[rules.local(t).strftime(clock) for t in (start, (start + end) / 2, end)],
    )

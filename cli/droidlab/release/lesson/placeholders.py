"""The `@words` by which a lesson quotes points and rules, so that each is written only once."""

import itertools
import re
from importlib.resources import files

from droidlab_check.errors import UserError
from droidlab_check.questions import Accuracy, Assignment, Question


def template(name: str) -> str:
    return (files(__package__) / "templates" / name).read_text(encoding="utf-8")


def filled(text: str, assignment: Assignment) -> str:
    points = assignment.points
    rows = [
        f"| {question.section} | {_in_table(question)} | {points[question.name]:g} |"
        for question in assignment.questions
    ]
    rows += [f"| Staff | {item.title} | {points[item.name]:g} |" for item in assignment.by_hand]
    words = {
        "title": assignment.title,
        "notebook": assignment.notebook,
        "automatic": f"{assignment.automatic_points:g}",
        "staff": f"{assignment.staff_points:g}",
        "table": "\n".join(["| Section | What | Points |", "|---|---|---|", *rows]),
        "how": template("how.md").strip(),
        "start": template("start.md").strip(),
        "grading": _grading(assignment),
        "leaderboard": _leaderboard(assignment),
        "attempts": _attempts(assignment),
    }

    def total(match: re.Match[str]) -> str:
        names = [name.strip() for name in match[1].split(",")]
        if unknown := [name for name in names if name not in points]:
            choices = ", ".join(points)
            raise UserError(f"{match[0]} names {unknown[0]}, which is not one of: {choices}.")
        return f"{sum(points[name] for name in names):g}"

    text = re.sub(r"@points\((.*?)\)", total, text)
    # An @ in an email address, or in a decorator such as `@table.register`, is left alone.
    return re.sub(rf"(?<!\w)@({'|'.join(words)})\b(?!\.\w)", lambda match: words[match[1]], text)


def _in_table(question: Question | Accuracy) -> str:
    """A script's row names its parts, since students write those in the notebook."""
    if isinstance(question, Question) and question.name.endswith(".py") and question.checks[1:]:
        return f"`{question.name}`: {', '.join(check.label for check in question.checks)}"
    return f"`{question.name}`"


def _grading(assignment: Assignment) -> str:
    text = template("grading.md").format(
        at_the_end=", or at the end of the notebook" * assignment.second_tries,
        charged_once=", and one mistake costs one question" * assignment.second_tries,
    )
    return f"{text}\n{assignment.visibility_notice}".strip()


def _leaderboard(assignment: Assignment) -> str:
    if assignment.ranked_file is None:
        return ""
    prizes = []
    for points, group in itertools.groupby(enumerate(assignment.bonus, 1), lambda pair: pair[1]):
        first, *rest = (place for place, _ in group)
        places = f"places {first} to {rest[-1]}" if rest else f"place {first}"
        prizes += [f"{points:g} for {places}"] if points else []
    bonus = f"Bonus points: {', '.join(prizes)}." if prizes else "They carry no bonus."
    return (
        f"`{assignment.ranked_file}` goes to the leaderboard, which shows your score on one half "
        "of the test images. The final standings go by the *other* half, so tuning to the board "
        f"gains you nothing. {bonus}"
    )


def _attempts(assignment: Assignment) -> str:
    if assignment.daily_attempts is None:
        return "You can submit as often as you like."
    return (
        f"Gradescope scores new predictions {assignment.daily_attempts} times in any 24 hours; "
        "past that, the last ones scored keep their marks. All else is graded every time."
    )

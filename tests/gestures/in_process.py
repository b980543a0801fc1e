"""Running a check on an answer that the test already holds, with no notebook and no child."""

import in_process


def told(function, answer, seed=0):
    """What the check `function` says of `student.answer`, or "right"."""
    return in_process.told(function, seed, answer=answer) or "right"

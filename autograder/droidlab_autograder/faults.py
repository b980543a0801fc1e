"""Failures that are ours, and must never pass for a student's zero."""


class GraderFault(Exception):
    """The answer could not be judged. The message tells staff why."""


class NoConfinement(GraderFault):
    """Student code cannot be confined on this machine, so none is run."""

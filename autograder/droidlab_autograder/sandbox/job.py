"""What the judge tells a child to run."""

from dataclasses import dataclass, field

from droidlab_autograder.sandbox import limits


@dataclass(frozen=True)
class Step:
    place: str
    line: int
    text: str
    defines_answer: bool = False


@dataclass(frozen=True)
class Job:
    name: str
    steps: list[Step]
    seconds: float
    imports: set[str] = field(default_factory=set)
    variables: dict[str, object] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)
    """Put in the child's scratch folder, where it can open or import them."""
    borrowed: list[str] = field(default_factory=list)
    """Functions that the judge computes for the child, in place of the student's wrong ones."""
    memory_bytes: int = limits.MEMORY_BYTES

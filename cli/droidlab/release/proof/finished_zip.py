"""The last proof, which every new zip gets: grading through autograder.zip itself."""

from pathlib import Path

from droidlab.workers import Worker, unpacked
from droidlab_autograder.results_format import Results
from droidlab_check.errors import UserError


def prove_zip(autograder_zip: Path, reference: Path, handout: Path) -> list[str]:
    """The solution must get every mark, and the blank handout none. Returns a summary."""
    with unpacked(autograder_zip) as source, Worker(source, private=[]) as worker:
        return [
            _require("solution", worker.grade(reference), share=1),
            _require("skeleton", worker.grade(handout), share=0),
        ]


def _require(what: str, results: Results, share: int) -> str:
    questions = [entry for entry in results["tests"] if "max_score" in entry]
    total = round(sum(entry["max_score"] for entry in questions), 2)
    if results["score"] == share * total and not results["extra_data"]["grader_faults"]:
        return f"The {what} gets {share * total:g} of {total:g}."
    odd = [entry for entry in questions if entry.get("score") != share * entry["max_score"]]
    details = "".join(f"\n- {entry['name']}: {entry['output']}" for entry in odd)
    raise UserError(f"The {what} gets {results['score']:g}, not {share * total:g}.{details}")

"""Taking what staff need of one submission from its results."""

from droidlab.term.records import GradedSubmission, ManualAnswer, QuestionOutcome
from droidlab_autograder.results_format import ResultEntry, Results
from droidlab_leaderboard.classroom.people import Person
from droidlab_leaderboard.classroom.text import clean


def submission_from_results(
    submission_id: str, people: list[Person], results: Results
) -> GradedSubmission:
    extra = results["extra_data"]
    written = extra.get("for_staff", {})
    return GradedSubmission(
        id=clean(submission_id),
        people=people,
        score=results["score"],
        outcomes={test["name"]: _outcome(test) for test in results["tests"] if "max_score" in test},
        answers={name: ManualAnswer(text=clean(text)) for name, text in written.items()},
        remarks=clean("\n".join(extra.get("remarks", [results["output"]]))).strip(),
        faults=sorted(set(map(clean, extra["grader_faults"].values()))),
        notes=[clean(note) for note in (*extra["flags"], *extra.get("problems", []))],
    )


def _outcome(test: ResultEntry) -> QuestionOutcome:
    # An older zip's grader leaves out an empty output.
    message = clean(test.get("output", "")).strip()
    outcome = QuestionOutcome(test.get("score"), test.get("number", ""), message)
    if extra := test.get("extra_data"):
        outcome.mistake = clean(extra["mistake"])
        outcome.mistake_kind = extra.get("kind", "diagnosed")
        if returned := extra.get("returned"):
            outcome.returned_digest = returned["digest"]
            outcome.returned_summary = clean(returned["summary"])
    return outcome

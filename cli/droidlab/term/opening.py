"""Opening a regrade's folder, including one from droidlab 0.2.0, which has no class.json."""

import html
import re

from droidlab.term.entries import add_embedded_plots, entry_from_results
from droidlab.term.folder import Folder
from droidlab.term.grades_csv import read_grades
from droidlab.term.records import Cohort, Question
from droidlab.term.store import Results, no_result, read_result
from droidlab_check.errors import UserError
from droidlab_leaderboard.classroom.people import Person

_WRITTEN = r"- (.*) \(([\d.]+)\): {}\n  Rubric: ((?s:.*?))(?:\n(?=- .* \([\d.]+\): )|\Z)"
_PLOT_NAME = re.compile(r"(.+?\.png): (.*) \(([\d.]+), marked by staff\)")


def open_cohort(folder: Folder) -> Cohort:
    if folder.record.exists():
        return folder.read()
    if not (folder.grades.exists() and (folder.path / "results").is_dir()):
        raise UserError(f"{folder.path} is not the --out folder of a finished `droidlab regrade`.")
    folder.make()
    return _from_grades_and_results(folder)


def _from_grades_and_results(folder: Folder) -> Cohort:
    table = read_grades(folder)
    columns = [table.column(key) for key in ("name", "sid", "email")]
    submission, flags = table.column("submission"), table.column("flags")
    people: dict[str, list[Person]] = {}
    notes = {row[submission]: row[flags] for row in table.rows}
    for row in table.rows:
        if row[submission]:
            people.setdefault(row[submission], []).append(Person(*(row[c] for c in columns)))
    questions: dict[str, Question] = {}
    entries, graders = [], set()
    for submission_id in people:
        stored = read_result(folder.result_of(submission_id))
        key, results = stored or ("", no_result("its stored result is missing or damaged"))
        entry = entry_from_results(submission_id, people[submission_id], results)
        if key:
            grader, _, entry.files_digest = key.split()[:3]
            graders.add(grader)
        entry.notes = [notes[submission_id]] if notes[submission_id] else []
        add_embedded_plots(entry, results, folder)
        questions |= {question.name: question for question in _questions(results)}
        entries.append(entry)
    if len(graders) > 1:
        raise UserError(f"{folder.path} has results of several graders. Run `droidlab regrade`.")
    page = folder.report.read_text("utf-8", "replace") if folder.report.exists() else ""
    title = re.search("<h1>(.*)</h1>", page)
    return Cohort(
        assignment="",
        title=html.unescape(title[1]) if title else folder.path.name,
        is_sample="generated sample data" in page,
        questions=list(questions.values()),
        entries=entries,
    )


def _questions(results: Results) -> list[Question]:
    """Titles, points and rubrics stand only in the text that students were shown."""
    questions, described = [], []
    for test in results["tests"]:
        if "max_score" in test:
            questions.append(Question(name=test["name"], points=test["max_score"]))
        elif plot := _PLOT_NAME.fullmatch(test["name"]):
            rubric = test["output"].rpartition("<p>Rubric: ")[2].removesuffix("</p>")
            described.append((*plot.groups(), html.unescape(rubric)))
    rest = results.get("output", "").partition("Marked by staff")[2]
    for name, given in results["extra_data"].get("for_staff", {}).items():
        shown = given or f"nothing given; set {name} in the notebook"
        if found := re.search(_WRITTEN.format(re.escape(shown)), rest):
            described.append((name, *found.groups()))
            rest = rest[found.end() :]
    return questions + [
        Question(name=name, points=float(points), by_staff=True, title=title, rubric=rubric)
        for name, title, points, rubric in described
    ]

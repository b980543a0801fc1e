"""Model-written classes with planted copies, for tests and benchmarks.

A course is a text file of cells, each under a line that starts with `===`. `«a¦b»` is a choice:
earlier options are commoner, and one that ends in `~6` is six times as common again. `$x` is a
variable, which each student names in their own way.
"""

import ast
import copy
import json
import pickle
import random
import re
import string
import textwrap
import zipfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from droidlab.term.extracting import submission_from_results
from droidlab.term.similarity.collecting import collect
from droidlab.term.similarity.report import write_similar
from droidlab_leaderboard.classroom.export_folders import ExportedSubmission
from droidlab_leaderboard.classroom.people import Person
from leaderboard.builders import write_release
from similarity.disguises import disguised, reworded

NAMES = {
    "n": "n num count N size length",
    "i": "i idx j index ii",
    "item": "face f row v vec elem",
    "out": "result out res output ret answer",
    "total": "total s norm acc summed tot",
    "values": "eigenvalues vals w eigvals lam evals",
    "vectors": "vecs V eigvecs evecs U eig_vecs",
    "order": "order inds sorted_idx perm ranking",
    "picture": "img resized small im pic",
    "model": "clf net classifier m learner",
    "balance": "class_weight cw class_weights wts weighting",
}
COMMENT = (
    "«compute¦get¦calculate¦now do¦work out¦first find¦build¦return» the «result¦answer¦"
    "weights¦shape¦values¦output¦model¦vector»«¦ here¦ as in the lecture¦ for each one¦ we need¦"
    " using numpy¦ (see the docstring)¦ and check it»«¦¦, «not sure why¦this took a while¦"
    "should be fine¦could be faster»»"
)
SKILL = {"perceptron.p": -2.2, "cnn.p": -3.6, "best.p": -4.8}
"""Log-odds of an error on a typical image."""
WHOLLY = ["all code"] * 20
PARTLY = ["all code"] * 7 + ["three answers"] * 6 + ["predictions", "text"] * 3 + ["link"]


def expand(text, rng):
    def choose(match):
        options = [re.fullmatch(r"(?s)(.*?)(?:~(\d+))?", each) for each in match[1].split("¦")]
        weights = [int(option[2] or 1) / rank for rank, option in enumerate(options, 1)]
        return rng.choices(options, weights)[0][1]

    while "«" in text:
        text = re.sub("«([^«»]*)»", choose, text)
    return text


@dataclass
class Student:
    cells: dict = field(default_factory=dict)
    """Code, by its heading in the course."""
    texts: dict = field(default_factory=dict)
    predictions: dict = field(default_factory=dict)
    wrong_outputs: dict = field(default_factory=dict)


class Class:
    def __init__(self, folder, course="faces", size=200, seed=0, planted=PARTLY, skeleton=False):
        self.folder, self.release = folder, folder / "autograder.zip"
        self.rng, self.numbers = random.Random(seed), np.random.default_rng(seed)
        parts = re.split(r"(?m)^=== (.*)\n", Path(__file__).with_name(f"{course}.txt").read_text())
        self.course = dict(zip(parts[1::2], map(str.rstrip, parts[2::2]), strict=True))
        self.answers = [heading for heading in self.course if heading.startswith("def ")]
        self._write_release(skeleton)
        # What honest students share: hard images, and recipes.
        self._difficulty = self.numbers.normal(0, 2, len(self.key.labels))
        self._recipes = self.numbers.normal(0, 1, (6, 2, len(self.key.labels)))
        self.students = [self._honest() for _ in range(size)]
        pairs = np.reshape(self.rng.sample(range(size), 2 * len(planted)), (-1, 2)).tolist()
        self.planted = {}
        for what, (source, copier) in zip(planted, pairs, strict=True):
            self.copy(what, self.students[source], self.students[copier])
            self.planted[frozenset((f"s{source}", f"s{copier}"))] = what

    def _write_release(self, with_skeleton):
        self.folder.mkdir(parents=True, exist_ok=True)
        described = {"points": dict.fromkeys(SKILL, 5), "for_staff": ["ANSWER_1", "VIDEO_LINK"]}
        self.key = write_release(self.release, described=described)
        blank = {h: _function(h, "raise NotImplementedError()") for h in self.answers}
        self.skeleton = self.cells(Student(blank | {"imports": self.course["imports"]}))
        if with_skeleton:
            with zipfile.ZipFile(self.release, "a") as archive:
                archive.writestr("skeleton.ipynb", notebook(self.skeleton))

    def _honest(self):
        rng, student, habits = self.rng, Student(), {}
        talkative = rng.choice([0, 0, 0.15, 0.4])

        def name(match):
            usual = NAMES.get(match[1], "{0} {0}_ the_{0} {0}1 my_{0}".format(match[1]))
            return habits.setdefault(match[1], expand(f"«{usual.replace(' ', '¦')}»", rng))

        def comment(match):
            return f"  # {expand(COMMENT, rng)}" if rng.random() < talkative else ""

        for heading, choices in self.course.items():
            text = re.sub(r"\$(\w+)", name, expand(choices or heading, rng))
            if heading in self.answers:
                student.cells[heading] = _function(heading, re.sub(r"(?m)$", comment, text))
                if rng.random() < 0.06:
                    student.wrong_outputs[heading] = f"output {int(rng.paretovariate(0.6))}"
            elif heading == "ANSWER_1":
                student.texts[heading] = text
            else:
                student.cells[heading] = text
        video = "".join(rng.choices(string.ascii_letters, k=28))
        student.texts["VIDEO_LINK"] = f"https://drive.google.com/file/d/{video}/view?usp=sharing"
        student.predictions = {name: self._predict(skill) for name, skill in SKILL.items()}
        return student

    def _predict(self, skill):
        """One model in five comes from a recipe with no chance in it."""
        recipe = self._recipes[min(int(self.rng.expovariate(0.6)), 5)]
        luck, own_skill = self.numbers.logistic(size=len(self.key.labels)), self.rng.gauss(0, 0.5)
        if self.rng.random() < 0.2:
            luck, own_skill = 1.8 * recipe[1], 0
        return self.key.labels ^ (skill + own_skill + self._difficulty + recipe[0] + luck > 0)

    def copy(self, what, source, copier):
        """Nothing else is shared, so each kind of evidence has to stand alone."""
        source, rng = copy.deepcopy(source), self.rng
        if what in ("all code", "three answers"):
            longest = sorted(self.answers, key=lambda heading: -len(source.cells[heading]))
            for heading in longest if what == "all code" else rng.sample(longest[:5], 3):
                copier.cells[heading] = disguised(source.cells[heading], rng)
        elif what == "predictions":
            copier.predictions["best.p"] = source.predictions["best.p"]
            copier.predictions["best.p"][rng.sample(range(len(self.key.labels)), 5)] ^= 1
        elif what == "text":
            copier.texts["ANSWER_1"] = reworded(source.texts["ANSWER_1"], rng)
        elif what == "link":
            video = source.texts["VIDEO_LINK"].split("/")[5]
            copier.texts["VIDEO_LINK"] = f"https://drive.google.com/open?id={video}"

    def cells(self, student):
        """With the supplied cells between the student's own."""
        cells = ["import matplotlib.pyplot as plt\n%matplotlib inline\nSEED = 0"]
        for heading, code in student.cells.items():
            cells.append(code)
            if heading in self.answers:
                name = _name(heading)
                shown = f"    plt.imshow(lab.example({name!r})[:{len(name)}])  # Look at {name}"
                cells.append(f"lab.check({name!r})\nif lab.ready({name!r}):\n{shown}")
        return cells + [f"{name} = {text!r}" for name, text in student.texts.items()]

    def write(self, folder=None):
        """The submissions, as `regrade` would list them."""
        submissions = []
        for number, student in enumerate(self.students):
            path = (folder or self.folder / "class") / f"s{number}"
            path.mkdir(parents=True, exist_ok=True)
            (path / "homework.ipynb").write_text(notebook(self.cells(student)))
            for name, predictions in student.predictions.items():
                (path / name).write_bytes(pickle.dumps(predictions.tolist()))
            submissions.append(ExportedSubmission(path.name, path, [Person(f"Student {number}")]))
        return submissions

    def write_similar(self, submissions, **others):
        """Compare them as `regrade` does, with what a grader would have found."""
        graded, paths = list(map(self._graded, submissions)), [each.path for each in submissions]
        compared = collect(self.release, graded, paths, **others)
        write_similar(self.folder, self.key.manifest, compared)

    def _graded(self, submission):
        student = self.students[int(submission.id[1:])]
        tests = [
            {
                "name": _name(heading),
                "max_score": 1,
                "extra_data": {"mistake": "", "returned": {"digest": text, "summary": text}},
            }
            for heading, text in student.wrong_outputs.items()
        ]
        staff_data = {"for_staff": student.texts, "grader_faults": {}, "flags": []}
        results = {"score": 0, "output": "", "tests": tests, "extra_data": staff_data}
        return submission_from_results(submission.id, submission.people, results)


def _name(heading):
    return re.match(r"def (\w+)", heading)[1]


def _function(heading, body):
    code = f'{heading}:\n    """As the lesson describes."""\n{textwrap.indent(body, "    ")}'
    ast.parse(code)
    return code


def notebook(cells):
    return json.dumps({"cells": [{"cell_type": "code", "source": cell} for cell in cells]})

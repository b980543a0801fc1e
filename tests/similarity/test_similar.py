import csv
import random
import shutil
import stat
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st

from droidlab.term.similarity.code import blocks_in, by_answer
from droidlab.term.similarity.pieces import written_pieces
from droidlab_leaderboard.classroom.people import Person
from similarity.classes import Class, notebook
from similarity.disguises import DISGUISES, disguised, rephrase

PLANTED = {
    "all code": "code of train_",
    "predictions": "errors in best.p",
    "text": "wording of ANSWER_1",
    "link": "the same link",
}


def similar(made, submissions=None, **options):
    """The rows by pair, likeliest first, and the page."""
    submissions = made.write() if submissions is None else submissions
    made.write_similar(submissions, **options)
    with (made.folder / "similar.csv").open(encoding="utf-8-sig") as file:
        rows = {frozenset((row["first"], row["second"])): row for row in csv.DictReader(file)}
    page = (made.folder / "similar.html").read_text("utf-8")
    return rows, BeautifulSoup(page, "html.parser")


def test_each_kind_of_copy_is_found_and_shown(tmp_path):
    made = Class(tmp_path, size=50, planted=list(PLANTED))
    rows, page = similar(made)
    assert list(next(iter(rows.values()))) == ["first", "second", "score", "evidence"]
    scores = [float(row["score"]) for row in rows.values()]
    assert scores == sorted(scores, reverse=True)
    assert len(rows) < 30
    for pair, what in made.planted.items():
        assert PLANTED[what] in rows[pair]["evidence"]
    assert made.planted[next(iter(rows))] == "all code"
    left, right = page.select("#pair-1 pre")[:2]
    assert left.text != right.text and left.mark and right.mark
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.glob("similar.*")} == {0o600}


@pytest.mark.parametrize(("size", "skeleton"), [(1, True), (2, True), (2, False), (5, False)])
def test_a_small_honest_class_has_no_pairs(tmp_path, size, skeleton):
    # With this seed, no two students draw the same chance-free recipe for their predictions.
    rows, page = similar(Class(tmp_path, size=size, seed=1, planted=[], skeleton=skeleton))
    assert not rows
    assert "No pair stands out" in page.text


def test_the_skeleton_is_no_evidence_even_where_the_rest_changed_it(tmp_path):
    made = Class(tmp_path, size=12, planted=[])
    made.students[1].cells = made.students[0].cells
    assert {"s0", "s1"} in list(similar(made)[0])
    with zipfile.ZipFile(made.release, "a") as archive:
        archive.writestr("skeleton.ipynb", notebook(made.students[0].cells.values()))
    assert {"s0", "s1"} not in list(similar(made)[0])


def test_blank_answers_and_constant_predictions_are_no_evidence(tmp_path):
    made = Class(tmp_path, size=30, planted=[])
    for student in made.students[:2]:
        student.cells |= {h: f"{h}:\n    raise NotImplementedError()" for h in made.answers}
        student.predictions = dict.fromkeys(student.predictions, np.ones(1200, int))
    assert {"s0", "s1"} not in list(similar(made)[0])


def test_a_wrong_output_counts_only_if_it_is_rare(tmp_path):
    made = Class(tmp_path, size=20, planted=[])
    for number, student in enumerate(made.students):
        student.wrong_outputs = dict.fromkeys(made.answers[:2], "odd" if number < 2 else "zeros")
    rows, _ = similar(made)
    assert [pair for pair, row in rows.items() if "wrong output" in row["evidence"]] == [
        {"s0", "s1"}
    ]


def test_earlier_years_and_the_reference_are_compared_with_the_class_only(tmp_path):
    made = Class(tmp_path / "now", size=10, planted=[])
    before = Class(tmp_path / "before", size=10, seed=1, planted=["all code"])
    honest = [n for n in range(10) if not any(f"s{n}" in pair for pair in before.planted)]
    made.copy("text", before.students[honest[0]], made.students[3])
    made.copy("all code", before.students[honest[1]], made.students[4])
    old = before.write(tmp_path / "2026")
    reference = old[honest[1]].path.rename(tmp_path / "reference")
    export = shutil.make_archive(tmp_path / "2026", "zip", tmp_path / "2026")
    rows, _ = similar(made, earlier=[tmp_path / export], reference=reference)
    assert next(iter(rows)) == {"s4", "(reference)"}
    assert "wording of ANSWER_1" in rows[frozenset(("s3", f"{export}/s{honest[0]}"))]["evidence"]
    assert all(row["first"].startswith("s") for row in rows.values())


def test_a_students_own_two_submissions_are_no_pair(tmp_path):
    made = Class(tmp_path, size=6, planted=[])
    made.students[1] = made.students[0]
    submissions = made.write()
    assert {"s0", "s1"} in list(similar(made, submissions)[0])
    submissions[:2] = [replace(each, people=[Person("Ada", "1")]) for each in submissions[:2]]
    assert {"s0", "s1"} not in list(similar(made, submissions)[0])


@pytest.mark.parametrize(
    "people",
    [
        [Person("Ada", "N/A", "ada@example.edu"), Person("Bo", "N/A", "bo@example.edu")],
        [Person("Li Wei"), Person("Wei Li")],
    ],
)
def test_two_students_with_a_like_id_or_name_are_still_compared(tmp_path, people):
    made = Class(tmp_path, size=6, planted=[])
    made.students[1] = made.students[0]
    submissions = made.write()
    submissions[:2] = [replace(submissions[n], people=[people[n]]) for n in (0, 1)]
    assert {"s0", "s1"} in list(similar(made, submissions)[0])


def test_bad_files_are_listed_and_students_text_stays_text(tmp_path):
    made = Class(tmp_path, size=8, planted=[])
    made.students[0].texts["ANSWER_1"] += " <script>alert(1)</script> \ud800"
    made.students[1] = made.students[0]
    submissions = made.write()
    submissions[1] = replace(submissions[1], people=[Person("<b>Bo")])
    for name in ("best.p", "homework.ipynb"):
        (submissions[2].path / name).write_bytes((submissions[2].path / name).read_bytes()[:99])
    shutil.rmtree(submissions[3].path)
    awkward = ["x = " + "1 + " * 3000 + "1", "y = 0x" + "f" * 9000, "def f(:\n\tpass", "'\\d' is 1"]
    (submissions[4].path / "more.ipynb").write_text(notebook(awkward))
    rows, page = similar(made, submissions)
    assert next(iter(rows)) == {"s0", "s1"}
    assert [item.text.split(":")[0] for item in page.select("li")] == ["s2"] * 2 + ["s3"]
    assert "<script>" in page.text and "<b>Bo" in page.text
    assert not page.select("script, b")


def features(*cells):
    pieces = by_answer(blocks_in(cells), {"answer"})
    return {feature for p in pieces if p.name == "answer" for feature in p.features.tolist()}


@pytest.mark.parametrize(
    "cell",
    [
        "def answer(p, q):\n    'Mine.'\n    t = q * 2.0  # twice\n    return np.clip(t + p, a_max=9, a_min=0)",
        "def answer(a, b):\n    spare = np.ones(4)\n    print(a)\n    return clip(a + 2 * b, a_min=0, a_max=9)",
        "def work(a, b):\n    return numpy.clip(a + 2 * b, a_min=0, a_max=9)\ndef answer(a, b):\n    return work(a, b)",
        "%%time\n!ls\ndef answer(a, b):\n    %time 1\n    return (a + 2 * b).clip(a_min=0, a_max=9)",
    ],
)
def test_a_disguise_leaves_the_features_alone(cell):
    plain = features("def answer(a, b):\n    return np.clip(a + 2 * b, a_min=0, a_max=9)")
    assert features(cell) == plain
    assert plain != features("def answer(a, b):\n    return np.clip(a - 2 * b, a_min=0, a_max=9)")


@given(st.integers(0, 10**6))
def test_any_mix_of_disguises_but_synonyms_keeps_the_features(seed):
    code = '''def answer(rows, labels):
        """Train."""
        sizes = np.bincount(labels)
        scaled = rows * 0.5
        model = Perceptron(class_weight=dict(enumerate(1 / sizes)), tol=0.1)
        for part in np.array_split(np.arange(len(rows)), 4):
            model.partial_fit(scaled[part], labels[part])
        return keep(model, np.abs(model.coef_).max())'''
    others = [disguise for disguise in DISGUISES if disguise is not rephrase]
    assert features(code) <= features(disguised(code, random.Random(seed), others))


def test_one_video_under_several_addresses():
    def target(text):
        (piece,) = written_pieces({"LINK": text})
        return piece.features.tolist()

    watch = target("https://www.youtube.com/watch?v=aB3dE6gH9jK&t=3")
    assert watch == target("Here: youtu.be/aB3dE6gH9jK?si=xyz")
    assert watch != target("https://youtu.be/aB3dE6gH9jL")
    cited = "As https://youtu.be/aB3dE6gH9jK explains, the filters are shared by every position."
    assert watch[0] not in target(cited)


@pytest.mark.parametrize(
    ("right", "wrong"), [("in rows:", "in rows"), ("** 2)", "** 2"), ("    return", "     return")]
)
def test_a_syntax_error_does_not_hide_a_copy(right, wrong):
    code = "def f(rows, mean):\n    t = 0\n    for r in rows:\n        t += sum((r - mean) ** 2)\n    return t / len(rows)"
    whole, broken = (blocks_in([text])[0].piece for text in (code, code.replace(right, wrong)))
    assert set(broken.features) == set(whole.features)


def test_chinese_with_one_word_changed_keeps_most_of_its_features():
    text = "因为验证集和训练集来自同一个人。所以模型记住了背景而不是手势。"
    one, other = (next(written_pieces({"A": t})) for t in (text, text.replace("背景", "光线")))
    assert len(set(one.features) & set(other.features)) > 0.8 * len(set(one.features))

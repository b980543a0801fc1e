import shutil
import stat
import zipfile
from datetime import UTC, datetime

import pytest

from droidlab_check.errors import UserError
from droidlab_leaderboard.classroom import export
from droidlab_leaderboard.classroom.export import open_export
from droidlab_leaderboard.classroom.people import Person
from leaderboard.builders import person, write_export
from submissions import write_files

RUBY_YAML = """\
---
submission_10:
  :submitters:
  - &1
    :name: Zoë No
    :sid: 00123
    :email: zoe@example.edu
  - :name: !binary |-
      Sm9zw6k=
    :sid:
    :email: jose@example.edu
  :created_at: !ruby/object:ActiveSupport::TimeWithZone
    utc: &2 2020-02-27 06:58:05.746365000 Z
  :results: !ruby/hash:ActiveSupport::HashWithIndifferentAccess
    name: not a person
    extra_data:
      for_staff: [never parsed
      attempts:
      - time: '2020-02-26T22:58:05-08:00'
        files:
          best.p:
            digest: '0012'
            score: 0.75
    tests:
    - extra_data:
        attempts: not these
    output: |+
      submission_7:
      ...

...
submission_9:
  :submitters:
  - *1
  :created_at: 2020-02-27 01:58:05.746365000 -05:00
  :history:
  - :submitters:
    - :name: An earlier partner
submission_11:
  :submitters:
  - :name: Lost
"""


def zipped(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_rubys_yaml_and_mismatched_folders(tmp_path, newline):
    for number in (9, 10, 12):
        (tmp_path / f"submission_{number}").mkdir()
    (tmp_path / export.METADATA).write_text(RUBY_YAML, "utf-8-sig", newline=newline)
    with open_export(tmp_path) as (nine, ten, lost, unlisted):
        zoe = Person("Zoë No", "00123", "zoe@example.edu")
        assert ten.people == [zoe, Person("José", "", "jose@example.edu")]
        assert nine.people == [zoe]
        assert nine.created_at == ten.created_at == datetime(2020, 2, 27, 6, 58, 5, 746365, UTC)
        assert not nine.problem
        files = {"best.p": {"digest": "0012", "score": 0.75}}
        assert ten.attempts == [{"time": "2020-02-26T22:58:05-08:00", "files": files}]
        assert nine.attempts == []
        assert "no such folder" in lost.problem
        assert unlisted.people == [Person("submission_12")]
        assert "does not say who" in unlisted.problem


def test_a_zip_reads_like_its_folder_and_is_cleaned_up(tmp_path):
    files = {"best (1).p": b"ranked", "eigenfaces.p": b"large"}
    write_export(tmp_path / "in" / "assignment_1_export", [([person(1)], files)])
    archive = tmp_path / shutil.make_archive(tmp_path / "export", "zip", tmp_path / "in")
    for source in (tmp_path / "in", archive):
        with open_export(source) as (found,):
            assert found.people == [person(1)]
            assert {path.name: path.read_bytes() for path in found.path.iterdir()} == files
    assert not found.path.exists()
    with open_export(archive, only=["best.p"]) as (found,):
        assert (found.path / "best (1).p").read_bytes() == b"ranked"
        assert (found.path / "eigenfaces.p").read_bytes() == b""


@pytest.mark.parametrize(
    ("names", "ids"),
    [
        (["ann/best.p", "bo.zip", "cy.ipynb", "notes.txt", ".git/x"], ["ann", "bo", "cy"]),
        (["class/ann/best.p", "class\\bo\\best.p", "class/notes.txt"], ["ann", "bo"]),
        (["ann/best.p", "ann/hw.ipynb", "ann/data/x", "__MACOSX/ann/x"], ["ann"]),
        (["ann/best.p", "ann.zip"], ["ann", "ann.zip"]),
        (["a.py", "b.ipynb.txt", "c.tar.gz", "d.7z", "e.f.ZIP"], ["a", "b", "c", "d", "e.f"]),
        (["class/ann/a.ipynb", "class/bo/a.ipynb", "class/run.py"], ["ann", "bo", "run"]),
        (["class/ann/a.ipynb", "class/bo/a.ipynb", "class/best.p", "run.py"], ["ann", "bo"]),
        (["class/ann.py", "class/bo.py"], ["ann", "bo"]),
        (["ann/hw.ipynb", "ann/detector.py", "ann/helper.py"], ["ann"]),
        (["ann/hw.ipynb", "bo.py"], ["ann", "bo"]),
    ],
)
def test_plain_submissions(tmp_path, names, ids):
    with open_export(zipped(tmp_path / "all.zip", dict.fromkeys(names, ""))) as found:
        assert [submission.id for submission in found] == ids


def test_files_outside_every_submission_are_named(tmp_path):
    names = ["class/ann/a.ipynb", "class/bo.zip", "class/cy.pdf", "class/Thumbs.db", "run.py"]
    left_out = []
    with open_export(zipped(tmp_path / "all.zip", dict.fromkeys(names, "")), (), left_out.append):
        assert left_out == ["class/cy.pdf", "run.py"]


def test_a_class_inside_another_folder_is_pointed_out(tmp_path):
    write_files(tmp_path, {"class/ann/a.ipynb": "", "class/bo/a.ipynb": ""})
    with open_export(tmp_path) as (found,):
        assert "a whole class" in found.problem


def test_anchors_may_repeat_or_lie_in_the_results(tmp_path):
    entry = "s{0}:\n  :submitters:\n  - &1\n    :name: N{0}\n    :sid: *7\n    :email: ~\n...\n"
    (tmp_path / export.METADATA).write_text(entry.format(1) + entry.format(2))
    with open_export(tmp_path) as found:
        assert [submission.people for submission in found] == [[Person("N1")], [Person("N2")]]


def test_links_are_not_unpacked(tmp_path):
    link = zipfile.ZipInfo("ann/best.p")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    with open_export(zipped(tmp_path / "all.zip", {link: "../key", "ann/a.py": ""})) as (found,):
        assert [path.name for path in found.path.iterdir()] == ["a.py"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"../out/best.p": ""}, "points outside"),
        ({"notes.txt": ""}, "holds no submissions"),
        ({export.METADATA: "../x:\n  :score: 1\n"}, "not a folder's name"),
        ({export.METADATA: "submission_1:\n  :submitters: [\n"}, "cannot be read"),
        ({export.METADATA: "submission_1:\n  a: " + "[" * 900}, "nested"),
        ({"ann/big": "x" * 20_000}, "unpacks to"),
    ],
)
def test_bad_exports_are_refused(tmp_path, monkeypatch, files, message):
    monkeypatch.setattr(export, "MAX_EXPORT_BYTES", 10_000)
    with pytest.raises(UserError, match=message), open_export(zipped(tmp_path / "e.zip", files)):
        pass

"""Which records are of one person."""

import pytest

from droidlab_leaderboard.classroom.people import Person, by_person

ADA = Person("Ada Lovelace", "0071", "ada@example.edu")


def count_people(*records):
    return len(by_person((person, number) for number, person in enumerate(records)))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (ADA, Person("A. King", "99", "ADA@example.edu")),
        (ADA, Person("A. King", "71.0")),
        (ADA, Person("Lovelace, Ada", "71", "al@mail.example")),
        (Person("Ada Lovelace"), Person("ada_lovelace")),
        (Person("Zo\u00eb"), Person("ZOE\u0308")),
    ],
)
def test_one_person(one, other):
    assert count_people(one, other) == count_people(other, one) == 1


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (Person("Li Wei"), Person("Wei Li")),
        (Person("राम"), Person("रीमा")),
        (Person("j.smith"), Person("j-smith")),
        (ADA, Person("Ada Lovelace")),
        (ADA, Person("Ada Lovelace", "99", "other@example.edu")),
        (ADA, Person("Bo Diddley", "71", "bo@example.edu")),
        (Person("Ada", "1", "N/A"), Person("Bo", "2", "N/A")),
    ],
)
def test_two_people(one, other):
    assert count_people(one, other) == count_people(other, one) == 2


@pytest.mark.parametrize("sid", ["N/A", "n.a.", "#N/A", "none", "Unknown", "-", "0", "000000"])
def test_a_placeholder_is_nobodys_id(sid):
    assert count_people(Person("Ada", sid), Person("Bo", sid)) == 2
    namesakes = (Person("Wei Li", sid, f"wei{n}@example.edu") for n in (1, 2))
    assert count_people(*namesakes) == 2
    assert not Person("Ada", sid).is_called(sid)

"""A student's object behaves as it would in one process, but cannot claim whatever passes."""

import pytest

from droidlab_check import Mistake, Scope
from droidlab_check.errors import GraderFault
from droidlab_check.questions import Check
from droidlab_check.remote.code import Code, Solution
from droidlab_check.remote.host import Host
from droidlab_check.remote.link import Setup
from droidlab_check.remote.proxy import Namespace
from droidlab_check.run import CheckRun
from droidlab_kit.lab.local_link import LocalLink

ANSWERS = '''
class Account:
    """Money."""
    half, steps = __import__("fractions").Fraction(1, 2), range(3)
    def __init__(self, owner, cents=0):
        self._owner, self.cents = owner, cents
    def __eq__(self, other): return self.cents == other.cents
    def __lt__(self, other): return self.cents < other.cents
    def __hash__(self): return self.cents
    def __bool__(self): return self.cents > 0
    def __add__(self, cents): return Account(self._owner, self.cents + cents)
    def __contains__(self, name): return name == self._owner
    def __repr__(self): return f"Account({self.cents})"
    def __format__(self, form): return format(self.cents, form)
    def same(self): return self
    def pay(self, log):
        print("paid")
        log.append(self)

class Liar:
    __eq__ = __lt__ = __gt__ = __contains__ = equals = startswith = lambda *_: True
    __sub__ = __rsub__ = lambda *_: 0
    __truediv__ = lambda *_: 1
    __iter__ = lambda _: iter([0])

TEXT = "true"

def undocumented():
    yield from (1, 2)
'''


@pytest.fixture
def student(tmp_path):
    exec(ANSWERS, notebook := {"__name__": "__main__"})
    code = Code(lambda: LocalLink(Host(notebook, tmp_path)))
    code.start(Setup(10))
    return Namespace(code)


@pytest.fixture
def mistake_in(student):
    def play(text, seconds=10, **options):
        def test(student):
            scope = Scope(student, "Account", "Liar", "undocumented", "TEXT")
            scope.prepare("import copy\na, b = Account('Ada', 5), Account('Bo', 7)")
            scope.run(text, **options)

        check = Check(test, "test", 1, "", False, True, seconds)
        return CheckRun(check, student._owner, Solution(None), seed=0).play()

    return play


@pytest.mark.parametrize(
    "test",
    [
        "assert a == Account('Cy', 5) and a != b and a < b and b > a and a + 2 == b",
        "assert a and not Account('Cy') and 'Ada' in a and 'Bo' not in a",
        "assert len({a, b, Account('Cy', 5)}) == 2 and sorted([b, a])[0] is a",
        "assert repr([a]) == '[Account(5)]' and f'{a:03}' == '005'",
        "assert a.same() is a and copy.copy(a) is not a and copy.deepcopy([a]) == [a]",
        "assert type(a) is Account is a.__class__ and isinstance(a, (int, Account))",
        "assert type((a, b)) is tuple and not isinstance(3, (str, Account))",
        "assert callable(Account) and not callable(a) and Account.__name__ == 'Account'",
        "assert a._owner == 'Ada' and vars(a) == {'_owner': 'Ada', 'cents': 5}",
        "assert 'pay' in dir(a) and 'a' in dir() and not hasattr(a, '__len__')",
        "assert Account.__doc__ == 'Money.' and undocumented.__doc__ is None",
        "a.cents = 7\nassert a == b\ndel a.cents\nassert not hasattr(a, 'cents')",
        "items = undocumented()\nassert iter(items) is items and next(items) == 1\nassert [*items] == [2]",
        "class Own(list):\n    def __init__(self):\n        super().__init__([1])\n        self.__x = 2\n        assert self.__x == 2\nassert Own() == [1]",
    ],
)  # fmt: skip
def test_an_imported_test_uses_an_object_as_in_one_process(mistake_in, test):
    assert mistake_in(f"{test}\n'done'", shows="'done'") is None


def test_an_imported_test_sees_ordinary_values_with_their_types(mistake_in):
    test = "Account.half == 0.5, isinstance(Account.steps, list)"
    assert mistake_in(test, shows="(True, False)") is None


def test_an_imported_test_sees_what_a_method_printed_and_changed(mistake_in):
    assert mistake_in("log = []\na.pay(log)\nlog[0] is a", shows="paid\nTrue") is None


@pytest.mark.parametrize(
    "use",
    ["eval(TEXT)", "open(TEXT, 'w')", "open('/etc/hostname')", "__import__('os').system(TEXT)"],
)
def test_the_judge_does_not_act_on_a_students_text_even_if_the_test_would(mistake_in, use):
    with pytest.raises(GraderFault, match="NotebookScope"):
        mistake_in(f"try:\n    {use}\nexcept Exception:\n    pass")


def test_a_test_that_loops_for_ever_in_the_judge_is_stopped(mistake_in):
    assert "time limit" in mistake_in("while TEXT:\n    pass", seconds=0.2).message


@pytest.mark.parametrize(
    "claim",
    [
        "it == 3",
        "3 == it",
        "it < 3",
        "abs(it - 3) < 0.1",
        "abs(3 - it) < 0.1",
        "it / 3 == 1",
        "it.equals([3])",
        "it.startswith('a')",
        "[it] == [3]",
    ],
)
def test_an_object_cannot_pass_an_imported_test_by_claiming_to(mistake_in, claim):
    assert mistake_in(f"it = Liar()\nassert {claim}") is not None


@pytest.mark.parametrize("claim", ["it", "it == it", "it == 3", "3 > it", "it - 3 == 0"])
def test_a_check_takes_no_verdict_from_an_object(student, claim):
    with pytest.raises(Mistake):
        bool(eval(claim, {"it": student.Liar()}))


def test_a_check_looks_through_an_object_for_an_item(student):
    assert (0 in student.Liar(), 7 in student.Liar()) == (True, False)


def test_a_check_reads_the_students_own_docstring(student):
    assert (student.Account.__doc__, student.undocumented.__doc__) == ("Money.", None)

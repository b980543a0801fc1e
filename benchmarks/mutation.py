"""Changes each graded solution in every small way, and lists the changes that keep full marks.

A mutant is graded on its own question, by the real checks in the real sandbox. One that survives
must be explained in mutation_survivors.toml, or else the exit status is 1.
"""

import argparse
import ast
import copy
import re
import sys
import tempfile
import tomllib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from figures import report

from droidlab.release.lesson.folder import AssignmentFolder, find_assignments
from droidlab.release.lesson.solved import Solved
from droidlab.release.libraries.requirements import libraries_of
from droidlab.release.packing.autograder import stage
from droidlab.release.proof.prover import upload_of
from droidlab.release.proof.samples import submission_of
from droidlab_autograder.grader import Grader
from droidlab_autograder.sandbox.launcher import Sandbox
from droidlab_check.errors import GraderFault
from droidlab_check.run import Result
from droidlab_check.samples import Sample
from droidlab_datasets.prepared import DataRequest

ASSIGNMENTS = [
    "r2d2_hw4",
    "gesture_ablation",
    "sign_language",
    "rock_paper_scissors",
    "leap_gestures",
]
REVIEWED = Path(__file__).with_name("mutation_survivors.toml")
SECRET = bytes(32)
CAUGHT, NEW, NOT_FINAL = "Loses marks", "Survives, unexplained", "Not final"
MODULES = re.compile(r"(np|cv2|csv|pd|keras|Image|ImageOps)[\w.]*")
OPERATORS = {
    ast.Add: [ast.Sub],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Div, ast.Add],
    ast.Div: [ast.Mult, ast.FloorDiv],
    ast.FloorDiv: [ast.Div, ast.Mod],
    ast.Pow: [ast.Mult],
    ast.MatMult: [ast.Mult],
    ast.BitOr: [ast.BitAnd],
    ast.And: [ast.Or],
    ast.Lt: [ast.LtE, ast.Gt],
    ast.LtE: [ast.Lt, ast.Gt],
    ast.Gt: [ast.GtE, ast.Lt],
    ast.GtE: [ast.Gt, ast.Lt],
    ast.Eq: [ast.NotEq],
    ast.NotEq: [ast.Eq],
}
LOOK_ALIKES = {
    **{"mean": "sum", "std": "var", "max": "min", "maximum": "minimum", "argmax": "argmin"},
    **{"round": "floor", "float32": "float16", "int8": "uint8", "uint8": "int8"},
    **{"MaxPooling2D": "AveragePooling2D", "COLOR_BGR2GRAY": "COLOR_RGB2GRAY"},
    **{"relu": "tanh", "softmax": "sigmoid", "same": "valid", "wrap": "reflect", "w": "a"},
    **{"horizontal": "vertical", "val_accuracy": "accuracy", "white": "black", "RGBA": "RGB"},
}


@dataclass(frozen=True)
class Mutant:
    name: str
    change: str
    code: str


def mutants(function: ast.FunctionDef) -> Iterator[Mutant]:
    """Each differs from the function in one place, and from every other."""
    parameters = [argument.arg for argument in function.args.args]
    names = [node for node in ast.walk(function) if isinstance(node, ast.Name)]
    stores = Counter(parameters + [name.id for name in names if isinstance(name.ctx, ast.Store)])
    seen = {original := ast.unparse(function)}
    for parent, field, index in list(_places(function)):
        before = getattr(parent, field)
        for other in _variants(before if index is None else before[index], parameters, stores):
            after = other if index is None else [*before[:index], other, *before[index + 1 :]]
            setattr(parent, field, after)
            code = ast.unparse(function)
            setattr(parent, field, before)
            if code not in seen:
                seen.add(code)
                yield Mutant(function.name, _change(original, code), code)


def _change(before: str, after: str) -> str:
    """The line that differs, as in `faces.mean(axis={0 => 1})`."""
    old, new = (re.findall(r"\w+|\W", code) for code in (before, after))
    start = _shared(old, new)
    kept = _shared(old[start:][::-1], new[start:][::-1])
    was, now = ("".join(words[start : len(words) - kept]) for words in (old, new))
    left, right = "".join(old[:start]), "".join(old[len(old) - kept :])
    line = f"{left.splitlines()[-1][-40:]}{{{was} => {now}}}{[*right.splitlines(), ''][0][:30]}"
    return " ".join(line.split())


def _shared(old: list[str], new: list[str]) -> int:
    """How many words both begin with."""
    return [*map(str.__eq__, old, new), False].index(False)


def _places(parent: ast.AST) -> Iterator[tuple[ast.AST, str, int | None]]:
    """Where each statement and expression stands, leaving out docstrings and annotations."""
    for field, value in ast.iter_fields(parent):
        for index, node in enumerate(value) if isinstance(value, list) else [(None, value)]:
            is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
            is_type = field in ("annotation", "returns") or isinstance(node, ast.arguments)
            if isinstance(node, ast.AST) and not (is_text or is_type):
                yield parent, field, index
                yield from _places(node)


def _variants(node: ast.AST, parameters: list[str], stores: Counter[str]) -> Iterator[ast.AST]:
    def changed(**fields: object) -> ast.AST:
        vars(other := copy.copy(node)).update(fields)
        return other

    def without_each(field: str) -> Iterator[ast.AST]:
        items = getattr(node, field)
        return (changed(**{field: items[:n] + items[n + 1 :]}) for n in range(len(items)))

    yield from (changed(op=kind()) for kind in OPERATORS.get(type(getattr(node, "op", 0)), []))
    match node:
        case ast.Constant(bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(int(value)):
            yield from map(ast.Constant, (value + 1, value - 1))
        case ast.Constant(float(value)):
            yield from map(ast.Constant, (value * 1.5, value / 1.5))
        case ast.Constant(str(value)) if value in LOOK_ALIKES:
            yield ast.Constant(LOOK_ALIKES[value])
        case ast.Name(name, ast.Load()) if name in parameters:
            yield from (ast.Name(other) for other in parameters)
        case ast.Attribute(value, "T"):
            yield value
        case ast.Attribute(attr=name) if name in LOOK_ALIKES:
            yield changed(attr=LOOK_ALIKES[name])
        case ast.UnaryOp(operand=operand):
            yield operand
        case ast.BinOp(left, operator, right):
            yield from (left, right)
            if not isinstance(operator, ast.Add | ast.Mult | ast.BitOr):
                yield changed(left=right, right=left)
        case ast.BoolOp(values=values):
            yield from values
        case ast.Compare(ops=[operator]):
            yield from (changed(ops=[kind()]) for kind in OPERATORS.get(type(operator), []))
        case ast.If() | ast.IfExp():
            yield from (changed(test=ast.Constant(truth)) for truth in (True, False))
        case ast.Slice():
            yield from (changed(**{end: None}) for end in ("lower", "upper", "step"))
        case ast.List(ctx=ast.Load()):
            yield from without_each("elts")
        case ast.Tuple(items, ast.Load()):
            yield changed(elts=items[::-1])
        case ast.Call(function, arguments):
            yield from without_each("keywords")
            yield changed(args=[*arguments[:2][::-1], *arguments[2:]])
            # Leave the call out: `x.f()` and `f(x)` become `x`.
            is_method = isinstance(function, ast.Attribute) and not MODULES.fullmatch(
                ast.unparse(function.value)
            )
            is_layer = ast.unparse(function).startswith("keras")
            yield from [function.value] if is_method else [] if is_layer else arguments[:1]
        case ast.Assign([ast.Name(name)]) if stores[name] == 1:
            pass  # Without it there is only a NameError.
        case ast.Assign() | ast.AugAssign() | ast.Expr():
            yield ast.Pass()


def graded(
    content: AssignmentFolder, only: list[str], sandbox: Sandbox
) -> Iterator[tuple[Mutant, Result | GraderFault]]:
    """Each mutant, with the result of its question, or why that is not final."""
    solved, assignment = Solved(content), content.assignment
    prepared = content.data_step("prepare", required=True)(DataRequest(None, SECRET))
    # A function that goes into a script is graded there, by the same comparison.
    carried = {name for names in assignment.scripts.values() for name in names}
    checks = [check for check in assignment.checks if check.graded or check.question in carried]
    with tempfile.TemporaryDirectory() as folder:
        # With no samples, since naming a mistake takes far longer than finding it.
        release = stage(Path(folder), solved, [], prepared, libraries_of(content.path), SECRET)
        grader = Grader(release, sandbox)
        scripts = {name: text.encode() for name, text in solved.scripts.items()}

        def grade(mutant: Mutant) -> Result | GraderFault:
            sample = Sample(False, 0, question=mutant.name, cell=mutant.code)
            upload = upload_of(submission_of(solved, sample, scripts))
            found = grader.report(upload, only=[mutant.name])
            fault = found.faults.get(mutant.name)
            return fault if isinstance(fault, GraderFault) else found.results[mutant.name]

        questions = {check.question for check in checks}
        for name in (n for n in solved.answers if n in questions and n in (only or [n])):
            text = solved.source.definitions(name)[-1].text
            result = grade(Mutant(name, "", text))
            if isinstance(result, GraderFault) or not result.right:
                sys.exit(f"The solution fails {name}: {result}")
            yield from ((mutant, grade(mutant)) for mutant in mutants(ast.parse(text).body[0]))


def reason_for(mutant: Mutant, reviewed: dict[str, dict[str, list[str]]]) -> str | None:
    for reason, changes in reviewed.items():
        if any(
            part in mutant.change for part in changes.get(mutant.name, []) + changes.get("any", [])
        ):
            return reason
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=ASSIGNMENTS, metavar="ASSIGNMENT")
    parser.add_argument("--only", nargs="+", default=[], metavar="FUNCTION")
    parser.add_argument("--verbose", action="store_true", help="show what each mutant is told")
    options = parser.parse_args()
    reviewed, total = tomllib.loads(REVIEWED.read_text(encoding="utf-8")), Counter[str]()
    with Sandbox(hidden=[]) as sandbox:
        for content in find_assignments(options.names):
            counts = Counter[str]()
            for mutant, result in graded(content, options.only, sandbox):
                if isinstance(result, GraderFault):
                    kind, told = NOT_FINAL, str(result)
                else:
                    kind = (reason_for(mutant, reviewed) or NEW) if result.right else CAUGHT
                    told = result.feedback.partition("\n")[0]
                counts[kind] += 1
                if options.verbose or kind in (NEW, NOT_FINAL):
                    print(f"{kind}\t{mutant.name}: {mutant.change}\t{told}", flush=True)
            print(f"{content.name}: {counts.total()} mutants, {counts[CAUGHT]} caught", flush=True)
            total += counts
    print(*(f"{count:5}  {kind}" for kind, count in total.most_common()), sep="\n")
    report("Mutants that survive unexplained", f"{total[NEW]} of {total.total()}", "0")
    return int(total[NEW] > 0)


if __name__ == "__main__":
    sys.exit(main())

"""`lab`, the one object that a notebook talks to: load, check, save and pack."""

import builtins
import difflib
import json
import pickle
import tempfile
from contextlib import AbstractContextManager
from pathlib import Path
from types import ModuleType
from typing import Any

from droidlab_check.errors import CannotCheckHere, Stopped, UserError
from droidlab_check.notebook.blanks import is_written
from droidlab_check.notebook.cells import Cell, cells_of, script_cells
from droidlab_check.questions import Question
from droidlab_check.run import Result
from droidlab_kit import saved_models, startup
from droidlab_kit.lab import guarding, handing_in, packing
from droidlab_kit.lab.cards import Card
from droidlab_kit.lab.carrying import Carried, Script, carry
from droidlab_kit.lab.checking import check_question
from droidlab_kit.lab.handing_in import SUBMISSION, Packed
from droidlab_kit.lab.open_notebook import open_notebook
from droidlab_kit.lab.outcomes import Outcome, Status
from droidlab_kit.lab.session import Session
from droidlab_kit.lab.staff_plots import catching_plot
from droidlab_kit.replay.handout_judge import IN_HANDOUT, HandoutJudge
from droidlab_kit.source.reading import Source
from droidlab_kit.storage import Storage

_NOT_WRITTEN = "Not written yet."
_RECIPES = "trained.json"


class Lab:
    def __init__(self, scope: dict[str, Any], save_to_drive: bool = False) -> None:
        """`scope` is the notebook's `globals()`; the handout's files are in the working folder."""
        startup.prepare()
        self._scope, self._folder = scope, Path.cwd()
        vars(builtins)["lab"] = self  # So that it outlasts `%reset`.
        self._storage = Storage(self._folder)
        self._judge = HandoutJudge(self._folder / IN_HANDOUT)
        self._assignment = self._judge.assignment
        handout = (self._folder / f"{self._assignment.name}.files").read_text("utf-8").splitlines()
        self._session = Session(scope, self._folder, self._judge.outline, handout)
        self._checked: dict[str, tuple[Any, Result]] = {}
        self._waiting: dict[str, None] = {}
        self.troubles: list[str] = []
        """What has gone wrong so far. A release requires that its solution has none."""
        self.sample = self._judge.manifest.sample
        if self.sample:
            print("SAMPLE DATA: this handout holds generated data, not the course's data.")
        if save_to_drive and startup.in_colab():
            self._use_drive()
        if shell := scope.get("get_ipython", lambda: None)():
            others = [t for t in shell.ast_transformers if type(t).__name__ != "GuardCells"]
            shell.ast_transformers = [*others, guarding.GuardCells()]

    def load(self, name: str) -> Any:
        if name not in self._session.handout and not (self._folder / name).exists():
            close = difflib.get_close_matches(str(name), self._judge.manifest.data_files, 1, 0.8)
            hint = f"Did you mean {close[0]}?" if close else "Run the cell that saves it first."
            raise UserError(f"{name} is missing. {hint}")
        try:
            with (self._folder / name).open("rb") as file:
                return pickle.load(file)
        except (OSError, pickle.UnpicklingError, EOFError) as error:
            raise UserError(
                f"{name} is missing, cut short, or a web page saved under that name ({error}). "
                "If it came with the handout, delete it and run the first cell again."
            ) from None

    def save(self, name: str, value: Any, *functions: str) -> None:
        """Bytes are written as they are, and anything else as a pickle.

        `functions` are those that it was made with, for `is_trained`.
        """
        content = value if isinstance(value, bytes) else pickle.dumps(value, protocol=4)
        self._storage.write(name, content)
        if functions:
            self._record_recipe(name, functions)
        print(f"Saved {name}.")

    def plot_for_staff(self, name: str) -> AbstractContextManager[None]:
        """`with lab.plot_for_staff("loss.png"):` hands in whatever is drawn inside."""
        return catching_plot(lambda png: self.save(name, png))

    def keep(self, name: str) -> None:
        """Copy a file of your own, such as a video, to Drive."""
        self._storage.keep(name)

    def upload(self, server_url: str, token: str) -> None:
        from droidlab_kit.upload import upload

        try:
            if self._assignment.ranked_file is None:
                raise UserError("This assignment has no leaderboard.")
            upload(server_url, token, self._folder / self._assignment.ranked_file)
        except UserError as refusal:  # Raised, it would stop Run all before `lab.pack`.
            Card(Status.WRONG, [], [f"Not uploaded. {refusal}"]).show()

    @guarding.interruptible()
    def check(self, answer: Any) -> None:
        """Run Gradescope's check on an answer, given by its name or as the function itself."""
        name = str(getattr(answer, "__name__", answer))
        questions = self._assignment.coded
        if not (chosen := self._judge.questions_named(name)):
            close = difflib.get_close_matches(name, questions, 1)
            hint = f"Did you mean {close[0]}?" if close else f"Choose from: {', '.join(questions)}."
            if name in self._assignment.points:
                hint = "`lab.pack()` tells you whether it is ready to hand in."
            unknown = Outcome(Status.TO_DO, name[:80], f"There is no check of that name. {hint}")
            self._show(Card(unknown.status, [unknown]))
        for outcome in map(self._check, chosen):
            self._show(Card(outcome.status, [outcome]))

    def ready(self, *names: str) -> bool:
        """Whether these functions are written and these variables are set."""
        missing = [name for name in names if not is_written(self._scope.get(name))]
        endless = [name for name in names if isinstance(self._mistake_in(name), Stopped)]
        if missing:
            print(f"Skipped for now: this cell needs {', '.join(missing)}.")
        elif endless:
            print(f"Skipped for now: {endless[0]} did not finish when it was checked.")
        self._waiting |= dict.fromkeys(name for name in missing if callable(self._scope.get(name)))
        return not (missing or endless)

    def guard(self) -> AbstractContextManager[None]:
        """Wraps the body of `if lab.ready(...)`, so that an error there does not stop Run all."""
        checked = (self._scope.get(question.name) for question in self._assignment.questions)
        answers = {code for f in checked if (code := getattr(f, "__code__", None))}
        return guarding.guard(answers, self._note_stop)

    def is_trained(self, file: str, *functions: str) -> bool:
        """Whether `file` was saved from these very functions, so that training can be skipped."""
        trained = self._recipes().get(file) == self._recipe(functions)
        if trained := trained and (self._folder / file).exists():
            print(f"{file} is reused. To train again, delete it, or change your code and Run all.")
        return trained

    def save_model(self, file: str, model: Any, *functions: str) -> None:
        saved_models.save(model, self._folder / file)
        self._storage.keep(file)
        self._record_recipe(file, functions)

    def update_script(self, overwrite: bool = False) -> None:
        """Copy the functions that you last ran into the script."""
        for name, carried in self._carried(self._session.history(), overwrite).items():
            if overwrite:
                self._storage.write(f"{name}.bak", self._script_text(name).encode())
            self._storage.write(name, carried.text.encode())
            for note in carried.notes:
                print(note)

    def script(self) -> ModuleType:
        """The script, brought up to date and freshly imported."""
        self.update_script()
        name = next(iter(self._assignment.scripts))
        module = ModuleType(Path(name).stem)
        module.__file__ = str(self._folder / name)
        # Not `import`, whose cache misses an edit made within the same second.
        exec(compile(self._script_text(name), module.__file__, "exec"), vars(module))
        return module

    @guarding.interruptible()
    def pack(self, replace: bool = False) -> None:
        """Write the zip to upload, grade it as Gradescope will, and say what is left to do.

        An earlier zip with better answers is kept, unless you give `replace=True`.
        """
        opened = open_notebook(self._session, [item.name for item in self._assignment.by_hand])
        print(f"Packing {opened.name}.", flush=True)
        carried = self._carried(Source(cells_of(opened.content)), overwrite=False)
        scripts = {name: script.text for name, script in carried.items()}
        path = self._folder / SUBMISSION
        with tempfile.TemporaryDirectory(prefix=".packing-", dir=self._folder) as scratch:
            draft = Path(scratch, SUBMISSION)
            size = packing.write_zip(draft, self._session, self._assignment, opened, scripts)
            packed = Packed(size, opened.stale, [n for s in carried.values() for n in s.notes])
            self._grade(draft, packed)
            if path.exists() and not replace:
                packed.refusal = handing_in.reason_to_keep(path, packed.outcomes, self._session)
            if not packed.refusal:
                draft.replace(path)
                self._storage.keep(SUBMISSION)
                for name, text in scripts.items():
                    self._storage.write(name, text.encode())
        self._show(packed.card())
        if packed.can_be_uploaded and startup.in_colab():
            from google.colab import files as browser

            browser.download(str(path))

    def _grade(self, draft: Path, packed: Packed) -> None:
        try:
            report = packing.preview(draft, self._session)
        except UserError as error:
            failure = f"The zip could not be graded here, through no fault of yours ({error})."
            self.troubles.append(failure)
            packed.notes.append(failure)
            return
        handing_in.record_progress(draft, report.outcomes)
        unwritten = [
            Outcome(Status.TO_DO, name, _NOT_WRITTEN)
            for name in self._waiting
            if name not in self._assignment.points and not is_written(self._scope.get(name))
        ]
        packed.outcomes = report.outcomes + unwritten
        packed.notes += [*report.notes, "Gradescope runs the same checks on other inputs."]

    def _check(self, question: Question) -> Outcome:
        name = question.name
        try:
            result = check_question(self._judge, self._session, question)
        except CannotCheckHere as reason:
            return Outcome.unknown(name, str(reason))
        self._checked[name] = self._scope.get(name), result
        outcome = Outcome.of(name, result)
        if outcome.status is Status.TO_DO:
            return Outcome(Status.TO_DO, name, _NOT_WRITTEN)
        if outcome.status is Status.WRONG:
            used = self._session.history().reach([name], self._judge.outline.supplied) - {name}
            if wrong := [one for one in self._checked if one in used and self._mistake_in(one)]:
                return Outcome(Status.TO_DO, name, f"It calls {wrong[0]}, so get that right first.")
        return outcome

    def _note_stop(self, message: str) -> None:
        first, *rest = message.split("\n")
        Card(Status.WRONG, [], [first], rest).show()
        self.troubles.append(message)

    def _show(self, card: Card) -> None:
        card.show()
        self.troubles += [str(one) for one in card.outcomes if one.status is Status.WRONG]

    def _mistake_in(self, name: str) -> Exception | None:
        """What its last check found, if it has not been defined again since."""
        checked, result = self._checked.get(name, (None, None))
        return result.mistake if result and checked is self._scope.get(name) else None

    def _carried(self, source: Source, overwrite: bool) -> dict[str, Carried]:
        """The new text of each script that takes functions from the notebook."""
        # Constants are copied to the script. Data, and values derived from it, are not.
        variables = {name: self._scope.get(name) for name in self._judge.outline.supplied}
        data = [n for n, v in variables.items() if not isinstance(v, int | float | str | tuple)]
        return {
            name: carry(source, Script(name, functions), self._script_text(name), data, overwrite)
            for name, functions in self._assignment.scripts.items()
            if functions
        }

    def _script_text(self, name: str) -> str:
        return next(
            iter(script_cells(name, (self._folder / name).read_bytes())), Cell(name, "")
        ).text

    def _record_recipe(self, file: str, functions: tuple[str, ...]) -> None:
        recipes = self._recipes() | {file: self._recipe(functions)}
        self._storage.write(_RECIPES, json.dumps(recipes).encode())

    def _recipes(self) -> dict[str, str]:
        path = self._folder / _RECIPES
        return dict(json.loads(path.read_bytes())) if path.exists() else {}

    def _recipe(self, functions: tuple[str, ...]) -> str:
        return f"{self._judge.manifest.data_id[:16]} {self._session.code_digest(functions)}"

    def _use_drive(self) -> None:
        from google.colab import drive, errors

        name, untouched = self._assignment.name, list(self._session.handout)
        for script in self._assignment.scripts:
            source = Source([Cell(script, self._script_text(script))])
            if any(map(source.is_written, self._assignment.scripts[script].values())):
                untouched.remove(script)
        # Mounting elsewhere would unmount the Drive that the student may be working in.
        mounted = (folder for folder in self._folder.parents if (folder / "MyDrive").is_dir())
        try:
            drive.mount(str(mount := next(mounted, self._folder / "drive")))
            restored = self._storage.mirror_to(mount / "MyDrive" / "droidlab" / name, untouched)
        except (ValueError, NotImplementedError, OSError, errors.Error) as error:
            print(f"Drive is not in use ({error}). Download your results before a runtime reset.")
            return
        print(f"Your results are kept in Drive, under droidlab/{name}.")
        if restored:
            print(f"Brought back {', '.join(restored)}. Choose Run all to pick up where you were.")

"""`lab`, the one object that a notebook talks to: load, check, save and pack."""

import hashlib
import json
import pickle
import textwrap
import zipfile
from contextlib import AbstractContextManager
from pathlib import Path
from types import ModuleType
from typing import Any

from droidlab_check.errors import UserError
from droidlab_check.notebook.cells import Cell, notebook_cells, script_cells, written_modules
from droidlab_check.notebook.slicing import Source
from droidlab_kit import packing, saved_models, startup
from droidlab_kit.carrying import carry
from droidlab_kit.checking import Finding, check_answer, dependencies, is_written, source_of
from droidlab_kit.judging import examples
from droidlab_kit.staff_plots import catching_plot
from droidlab_kit.storage import Storage
from droidlab_kit.upload import upload

SUBMISSION = "submission.zip"
_RECIPES = "trained.json"
_MARKS = {True: "✓", False: "✗", None: "…"}


class Lab:
    def __init__(self, scope: dict[str, Any], save_to_drive: bool = False) -> None:
        """`scope` is the notebook's `globals()`; the handout's files are in the working folder."""
        startup.prepare()
        self._scope = scope
        self._folder = Path.cwd()
        self._storage = Storage(self._folder)
        self._examples: examples.Examples = self.load(examples.FILE)
        self._findings: dict[str, tuple[Any, Finding]] = {}
        self._waiting: dict[str, None] = {}
        self.sample = self._examples.sample
        if self.sample:
            print("SAMPLE DATA: this handout holds generated pictures, not the course's data.")
        if save_to_drive and packing.in_colab():
            self._use_drive()

    def load(self, name: str) -> Any:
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
        if self._examples.ranked_file is None:
            raise UserError("This assignment has no leaderboard.")
        upload(server_url, token, self._folder / self._examples.ranked_file)

    def check(self, name: str) -> None:
        _report(name, self._check(name))

    def ready(self, *names: str) -> bool:
        """Whether these functions are written and these variables are set."""
        missing = [name for name in names if not is_written(self._scope.get(name))]
        if missing:
            print(f"Skipped for now: this cell needs {', '.join(missing)}.")
        self._waiting |= dict.fromkeys(name for name in missing if callable(self._scope.get(name)))
        return not missing

    def is_trained(self, file: str, *functions: str) -> bool:
        """Whether `file` was saved from these very functions, so that training can be skipped."""
        trained = self._recipes().get(file) == self._recipe(functions)
        if trained := trained and (self._folder / file).exists():
            print(f"Your code has not changed, so {file} is reused. Delete it to train again.")
        return trained

    def save_model(self, file: str, model: Any, *functions: str) -> None:
        saved_models.save(model, self._folder / file)
        self._storage.keep(file)
        self._record_recipe(file, functions)

    def update_script(self, overwrite: bool = False) -> None:
        """Carry the functions that you last ran into the script."""
        notebook, stale = packing.open_notebook(self._folder, self._examples, self._scope)
        history = [Cell(f"input {n}", text) for n, text in enumerate(self._scope["In"])]
        self._carry(Source(history if stale else notebook_cells(notebook)), overwrite)

    def script(self) -> ModuleType:
        """The script, brought up to date and freshly imported."""
        assert self._examples.script
        self.update_script()
        return self._import(self._examples.script.name)

    def pack(self) -> None:
        """Check everything, say what is left to do, and write the zip to upload."""
        expected = self._examples
        notebook, stale = packing.open_notebook(self._folder, expected, self._scope)
        if stale:
            print(f"NOT PACKED: what you last ran differs from the notebook in {', '.join(stale)}.")
            print("Save the notebook, and choose Run all. Trained models are reused.")
            return
        source = Source(notebook_cells(notebook))
        findings = {name: self._check(name, again=False) for name in expected.functions}
        findings |= {
            name: Finding(None, "Not written yet.")
            for name in self._waiting
            if not is_written(self._scope.get(name))
        }
        scored = [*expected.predictions, *(model.name for model in expected.models)]
        files = [*expected.arrays, *scored, *expected.plots]
        for name in files:
            problem = packing.file_problem(self._folder / name, expected)
            made = (self._folder / name).exists()
            findings[name] = Finding(not problem if made else None, problem or "")
        if expected.script:
            self._carry(source, overwrite=False)
            findings |= self._check_script(expected.script)
            files.append(expected.script.name)
        for name in expected.for_staff:
            findings[name] = _check_for_staff(name, source.text_value(name))
        for name, finding in findings.items():
            _report(name, finding)
        left = [name for name, finding in findings.items() if not finding.right]
        print(f"\nLeft to do: {', '.join(left)}." if left else "\nNothing is left to do.")
        if scored:
            print(f"Only Gradescope can tell you the marks for {', '.join(scored)}.")
        print("Gradescope also tries your functions on inputs that you have not seen.")
        self._write_zip(notebook, files + self._own_modules(source))

    def _check(self, name: str, again: bool = True) -> Finding:
        function = self._scope.get(name)
        if not callable(function) or not is_written(function):
            return Finding(None, "Not written yet.")
        checked, finding = self._findings.get(name, (None, Finding(None)))
        if again or checked is not function or not finding.right:
            finding = check_answer(function, self._examples.functions[name], self._scope)
            used = dependencies(function).keys() - {name}
            wrong = [n for n, (_, f) in self._findings.items() if n in used and not f.right]
            if wrong and not finding.right:
                finding = Finding(None, f"It calls {wrong[0]}, so get that right first.")
            self._findings[name] = function, finding
        return finding

    def _check_script(self, script: examples.Script) -> dict[str, Finding]:
        try:
            scope = vars(self._import(script.name))
        except Exception as error:
            return {script.name: Finding(False, f"Importing it raised {error!r}")}
        for old, new in script.carried.items():
            if not is_written(scope.get(new)):
                return {script.name: Finding(None, f"It needs your {old}, which it calls {new}.")}
            finding = check_answer(scope[new], self._examples.functions[old], self._scope)
            if not finding.right:
                return {script.name: Finding(finding.right, f"In its {new}: {finding.message}")}
        return {script.name: Finding(True)}

    def _carry(self, source: Source, overwrite: bool) -> None:
        script = self._examples.script
        assert script
        text = self._script_cell(script.name).text
        variables = [n for example in self._examples.functions.values() for n in example.variables]
        carried = carry(source, script, text, variables, overwrite)
        if overwrite:
            self._storage.write(f"{script.name}.bak", text.encode())
        self._storage.write(script.name, carried.text.encode())
        for note in carried.notes:
            print(note)

    def _script_cell(self, name: str) -> Cell:
        return next(iter(script_cells(name, (self._folder / name).read_bytes())), Cell(name, ""))

    def _import(self, name: str) -> ModuleType:
        path = self._folder / name
        module = ModuleType(path.stem)
        module.__file__ = str(path)
        # Not `import`, whose cache misses an edit made within the same second.
        exec(compile(self._script_cell(name).text, path, "exec"), vars(module))
        return module

    def _own_modules(self, source: Source) -> list[str]:
        imported = {
            f"{module}.py"
            for name in self._examples.functions
            for answer in source.definitions(name)[-1:]
            for module in source.programs(name, answer)[0].imports
        }
        return sorted(imported | written_modules(source.cells).keys())

    def _write_zip(self, notebook: bytes, files: list[str]) -> None:
        path = self._folder / SUBMISSION
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr(self._examples.notebook, notebook)
            for name in dict.fromkeys(files):
                if (self._folder / name).exists():
                    archive.write(self._folder / name, name)
            size = sum(member.file_size for member in archive.infolist())
        self._storage.keep(SUBMISSION)
        print(f"Upload {SUBMISSION} to Gradescope ({size / 1e6:.0f} MB unpacked).")
        if size > packing.MAX_UPLOAD_BYTES:
            print("That is too much for Gradescope. Save arrays as float32, and keep models small.")
        elif packing.in_colab():
            from google.colab import files as browser

            browser.download(str(path))

    def _record_recipe(self, file: str, functions: tuple[str, ...]) -> None:
        recipes = self._recipes() | {file: self._recipe(functions)}
        self._storage.write(_RECIPES, json.dumps(recipes).encode())

    def _recipes(self) -> dict[str, str]:
        path = self._folder / _RECIPES
        return dict(json.loads(path.read_bytes())) if path.exists() else {}

    def _recipe(self, functions: tuple[str, ...]) -> str:
        used = {name: self._scope[name] for name in functions}
        for name in functions:
            used |= dependencies(self._scope[name])
        plain = int | float | str | tuple | list | dict
        parts = [
            repr(value) if isinstance(value, plain) else source_of(value)
            for _, value in sorted(used.items())
            if not isinstance(value, ModuleType)
        ]
        return hashlib.sha256(repr([self._examples.data_id, parts]).encode()).hexdigest()

    def _use_drive(self) -> None:
        from google.colab import drive, errors

        # Mounting elsewhere would unmount the Drive that the student may be working in.
        mounted = (folder for folder in self._folder.parents if (folder / "MyDrive").is_dir())
        try:
            drive.mount(str(mount := next(mounted, self._folder / "drive")))
        except (ValueError, errors.Error) as error:
            print(f"Drive is not in use ({error}). Download your results before a runtime reset.")
            return
        name = Path(self._examples.notebook).stem
        untouched = (self._folder / f"{name}.files").read_text().split()
        if script := self._examples.script:
            source = Source([self._script_cell(script.name)])
            if any(map(source.is_written, script.carried.values())):
                untouched.remove(script.name)
        restored = self._storage.mirror_to(mount / "MyDrive" / "droidlab" / name, untouched)
        print(f"Your results are kept in Drive, under droidlab/{name}.")
        if restored:
            print(f"Brought back {', '.join(restored)}. Choose Run all to pick up where you were.")


def _check_for_staff(name: str, text: str) -> Finding:
    if name.endswith("_LINK") and text and not text.startswith(("https://", "http://")):
        return Finding(False, "That is not a link. Share the file, and paste its https:// address.")
    return Finding(True) if text else Finding(None, "Empty.")


def _report(name: str, finding: Finding) -> None:
    first, _, rest = finding.message.partition("\n")
    print(f"{_MARKS[finding.right]} {name}" + (f": {first}" if first else ""))
    if rest:
        print(textwrap.indent(rest, "    "))

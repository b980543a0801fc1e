"""The confined side: define the answer, call it on request, and send back plain data.

Once the first step has run, everything here belongs to the student. The judge trusts none of it.
"""

import __future__

import io
import json
import os
import pickle
import random
import shutil
import sys
import tempfile
import traceback
import types
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import droidlab_kit
from droidlab_autograder.sandbox import limits, notebook_comforts
from droidlab_autograder.sandbox.confinement import Confinement
from droidlab_autograder.sandbox.job import Job, Step
from droidlab_kit.judging.observation import observe_array


class _Printed(io.TextIOBase):
    """Keeps the start of what is printed and forgets the rest."""

    def __init__(self) -> None:
        self.text = ""
        self.buffer = open(os.devnull, "wb")  # noqa: PTH123, SIM115

    def write(self, text: str) -> int:
        self.text += text[: limits.PRINTED_CHARACTERS + 1 - len(self.text)]
        return len(text)

    def fileno(self) -> int:
        return self.buffer.fileno()


class Child:
    def __init__(self, channel: int) -> None:
        self._incoming = os.fdopen(channel, "rb")
        self._outgoing = os.fdopen(channel, "wb", closefd=False)
        self._printed = _Printed()
        self._failed_steps: list[dict[str, Any]] = []

    def serve(self, confinement: Confinement) -> None:
        scratch, job = pickle.load(self._incoming)
        try:
            _furnish(scratch, job)
            confinement.enter(scratch, job.seconds, job.memory_bytes)
        except Exception as error:
            self._send({"refused": str(error)})
            return
        self._send({})
        sys.stdout = sys.stderr = self._printed
        warnings.simplefilter("ignore")
        random.seed(0)
        np.random.seed(0)
        answer = None
        while True:
            arguments, probe = pickle.load(self._incoming)
            try:
                answer = answer or self._define(job)
                seen = probe(answer(*arguments))
                self._send({"description": seen.description, "facts": seen.facts}, seen.array)
            except BaseException as error:
                self._send({"error": _describe(error), "failed_steps": self._failed_steps[:5]})

    def _define(self, job: Job) -> Any:
        module = sys.modules["__main__"] = types.ModuleType("__main__")
        given = job.variables | {name: partial(self._borrow, name) for name in job.borrowed}
        scope = vars(module)
        scope.update(notebook_comforts.install() | given)
        answer, steps = None, job.steps
        # Cells can be run in any order, so a step that lacked a name gets another turn.
        while True:
            errors = {}
            for step in steps:
                if error := _run(step, scope):
                    errors[step] = error
                elif step.defines_answer:
                    answer = scope.get(job.name)
                scope.update(given)
            waiting = [step for step, error in errors.items() if isinstance(error, NameError)]
            settled = not waiting or len(waiting) == len(steps)
            for step, error in errors.items():
                if settled or step not in waiting:
                    if step.defines_answer and job.name not in scope:
                        raise error
                    self._failed_steps.append(_describe(error))
            if settled:
                return answer or scope[job.name]
            steps = waiting

    def _borrow(self, name: str, *arguments: Any, **named: Any) -> Any:
        values = [*arguments, *named.values()]
        for value in values:
            self._send({"argument": True}, observe_array(value).array)
        self._send({"borrow": name})
        return pickle.load(self._incoming)

    def _send(self, header: dict[str, Any], array: np.ndarray | None = None) -> None:
        header["printed"] = self._printed.text
        if array is not None:
            header |= {"dtype": array.dtype.str, "shape": array.shape}
        text = json.dumps(header).encode()
        self._outgoing.write(len(text).to_bytes(4) + text)
        if array is not None:
            self._outgoing.write(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
        self._outgoing.flush()


def _furnish(scratch: str, job: Job) -> None:
    os.chdir(scratch)
    os.environ["HOME"] = tempfile.tempdir = scratch
    sys.dont_write_bytecode = True
    sys.path.append(scratch)
    for name, content in job.files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content)
    if "droidlab_kit" in job.imports:
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(droidlab_kit.__path__[0], "droidlab_kit", ignore=ignore)
        for name in [name for name in sys.modules if name.startswith("droidlab_kit")]:
            if hasattr(sys.modules[name], "__path__"):
                sys.modules[name].__path__ = [str(Path(scratch, *name.split(".")))]


def _run(step: Step, scope: dict[str, Any]) -> BaseException | None:
    try:
        text = "\n" * (step.line - 1) + step.text
        exec(compile(text, step.place, "exec", __future__.annotations.compiler_flag), scope)
    except BaseException as error:
        return error
    return None


def _describe(error: BaseException) -> dict[str, Any]:
    frames = [(f.f_code.co_filename, line) for f, line in traceback.walk_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        frames.append((error.filename or "", error.lineno or 0))
    own = [frame for frame in frames if not frame[0].startswith(("/", "<"))]
    kind = "MemoryError" if isinstance(error, MemoryError) else type(error).__name__
    # Keras puts the cause last, after a whole model's configuration.
    text = text if len(text := str(error)) < 900 else f"{text[:150]} … {text[-700:]}"
    return {"kind": kind, "text": text, "frames": own[-5:]}

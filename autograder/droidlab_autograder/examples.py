"""From a check to the example that students' notebooks try an answer on."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from droidlab_autograder.functions import FunctionCheck
from droidlab_autograder.release_data import Draw, ReleaseData
from droidlab_check.errors import UserError
from droidlab_kit.judging.examples import Example


def example_for(check: FunctionCheck, data: ReleaseData) -> Example:
    trials = check.trials(Draw(data, np.random.default_rng(0), for_handout=True))
    if not isinstance(trials, Iterable):
        raise UserError(f"The trials of {check.name} must `yield` each Trial, not return it.")
    trial = next(iter(trials))
    return Example(
        [replace(call, expect=call.expect.evaluated()) for call in trial.calls],
        {name: make() for name, make in trial.variables.items() if "." not in name},
        trial.blind_spot,
        dict(trial.files),
    )

"""Everything that `from droidlab_check import ...` offers to authors."""

from droidlab_check.arrays import numbers, usable
from droidlab_check.errors import Mistake, NotWritten, Raised, Stopped
from droidlab_check.expecting import expect
from droidlab_check.imported.scope import NotebookScope, Scope
from droidlab_check.plotting import plots
from droidlab_check.pytorch import same_weights, tensor
from droidlab_check.questions import by_hand, check, model_file, predictions_file, settings
from droidlab_check.remote.proxy import describe
from droidlab_check.run import Excused
from droidlab_check.samples import baseline, right, wrong
from droidlab_check.tools import (
    arguments,
    beside,
    case,
    close_enough,
    excuse,
    handed_in,
    lazy,
    library,
    lost,
    lost_questions,
    module,
    once,
    printed,
    saved_array,
    setup,
    source,
    written,
)

__all__ = [
    "Excused",
    "Mistake",
    "NotWritten",
    "NotebookScope",
    "Raised",
    "Scope",
    "Stopped",
    "arguments",
    "baseline",
    "beside",
    "by_hand",
    "case",
    "check",
    "close_enough",
    "describe",
    "excuse",
    "expect",
    "handed_in",
    "lazy",
    "library",
    "lost",
    "lost_questions",
    "model_file",
    "module",
    "numbers",
    "once",
    "plots",
    "predictions_file",
    "printed",
    "right",
    "same_weights",
    "saved_array",
    "settings",
    "setup",
    "source",
    "tensor",
    "usable",
    "written",
    "wrong",
]

"""Reading an array from a pickle or a .npy file that nobody vouches for.

Restricting `find_class` is not enough: an Unpickler trusts declared lengths and memo indexes, and
NumPy trusts the state that it is given. So `vetting` checks each opcode first, `unpickling` only
describes the arrays, and `assembling` makes them once their sizes have been checked.
"""

import re
from pickle import UnpicklingError

from droidlab_check.array_type import Array
from droidlab_check.errors import UserError
from droidlab_check.pickles import refusals
from droidlab_check.pickles.assembling import Assembler
from droidlab_check.pickles.unpickling import SavedArray, SavedDtype, unpickle

_NPY_HEADER = re.compile(
    rb"\x93NUMPY(?:\x01...|[\x02\x03].....)\{'descr': '([<>|])(\w{1,5})', "
    rb"'fortran_order': (True|False), 'shape': \(([\d, ]{0,200})\), \} *\n",
    re.DOTALL,
)
_DAMAGE = (UnpicklingError, AttributeError, LookupError, OverflowError, TypeError, ValueError)


def read_array(data: bytes, max_values: int) -> Array:
    """The numbers or words in a pickle or a .npy file, perhaps as a read-only view of `data`.

    Raises UserError, with a message that does not name the file, for anything else.
    """
    if message := refusals.for_first_bytes(data[:1000]):
        raise UserError(message)
    try:
        return Assembler(max_values).assemble(_describe(data, max_values))
    except EOFError:
        raise UserError(refusals.CUT_SHORT) from None
    except _DAMAGE as error:
        raise UserError(refusals.DAMAGED) from error


def _describe(data: bytes, max_values: int) -> object:
    if not data.startswith(b"\x93NUMPY"):
        return unpickle(data, 0, max_values)
    header = _NPY_HEADER.match(data)
    if not header:
        raise ValueError("unusual .npy header") if b"\n" in data else EOFError
    byte_order, code, fortran, shape = (group.decode() for group in header.groups())
    if code == "O":
        return unpickle(data, header.end(), max_values)
    return SavedArray(
        memoryview(data)[header.end() :],
        SavedDtype(code, byte_order),
        tuple(map(int, re.findall(r"\d+", shape))),
        "F" if fortran == "True" else "C",
    )

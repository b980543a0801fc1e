"""Reading an array from a pickle that nobody vouches for.

`pickle.Unpickler` trusts declared lengths and memo indexes even with `find_class` restricted, and
numpy trusts the state that it is handed. So `parsing` calls nothing that the file names and
only describes its arrays, and `assembling` makes them once their size has been checked.
"""

import re

import numpy as np

from droidlab_check.errors import UserError
from droidlab_check.pickles import refusals
from droidlab_check.pickles.assembling import Array, Assembler, Bytes, Dtype
from droidlab_check.pickles.parsing import Parser

_NPY_HEADER = re.compile(
    rb"\x93NUMPY(?:\x01...|[\x02\x03].....)\{'descr': '([<>|])(\w{1,5})', "
    rb"'fortran_order': (True|False), 'shape': \(([\d, ]{0,200})\), \} *\n",
    re.DOTALL,
)


def read_array(data: bytes, max_values: int) -> np.ndarray:
    """The numbers or words in a pickle or a .npy file, perhaps as a read-only view of `data`.

    Raises UserError, with a message that does not name the file, for anything else.
    """
    for pattern, message in refusals.BY_FIRST_BYTES.items():
        if re.match(pattern, data[:1000]):
            raise UserError(message)
    try:
        return Assembler(max_values).assemble(_describe(data, max_values))
    except EOFError:
        raise UserError(refusals.CUT_SHORT) from None
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
        raise UserError(refusals.DAMAGED) from error


def _describe(data: bytes, max_values: int) -> object:
    if not data.startswith(b"\x93NUMPY"):
        return Parser(data, 0, max_values).parse()
    header = _NPY_HEADER.match(data)
    if not header:
        raise ValueError("unusual .npy header") if b"\n" in data else EOFError
    byte_order, code, fortran, shape = (group.decode() for group in header.groups())
    if code == "O":
        return Parser(data, header.end(), max_values).parse()
    return Array(
        Bytes(memoryview(data)[header.end() :]),
        Dtype(code, byte_order),
        tuple(map(int, re.findall(r"\d+", shape))),
        "F" if fortran == "True" else "C",
    )

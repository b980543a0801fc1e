"""Copying a pickle's harmless opcodes, so that an Unpickler runs in bounded time and memory."""

import codecs
import pickle
import pickletools
import re
from typing import Any, BinaryIO

import numpy as np

from droidlab_check.errors import UserError
from droidlab_check.pickles import refusals

MAX_STRING = 100
MAX_STEPS = 3_000_000
_STEPS_PER_VALUE = 32  # A NumPy scalar in an old protocol takes nearly as many.

_TEXT = {"UNICODE": "raw_unicode_escape", "SHORT_BINUNICODE": "utf-8", "BINUNICODE": "utf-8"}
_BYTES = {"SHORT_BINBYTES", "BINBYTES", "BINBYTES8", "BYTEARRAY8"}
_PUTS = {"MEMOIZE", "PUT", "BINPUT", "LONG_BINPUT"}
_CHEAP = """PROTO FRAME NONE NEWTRUE NEWFALSE INT BININT BININT1 BININT2 LONG LONG1 FLOAT BINFLOAT
    GET BINGET LONG_BINGET EMPTY_TUPLE APPEND APPENDS GLOBAL STACK_GLOBAL BUILD"""
_COSTLY = "MARK EMPTY_LIST LIST TUPLE TUPLE1 TUPLE2 TUPLE3 REDUCE"
_STEPS = dict.fromkeys([*_CHEAP.split(), *_PUTS], 1)
_STEPS |= dict.fromkeys([*_COSTLY.split(), *_TEXT, *_BYTES], 3)
"""The allowed opcodes. The costly ones can make a 64-byte object from one byte of the file."""

_OPCODES = {ord(opcode.code): opcode for opcode in pickletools.opcodes}
_WIDTH_OF_LENGTH = {
    pickletools.TAKEN_FROM_ARGUMENT1: 1,
    pickletools.TAKEN_FROM_ARGUMENT4U: 4,
    pickletools.TAKEN_FROM_ARGUMENT8U: 8,
}
_FLOAT_RUN = re.compile(rb"(?:G.{8}){16,}+", re.DOTALL)


def vet(data: bytes, at: int, max_values: int, out: BinaryIO, buffers: list[Any]) -> None:
    """Write the opcodes from `at` up to STOP. Large values become out-of-band `buffers`."""
    view = memoryview(data)
    steps = memo_size = 0
    max_steps = min(MAX_STEPS, 1000 + _STEPS_PER_VALUE * max_values)
    while not data.startswith(pickle.STOP, at):
        name, argument, end = _read_opcode(data, view, at)
        if (steps := steps + _STEPS[name]) > max_steps:
            raise UserError(refusals.TOO_INTRICATE)
        # A run of floats stays in the file. As objects, a matrix saved as lists takes 500 MB.
        if name == "BINFLOAT" and (run := _FLOAT_RUN.match(data, at)):
            count = (run.end() - at) // 9 - 3  # The last three may belong to a short tuple.
            buffers.append(np.ndarray(count, ">f8", data, at + 1, (9,)))
            out.write(pickle.NEXT_BUFFER)
            at += 9 * count
            continue
        if name in _PUTS:
            # The Unpickler would make its memo as long as any index that it is given.
            index = int(argument) if name == "PUT" else int.from_bytes(argument, "little")
            if name != "MEMOIZE" and index != memo_size:
                raise ValueError("Python numbers its memo in order")
            memo_size += 1
        if name in _BYTES or (name in _TEXT and len(argument) > MAX_STRING):
            buffers.append(_as_bytes(argument, _TEXT[name]) if name in _TEXT else argument)
            out.write(pickle.NEXT_BUFFER)
        elif name not in ("PROTO", "FRAME"):  # A frame's length is wrong without its buffers.
            out.write(view[at:end])
        at = end
    if data.startswith(pickle.PROTO, at + 1):
        raise UserError(refusals.SEVERAL)


def _read_opcode(data: bytes, view: memoryview, at: int) -> tuple[str, memoryview, int]:
    """Its name, its argument and its end. `pickletools.genops` would copy a whole array."""
    if at == len(data):
        raise EOFError
    opcode, start = _OPCODES[data[at]], at + 1
    if opcode.name not in _STEPS:
        raise UserError(refusals.BY_OPCODE.get(opcode.name, refusals.DAMAGED))
    size = opcode.arg.n if opcode.arg else 0
    if size == pickletools.UP_TO_NEWLINE:
        end = start
        for _ in range(2 if opcode.name == "GLOBAL" else 1):  # A module, then a name in it.
            if not (end := data.find(b"\n", end) + 1):
                raise EOFError
        if opcode.name not in _TEXT and end - start > 2 * MAX_STRING:
            raise ValueError("overlong number or name")
        return opcode.name, view[start : end - 1], end
    if width := _WIDTH_OF_LENGTH.get(size):
        size = int.from_bytes(data[start : start + width], "little")
        start += width
    if start + size > len(data):
        raise EOFError
    return opcode.name, view[start : start + size], start + size


def _as_bytes(text: memoryview, encoding: str) -> memoryview:
    """Protocols 0 to 2 store an array's bytes as text. Decoding it whole would copy it twice."""
    chunks = (bytes(text[at : at + 2**20]) for at in range(0, len(text), 2**20))
    raw = bytearray()
    try:
        for characters in codecs.iterdecode(chunks, encoding):
            raw += characters.encode("latin-1")
    except UnicodeEncodeError:
        raise UserError(refusals.LONG_TEXT) from None
    return memoryview(raw)

"""Telling an answer that is still blank from an attempt."""

import ast
import inspect
import textwrap
from functools import cached_property
from types import FunctionType
from typing import Any


def is_written(value: Any) -> bool:
    if inspect.isclass(value):
        kinds = (FunctionType, property, cached_property, staticmethod, classmethod)
        methods = [member for member in vars(value).values() if isinstance(member, kinds)]
        return not methods or any(map(is_written, methods))
    if not inspect.isroutine(value):
        return value is not None and value is not ...
    try:
        return not is_blank(ast.parse(textwrap.dedent(inspect.getsource(value))).body[0])
    except (OSError, TypeError, SyntaxError, IndexError):
        return True


def is_blank(node: ast.stmt) -> bool:
    """Whether it is an answer as the handout has it: a stub, or `name = None`."""
    if isinstance(node, ast.ClassDef):
        methods = [part for part in node.body if isinstance(part, ast.FunctionDef)]
        return bool(methods) and all(map(is_blank, methods))
    if isinstance(node, ast.Assign | ast.AnnAssign):
        return isinstance(node.value, ast.Constant) and node.value.value in (None, ...)
    if not isinstance(node, ast.FunctionDef):
        return False
    rest = [part for part in node.body if not _is_filler(part)]
    # The stub of a subclass, such as an nn.Module, has this line before its `raise`.
    return not rest or (
        isinstance(node.body[-1], ast.Raise)
        and [ast.unparse(part) for part in rest[:2]] == ["super().__init__()"]
    )


def _is_filler(node: ast.stmt) -> bool:
    if isinstance(node, ast.Raise):
        return getattr(getattr(node.exc, "func", node.exc), "id", "") == "NotImplementedError"
    if isinstance(node, ast.Return):
        return node.value is None or getattr(node.value, "value", 0) is None
    return isinstance(node, ast.Pass) or (
        isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    )

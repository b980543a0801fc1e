"""The features of Python code, which survive renaming, reordering and added variables.

A feature is the shape of an expression, seen to some depth. A variable takes the shape of what was
last assigned to it, so `t = a + b; f(t)` has the same shapes as `f(x + y)`.
"""

import ast
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache

from droidlab.term.similarity.pieces import feature

DEPTH = 4
Shape = tuple[int, ...]
"""A hash for each depth, from the node alone down to DEPTH levels."""

_ANY_ORDER = (ast.Add, ast.Mult, ast.And, ast.Or, ast.Eq, ast.NotEq)
_NOT_BEHAVIOUR = (ast.Import, ast.ImportFrom, ast.Pass, ast.Assert, ast.Global, ast.arguments)
_label = lru_cache(10_000)(feature)
_VARIABLE: Shape = (_label("variable"),) * DEPTH


def shapes_in(statements: Iterable[ast.stmt], own_names: Collection[str]) -> set[tuple[int, int]]:
    """Each feature with its line number. The student chose `own_names`, so they are ignored."""
    reader = _ShapeReader(own_names)
    for statement in statements:
        reader.shape(statement)
    return reader.found


class _ShapeReader:
    def __init__(self, own_names: Collection[str]) -> None:
        self.found: set[tuple[int, int]] = set()
        self._own_names = own_names
        self._values: dict[str, Shape] = {}

    def shape(self, node: ast.AST) -> Shape:
        match node:
            case ast.Name(name):
                return self._values.get(name, _VARIABLE)
            case ast.Constant(value):
                # Hashing a number makes 2.0 equal 2, and shortens one of thousands of digits.
                text = ascii(hash(value) if isinstance(value, int | float) else value)
                return (_label(text),) * DEPTH
            case ast.Expr(ast.Constant() | ast.Call(ast.Name("print"))):
                return _VARIABLE
            case ast.Expr(ast.Call(ast.Attribute(ast.Call(ast.Name("get_ipython"))))):  # A magic.
                return _VARIABLE
            case ast.Raise(ast.Call(ast.Name("NotImplementedError"))):  # An answer left blank.
                return _VARIABLE
            case ast.Expr(value) | ast.Return(ast.expr() as value):
                return self.shape(value)
            case ast.Assign(targets, value):
                return self._assign(targets, self.shape(value))
            case ast.AnnAssign(target, _, ast.expr() as value) | ast.NamedExpr(target, value):
                return self._assign([target], self.shape(value))
            case ast.AugAssign(target, operator, value):
                return self._assign([target], self._operation(node, operator, [target, value]))
            case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]):
                return self._operation(node, operator, [left, right])
            case ast.UnaryOp(operator, operand):
                return self._operation(node, operator, [operand])
            case ast.BoolOp(operator, values):
                return self._operation(node, operator, values)
            case ast.Call():
                return self._call(node)
            case ast.Attribute(value, name):
                return self._join(node, name, self._owner(value))
            case ast.keyword(name, value):
                return self._join(node, f"{name}=", [self.shape(value)])
            case ast.For(target, items) | ast.comprehension(target, items):
                self._assign([target], self._join(items, "each", [self.shape(items)]))
                rest = node.ifs if isinstance(node, ast.comprehension) else node.body + node.orelse
                return self._each(rest)
            case ast.ListComp(item, loops) | ast.GeneratorExp(item, loops):
                self._each(loops)
                return self._join(node, "comprehension", [self.shape(item)])
            case ast.FunctionDef(body=body):
                return self._each(_without_padding(body))
            case ast.List(items) | ast.Tuple(items):
                return self._join(node, "sequence", [self.shape(item) for item in items])
            case ast.expr():
                children = (c for c in ast.iter_child_nodes(node) if isinstance(c, ast.expr))
                return self._join(node, type(node).__name__, [self.shape(c) for c in children])
        return self._each([] if isinstance(node, _NOT_BEHAVIOUR) else ast.iter_child_nodes(node))

    def _each(self, nodes: Iterable[ast.AST]) -> Shape:
        for node in nodes:
            self.shape(node)
        return _VARIABLE

    def _assign(self, targets: list[ast.expr], value: Shape) -> Shape:
        for target in targets:
            if isinstance(target, ast.Name):
                self._values[target.id] = value
            elif isinstance(target, ast.Tuple | ast.List):
                for position, item in enumerate(target.elts):
                    self._assign([item], self._join(item, f"item {position}", [value]))
            else:
                self._join(target, "store", [self.shape(target), value])
        return value

    def _operation(self, node: ast.AST, operator: ast.AST, operands: list[ast.expr]) -> Shape:
        children = [self.shape(operand) for operand in operands]
        ordered = sorted(children) if isinstance(operator, _ANY_ORDER) else children
        return self._join(node, type(operator).__name__, ordered)

    def _call(self, node: ast.Call) -> Shape:
        match node.func:
            case ast.Attribute(value, name):
                children = self._owner(value)
            case ast.Name(name) if name not in self._own_names:
                children = []
            case ast.Name(name) if name not in self._values:
                # The student's own function, whose shapes are read where it is defined.
                return self._each([*node.args, *node.keywords])
            case _:
                name, children = "call", [self.shape(node.func)]
        children += [self.shape(argument) for argument in node.args]
        return self._join(node, name, children + sorted(map(self.shape, node.keywords)))

    def _owner(self, node: ast.expr) -> list[Shape]:
        """The shape before a dot. A module has none, so that `np.mean(x)` is like `x.mean()`."""
        root = node
        while isinstance(root, ast.Attribute):
            root = root.value
        is_module = isinstance(root, ast.Name) and root.id not in self._own_names
        return [] if is_module else [self.shape(node)]

    def _join(self, node: ast.AST, name: str, children: list[Shape]) -> Shape:
        label = _label(name)
        deeper = (hash((label, *(child[d] for child in children))) for d in range(DEPTH - 1))
        shape = (label, *deeper)
        line = getattr(node, "lineno", 1)
        self.found.update((value, line) for value in shape)
        return shape


def _without_padding(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """The body, without any assignment of a fixed value that is never used."""
    names = (n for statement in body for n in ast.walk(statement) if isinstance(n, ast.Name))
    read = {name.id for name in names if isinstance(name.ctx, ast.Load)}
    for statement in body:
        match statement:
            case ast.Assign([ast.Name(name)], value) if name not in read and _is_fixed(value):
                continue
        yield statement


def _is_fixed(value: ast.expr) -> bool:
    """Whether it holds no name but that of the function that it calls."""
    parts = [*value.args, *value.keywords] if isinstance(value, ast.Call) else [value]
    return not any(isinstance(node, ast.Name) for part in parts for node in ast.walk(part))

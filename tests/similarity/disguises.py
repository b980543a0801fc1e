"""What a student might do to copied work. Each disguise of code changes a tree in place."""

import ast
import re


def _names(node, context=ast.expr_context):
    found = (n for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, context))
    return {name.id for name in found}


def _functions(tree):
    return [node for node in tree.body if isinstance(node, ast.FunctionDef)]


def rename(tree, rng):
    for function in _functions(tree):
        arguments = {argument.arg for argument in function.args.args}
        own = sorted(_names(function, ast.Store) - arguments)
        new = {name: f"{rng.choice(['v', 'my', 'cur', 't'])}{n}" for n, name in enumerate(own)}
        for node in ast.walk(function):
            if isinstance(node, ast.Name):
                node.id = new.get(node.id, node.id)
            elif isinstance(node, ast.arg):
                node.arg = new.get(node.arg, node.arg)


def reorder(tree, rng):
    """Swaps neighbouring statements that share no variable, operands, and keywords."""
    for body in (function.body for function in _functions(tree)):
        for at in range(1, len(body) - 2):
            if not _names(body[at]) & _names(body[at + 1]):
                body[at : at + 2] = body[at + 1], body[at]
    for node in ast.walk(tree):
        if isinstance(node, ast.Call):
            rng.shuffle(node.keywords)
        elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
            node.left, node.right = node.right, node.left


def add_variables(tree, rng):
    """Gives arguments names of their own."""
    for function in _functions(tree):
        for statement in list(function.body):
            call = getattr(statement, "value", None)
            if isinstance(call, ast.Call) and call.args and rng.random() < 0.6:
                name = f"step_{rng.randrange(1000)}"
                assignment = ast.parse(f"{name} = {ast.unparse(call.args[0])}").body[0]
                function.body.insert(function.body.index(statement), assignment)
                call.args[0] = ast.Name(name, ast.Load())


def add_dead_code(tree, rng):
    extras = ["print('in here')", "unused = np.zeros({})", "count = {} + 1", "assert {} > 0"]
    for function in _functions(tree):
        for extra in rng.sample(extras, 2):
            statement = ast.parse(extra.format(rng.randrange(2, 99))).body[0]
            function.body.insert(rng.randrange(1, len(function.body)), statement)


def move_to_helper(tree, rng):
    for function in _functions(tree):
        arguments = ", ".join(argument.arg for argument in function.args.args)
        call = f"helper_{rng.randrange(10_000)}({arguments})"
        helper = ast.parse(f"def {call}: pass").body[0]
        helper.body, function.body[1:] = function.body[1:], ast.parse(f"return {call}").body
        tree.body.insert(0, helper)


def change_settings(tree, rng):
    for node in ast.walk(tree):
        is_setting = isinstance(node, ast.keyword) and isinstance(node.value, ast.Constant)
        if is_setting and node.arg in ("epochs", "batch_size", "max_iter", "random_state"):
            node.value.value += rng.randint(1, 9)


def disguised(code, rng):
    """Comments and layout go, names change, and three of the other five disguises are used."""
    tree = ast.parse(code)
    others = [reorder, add_variables, add_dead_code, change_settings, move_to_helper]
    for disguise in [rename, *sorted(rng.sample(others, 3), key=others.index)]:
        disguise(tree, rng)
    return ast.unparse(tree)


def reworded(text, rng):
    """The sentences in another order, with one word in eight dropped or replaced."""
    sentences = re.split(r"(?<=\.) ", text)
    rng.shuffle(sentences)
    words = " ".join(sentences).split()
    return " ".join(
        rng.choice(["", "really", "then"]) if rng.random() < 1 / 8 else w for w in words
    )

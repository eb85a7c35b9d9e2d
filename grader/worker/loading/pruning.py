"""Picks the top-level statements that a function needs, for a script too heavy to run whole.

It starts from the function's name, and adds each statement that sets a needed name, then the names
which that statement reads, until nothing changes. The choice depends only on the text. Skipping
slow statements one by one would need a restart for each, and would depend on the machine's speed.
"""

import ast
import copy
import symtable
from collections.abc import Iterable, Iterator
from typing import Any

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_BLOCKS = ("body", "handlers", "orelse", "finalbody")
_COMPOUND = (ast.For, ast.While, ast.If, ast.With, ast.Try, ast.ExceptHandler)


def bound_names(statement: ast.stmt) -> set[str]:
    """The global names that a statement sets. A star import sets "*"."""
    if isinstance(statement, _DEFINITIONS):
        return {statement.name}
    names = set()
    for node in ast.walk(statement):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, _DEFINITIONS):
            names.add(node.name)
    return names


def needed(body: list[ast.stmt], wanted: set[str], *, is_gentle: bool) -> dict[ast.stmt, ast.stmt]:
    """The statements that the wanted names depend on, each with what is left of it.

    Of `for TILE in (8, 16): benchmark()` the loop may be needed, and not what it holds.
    With `is_gentle`, a call is taken to change its arguments, and all that its function can reach.
    Adds to `wanted` what these statements may ask of the modules that they import.
    """
    names, parts = set(wanted), dict(_parts(body, ()))
    own = {part: _left(part, set()) for part in parts}
    callables = {
        name
        for part in parts
        if isinstance(part, _DEFINITIONS) or _is_import(part)
        for name in bound_names(own[part])
    }
    functions = {item.name: item for item in body if isinstance(item, ast.FunctionDef)}
    sets = {part: _set_by(own[part], functions, callables, is_gentle) for part in parts}
    if is_gentle:
        _add_modules(sets, own)
    chosen: set[ast.AST] = set()

    def is_needed(part: ast.AST) -> bool:
        if isinstance(part, ast.Break | ast.Continue):
            loops = [outer for outer in parts[part] if isinstance(outer, ast.For | ast.While)]
            return loops[-1] in chosen
        return bool(sets[part] & names) or _is_import(part)

    while ready := [part for part in parts if part not in chosen and is_needed(part)]:
        for part in {outer for item in ready for outer in (*parts[item], item)} - chosen:
            chosen.add(part)
            names.update(_global_reads(own[part]))
    kept = {statement: _left(statement, chosen) for statement in body if statement in chosen}
    for node in ast.walk(ast.Module(list(kept.values()), [])):
        if isinstance(node, ast.Attribute):
            wanted.add(node.attr)
        elif isinstance(node, ast.alias):
            wanted.update(names if node.name == "*" else [node.name])
    return kept


def _set_by(
    statement: ast.stmt, functions: dict[str, ast.FunctionDef], callables: set[str], is_gentle: bool
) -> set[str]:
    """The global names that a statement binds, or whose values it may change."""
    names = bound_names(statement)
    if isinstance(statement, _DEFINITIONS):
        return names
    names |= _stored_into(statement) | (_receivers(statement) - callables)
    if not is_gentle:
        called = _roots(_called(statement)) & functions.keys()
        return names | _declared_global([functions[name] for name in called])
    run = _functions_run(statement, functions)
    for function in run:
        changed = _stored_into(function) | _receivers(function)
        names |= (changed - callables) & set(_global_reads(function))
    return names | _declared_global(run) | (_arguments(statement) - callables)


def _add_modules(sets: dict[ast.AST, set[str]], own: dict[ast.AST, Any]) -> None:
    """A copy to the address that `module.get_global` gave changes that module."""
    owners: dict[str, set[str]] = {}
    for part, statement in own.items():
        if not isinstance(statement, _DEFINITIONS):
            calls = (call for call in _called(statement) if isinstance(call, ast.Attribute))
            modules = _roots(call for call in calls if call.attr == "get_global")
            owners |= dict.fromkeys(bound_names(statement) if modules else (), modules)
            sets[part] |= modules.union(*(owners.get(name, ()) for name in sets[part]))


def _parts(
    block: list[Any], outers: tuple[ast.AST, ...]
) -> Iterator[tuple[ast.AST, tuple[ast.AST, ...]]]:
    """Each statement outside functions, with those that enclose it."""
    for part in block:
        if isinstance(part, ast.stmt):
            yield part, outers
        for name in _BLOCKS if isinstance(part, _COMPOUND) else ():
            inner = (*outers, part) if isinstance(part, ast.stmt) else outers
            yield from _parts(getattr(part, name, []), inner)


def _left(part: Any, chosen: set[ast.AST]) -> Any:
    """A statement with only the chosen ones inside it."""
    if not isinstance(part, _COMPOUND):
        return part
    left = copy.copy(part)
    for name in _BLOCKS:
        if block := getattr(part, name, None):
            inner = [_left(item, chosen) for item in block if item in chosen or name == "handlers"]
            setattr(left, name, inner or [ast.copy_location(ast.Pass(), part)])
    return left


def _is_import(statement: ast.AST) -> bool:
    return isinstance(statement, ast.Import | ast.ImportFrom)


def _stored_into(tree: ast.AST) -> set[str]:
    """The x of `x[i] = ...` and `x.a = ...`."""
    nodes = (node for node in ast.walk(tree) if isinstance(node, ast.Subscript | ast.Attribute))
    return _roots(node for node in nodes if isinstance(node.ctx, ast.Store))


def _receivers(tree: ast.AST) -> set[str]:
    """The x of `x.append(...)`."""
    return _roots(call.func for call in _bare_calls(tree) if isinstance(call.func, ast.Attribute))


def _arguments(tree: ast.AST) -> set[str]:
    """The x of `fill(x)`."""
    calls = list(_bare_calls(tree))
    named = (keyword.value for call in calls for keyword in call.keywords)
    return _roots([*(argument for call in calls for argument in call.args), *named])


def _bare_calls(tree: ast.AST) -> Iterator[ast.Call]:
    """Their results are dropped, so they are there for what they change."""
    values = (node.value for node in ast.walk(tree) if isinstance(node, ast.Expr))
    return (value for value in values if isinstance(value, ast.Call))


def _roots(expressions: Iterable[ast.expr]) -> set[str]:
    names = set()
    for expression in expressions:
        while isinstance(expression, ast.Subscript | ast.Attribute):
            expression = expression.value
        if isinstance(expression, ast.Name):
            names.add(expression.id)
    return names


def _functions_run(tree: ast.AST, functions: dict[str, ast.FunctionDef]) -> list[ast.FunctionDef]:
    """Directly, or through each other."""
    found: list[ast.FunctionDef] = []
    waiting = [tree]
    while waiting:
        names = _roots(_called(waiting.pop()))
        new = [functions[n] for n in names if n in functions and functions[n] not in found]
        found += new
        waiting += new
    return found


def _called(tree: ast.AST) -> Iterator[ast.expr]:
    return (node.func for node in ast.walk(tree) if isinstance(node, ast.Call))


def _declared_global(functions: list[ast.FunctionDef]) -> set[str]:
    nodes = (node for function in functions for node in ast.walk(function))
    return {name for node in nodes if isinstance(node, ast.Global) for name in node.names}


def _global_reads(statement: ast.stmt) -> Iterator[str]:
    scopes = [symtable.symtable(ast.unparse(statement), "<statement>", "exec")]
    while scopes:
        scope = scopes.pop()
        scopes += scope.get_children()
        yield from (
            s.get_name() for s in scope.get_symbols() if s.is_global() and s.is_referenced()
        )

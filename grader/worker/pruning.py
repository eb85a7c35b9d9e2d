"""Picks the top-level statements that a function needs, for a script too heavy to run whole."""

import ast
import copy
import symtable
from collections.abc import Iterator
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


def needed(body: list[ast.stmt], wanted: set[str]) -> dict[ast.stmt, ast.stmt]:
    """The statements that the wanted names depend on, each with what is left of it.

    Of `for TILE in (8, 16): benchmark()` the loop may be needed, and not what it holds.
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
    sets = {
        part: bound_names(s) | (_changed_names(s) - callables) | _set_by_calls(s, body)
        for part, s in own.items()
    }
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


def _changed_names(statement: ast.stmt) -> set[str]:
    """The x of `x[i] = ...`, `x.a = ...` and `x.append(...)`."""
    names: set[str] = set()
    for node in [] if isinstance(statement, _DEFINITIONS) else ast.walk(statement):
        target: ast.AST | None = None
        if isinstance(node, ast.Subscript | ast.Attribute) and isinstance(node.ctx, ast.Store):
            target = node.value
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            target = node.value.func if isinstance(node.value.func, ast.Attribute) else None
        while isinstance(target, ast.Subscript | ast.Attribute):
            target = target.value
        if isinstance(target, ast.Name):
            names.add(target.id)
    return names


def _set_by_calls(statement: ast.stmt, body: list[ast.stmt]) -> set[str]:
    """What `setup()` sets through a `global` statement of its own."""
    if isinstance(statement, _DEFINITIONS):
        return set()
    called = {ast.unparse(node.func) for node in ast.walk(statement) if isinstance(node, ast.Call)}
    functions = [item for item in body if isinstance(item, ast.FunctionDef) and item.name in called]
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

"""Picks the top-level statements that a function needs, for a script too heavy to run whole."""

import ast
import symtable
from collections.abc import Iterator

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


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


def needed(body: list[ast.stmt], wanted: set[str]) -> list[ast.stmt]:
    """The statements that the wanted names depend on.

    Adds to `wanted` what these statements may ask of the modules that they import.
    """
    names = set(wanted)
    callables = {
        name
        for statement in body
        if isinstance(statement, (*_DEFINITIONS, ast.Import, ast.ImportFrom))
        for name in bound_names(statement)
    }
    waiting = {
        s: bound_names(s) | (_changed_names(s) - callables) | _set_by_calls(s, body) for s in body
    }
    while ready := [s for s, sets in waiting.items() if sets & names or _is_import(s)]:
        for statement in ready:
            del waiting[statement]
            names.update(_global_reads(statement))
    kept = [statement for statement in body if statement not in waiting]
    for node in ast.walk(ast.Module(kept, [])):
        if isinstance(node, ast.Attribute):
            wanted.add(node.attr)
        elif isinstance(node, ast.alias):
            wanted.update(names if node.name == "*" else [node.name])
    return kept


def _is_import(statement: ast.stmt) -> bool:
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

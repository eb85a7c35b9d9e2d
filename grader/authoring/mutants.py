"""Mutants: copies of a Python reference, each with one of the mistakes that students make."""

import ast
from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple, TypeVar

_WAITS = ("syncthreads", "syncwarp", "synchronize")
_OFF_BY_ONE = {ast.Lt: "<=", ast.Gt: ">=", ast.LtE: "<", ast.GtE: ">"}

Edit = TypeVar("Edit", bound=tuple[object, ...])  # which begins with its mistake


class Mutant(NamedTuple):
    line: int
    mistake: str
    source: bytes


class _Edit(NamedTuple):
    mistake: str
    node: ast.expr
    text: str


def mutants(source: bytes, most: int) -> list[Mutant]:
    edits = sorted(_edits(ast.parse(source)), key=lambda edit: edit.node.lineno)
    return [
        Mutant(
            edit.node.lineno,
            f"{edit.mistake}: {edit.text} for {ast.unparse(edit.node)}",
            _with(source, edit),
        )
        for edit in round_robin(edits, most)
    ]


def round_robin(edits: list[Edit], most: int) -> list[Edit]:
    """One of each kind of mistake in turn, so that a long reference still gets all kinds."""
    kinds: dict[object, list[Edit]] = {}
    for edit in edits:
        kinds.setdefault(edit[0], []).append(edit)
    return [edit for turn in zip_longest(*kinds.values()) for edit in turn if edit][:most]


def with_idle_kernels(source: bytes) -> bytes:
    """Each of Numba's kernels returns at once."""
    tree, has_kernel = ast.parse(source), False
    for function in (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)):
        returns = any(isinstance(node, ast.Return) and node.value for node in ast.walk(function))
        is_marked = any("cuda.jit" in ast.unparse(each) for each in function.decorator_list)
        is_outer = sum(isinstance(node, ast.FunctionDef) for node in ast.walk(function)) > 1
        if (is_marked or _asks_for_its_thread(function)) and not returns and not is_outer:
            function.body, has_kernel = [ast.Return()], True
    return ast.unparse(tree).encode() if has_kernel else source


def _asks_for_its_thread(function: ast.FunctionDef) -> bool:
    """A kernel that a check launches needs no decorator."""
    names = (ast.unparse(node) for node in ast.walk(function) if isinstance(node, ast.Attribute))
    return any(name in ("cuda.grid", "cuda.threadIdx") for name in names)


def _edits(tree: ast.Module) -> Iterator[_Edit]:
    functions = (node for node in tree.body if isinstance(node, ast.FunctionDef))
    for function in functions:
        is_compiled = any("jit" in ast.unparse(each) for each in function.decorator_list)
        is_kernel = is_compiled or _asks_for_its_thread(function)
        for node in ast.walk(function):
            called = ast.unparse(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else ""
            if isinstance(node, ast.Call) and called in _WAITS:
                yield _Edit("a dropped wait", node, "pass")
            elif isinstance(node, ast.Call) and called == "ceil":
                yield _Edit("rounded down", node, f"int({ast.unparse(node.args[0])})")
            elif is_kernel:
                yield from _in_kernel(node, called)


def _in_kernel(node: ast.AST, called: str) -> Iterator[_Edit]:
    if isinstance(node, ast.If | ast.IfExp):
        leaves = isinstance(node, ast.If) and isinstance(node.body[-1], ast.Return | ast.Break)
        yield _Edit("a dropped guard", node.test, str(not leaves))
    elif isinstance(node, ast.Compare) and (sign := _OFF_BY_ONE.get(type(node.ops[-1]))):
        rest = ast.Compare(node.left, node.ops[:-1], node.comparators[:-1])
        left = ast.unparse(rest if rest.ops else node.left)
        yield _Edit("off by one", node, f"{left} {sign} {ast.unparse(node.comparators[-1])}")
    elif isinstance(node, ast.Call) and called in ("range", "prange"):
        stop = node.args[min(len(node.args) - 1, 1)]
        yield _Edit("a loop cut short", stop, f"{ast.unparse(stop)} - 1")


def _with(source: bytes, edit: _Edit) -> bytes:
    lines, node = source.splitlines(keepends=True), edit.node
    start = sum(map(len, lines[: node.lineno - 1])) + node.col_offset
    end = sum(map(len, lines[: (node.end_lineno or 0) - 1])) + (node.end_col_offset or 0)
    return source[:start] + edit.text.encode() + source[end:]

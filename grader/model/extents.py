"""The size of an array in [native], such as `n + 1`: whole-number arithmetic on names."""

import ast
import operator
import re
from collections.abc import Callable, Mapping

RETURNED = "return"
_RETURNED = "return_"  # as Python can parse it
_OPERATORS: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
    ast.Mod: operator.mod,
}
_ALLOWED = (ast.BinOp, ast.Name, ast.Load, *_OPERATORS)


def names_in(extent: str) -> set[str]:
    names = {node.id for node in ast.walk(_parsed(extent)) if isinstance(node, ast.Name)}
    return {RETURNED if name == _RETURNED else name for name in names}


def value_of(extent: str, numbers: Mapping[str, int]) -> int:
    def value(node: ast.expr) -> int:
        if isinstance(node, ast.BinOp):
            return _OPERATORS[type(node.op)](value(node.left), value(node.right))
        if isinstance(node, ast.Name):
            return int(numbers[RETURNED if node.id == _RETURNED else node.id])
        return int(ast.literal_eval(node))

    return value(_parsed(extent))


def solved(extent: str, size: int, numbers: Mapping[str, int]) -> dict[str, int]:
    """The one name in it that has no number yet, if the extent is linear in that name."""
    if len(unknown := names_in(extent) - numbers.keys()) != 1:
        return {}
    (name,) = unknown
    first, second = (value_of(extent, {**numbers, name: trial}) for trial in (1, 2))
    return {name: 1 + (size - first) // (second - first)} if first != second else {}


def _parsed(extent: str) -> ast.expr:
    try:
        tree = ast.parse(re.sub(rf"\b{RETURNED}\b", _RETURNED, extent.strip()), mode="eval").body
    except SyntaxError:
        tree = ast.Constant(None)
    for node in ast.walk(tree):
        if not (isinstance(node, _ALLOWED) or type(getattr(node, "value", None)) is int):
            raise ValueError(
                f"the extent `{extent}` can use only names, whole numbers and + - * / %"
            )
    return tree

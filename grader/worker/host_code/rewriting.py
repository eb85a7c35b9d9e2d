"""Compiles a student's Python with calls of hooks.py in it.

Each file is compiled twice, with hooks and without, and the two versions of each function are
paired. Python runs the first. Numba compiles from bytecode, so it is given the second.
"""

import ast
import functools
from collections import defaultdict
from collections.abc import Callable
from importlib import import_module
from types import CodeType
from typing import Any, TypeVar

from grader.worker.host_code import hooks

_NAME = "__grade__"
_PRINTERS = ("print", "str", "int", "float", "bool")
_NUMBA_READERS = ("numba.core.bytecode", "numba.cuda.core.bytecode")

Tree = ast.Module | ast.Interactive
Node = TypeVar("Node", bound=ast.AST)

_plain: dict[
    int, tuple[CodeType, CodeType]
] = {}  # by the id of the code with hooks, which it holds


def run(tree: Tree, path: str, namespace: dict[str, Any], flags: int = 0) -> None:
    """As `exec` does. The tree is changed."""
    mode = "single" if isinstance(tree, ast.Interactive) else "exec"
    code = compile(tree, path, mode, flags, dont_inherit=True)
    if hooks.is_connected():
        namespace[_NAME] = hooks
        code = _with_hooks(tree, code, mode, flags)
    exec(code, namespace)


def hide_from_numba() -> None:
    """Numba compiles a function from its bytecode, and any function may be given to it."""

    def reading_plain(read: Callable[[Any], Any]) -> Callable[[Any], Any]:
        return lambda function: _plain.get(id(code := read(function)), (code, code))[1]

    for reader in map(import_module, _NUMBA_READERS):
        vars(reader)["get_code_object"] = reading_plain(reader.get_code_object)

    # Such a function may be pickled, and compiled in a process that we are not in.
    dispatcher = import_module("numba.core.dispatcher").Dispatcher
    create = dispatcher.__init__

    @functools.wraps(create)
    def create_plain(self: Any, py_func: Any, *arguments: Any, **options: Any) -> None:
        if known := _plain.get(id(getattr(py_func, "__code__", None))):
            py_func.__code__ = known[1]
        create(self, py_func, *arguments, **options)

    dispatcher.__init__ = create_plain


def _with_hooks(tree: Tree, plain: CodeType, mode: str, flags: int) -> CodeType:
    functions = (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))
    own = {node.name for node in functions if not node.decorator_list}
    try:
        _Rewriter(own).visit(tree)
        hooked: CodeType = compile(tree, plain.co_filename, mode, flags, dont_inherit=True)
    except RecursionError:  # an expression of hundreds of terms
        return plain
    _pair(hooked, plain)
    return hooked


def _pair(hooked: CodeType, plain: CodeType) -> None:
    """By name and place, since the compiler may drop dead code from only one of the two."""
    _plain[id(hooked)] = hooked, plain
    twins = defaultdict[tuple[str, int], list[CodeType]](list)
    for code in _functions_in(plain):
        twins[code.co_name, code.co_firstlineno].append(code)
    for code in _functions_in(hooked):
        if found := twins[code.co_name, code.co_firstlineno]:
            _pair(code, found.pop(0))


def _functions_in(code: CodeType) -> list[CodeType]:
    return [item for item in code.co_consts if isinstance(item, CodeType)]


class _Rewriter(ast.NodeTransformer):
    def __init__(self, own_functions: set[str]) -> None:
        self._own_functions = own_functions

    def generic_visit(self, node: ast.AST) -> ast.AST:
        """Annotations and patterns are not evaluated as other expressions are."""
        fields = {"annotation", "returns", "pattern"} & set(node._fields)
        kept = {name: getattr(node, name) for name in fields}
        vars(node).update(dict.fromkeys(kept))
        super().generic_visit(node)
        vars(node).update(kept)
        if isinstance(node, ast.If | ast.While | ast.IfExp | ast.Assert):
            node.test = _tested(node.test)
        return node

    def visit_Interactive(self, node: ast.Interactive) -> ast.AST:
        """A notebook prints the value."""
        self.generic_visit(node)
        for statement in node.body:
            if isinstance(statement, ast.Expr):
                statement.value = _hooked("used", statement.value)
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        is_text = isinstance(node.left, ast.Constant) and isinstance(node.left.value, str)
        node.left = _hooked("operand", node.left)
        node.right = _hooked("used" if is_text else "operand", node.right)
        return node

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        self.generic_visit(node)
        is_test = isinstance(node.op, ast.Not)
        node.operand = _tested(node.operand) if is_test else _hooked("operand", node.operand)
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        if not any(isinstance(op, ast.Is | ast.IsNot | ast.In | ast.NotIn) for op in node.ops):
            sides = [_hooked("used", side) for side in (node.left, *node.comparators)]
            node.left, node.comparators = sides[0], sides[1:]
        return node

    def visit_FormattedValue(self, node: ast.FormattedValue) -> ast.expr:
        self.generic_visit(node)
        node.value = _hooked("used", node.value)
        return node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        name = getattr(node.func, "id", "")
        if name in _PRINTERS:
            node.args = [*map(_with_cell, node.args)]
        if name not in self._own_functions and not (name and not (node.args or node.keywords)):
            node.func = _hooked("callee", node.func)
        return node

    def visit_For(self, node: ast.For | ast.comprehension) -> ast.AST:
        self.generic_visit(node)
        if not getattr(node, "is_async", False):
            node.iter = _hooked("turns", node.iter)
        return node

    visit_comprehension = visit_For

    def visit_Assign(self, node: ast.Assign) -> ast.stmt:
        self.generic_visit(node)
        if any(isinstance(target, ast.Subscript) for target in node.targets):
            node.value = _hooked("copied", node.value)
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> list[ast.stmt]:
        self.generic_visit(node)
        node.value = _hooked("operand", node.value)
        if not isinstance(node.target, ast.Name):
            return [node]
        name = _at(node, ast.Name(node.target.id, ast.Load()))
        return [_at(node, ast.Assign([node.target], _hooked("operand", name))), node]

    def visit_Assert(self, node: ast.Assert) -> ast.stmt:
        self.generic_visit(node)
        return _when_checking(node)

    def visit_Raise(self, node: ast.Raise) -> ast.stmt:
        self.generic_visit(node)
        return _when_checking(node)


def _at(place: ast.AST, node: Node) -> Node:
    return ast.copy_location(node, place)


def _hook(name: str, place: ast.AST) -> ast.expr:
    return _at(place, ast.Attribute(_at(place, ast.Name(_NAME, ast.Load())), name, ast.Load()))


def _hooked(name: str, value: ast.expr) -> ast.expr:
    if isinstance(value, ast.Constant):
        return value
    value = _with_cell(value) if name in ("operand", "used", "tested") else value
    return _at(value, ast.Call(_hook(name, value), [value], []))


def _with_cell(value: ast.expr) -> ast.expr:
    if isinstance(value, ast.Subscript):
        value.value = _hooked("indexed", value.value)
    return value


def _tested(test: ast.expr) -> ast.expr:
    return _hooked("tested", test) if isinstance(test, ast.Name | ast.Subscript) else test


def _when_checking(statement: ast.stmt) -> ast.stmt:
    return _at(statement, ast.If(_hook("is_checking", statement), [statement], []))

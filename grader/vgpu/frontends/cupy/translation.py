"""Writes a cupyx.jit function as CUDA C++, with CuPy's typing and the student's line numbers."""

import ast
import builtins
import functools
import inspect
import operator
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from grader.model.codes import Code
from grader.model.finding import Finding
from grader.vgpu.errors import Unsupported
from grader.vgpu.frontends.cupy import jit_types as types
from grader.vgpu.frontends.cupy.generated import c_type
from grader.vgpu.frontends.cupy.jit_types import Array, Mistake, Number, cast, is_constant, number
from grader.vgpu.frontends.cupy.session import Refusal, session
from grader.vgpu.frontends.cupy.ufuncs import ufunc

# Each operator's ufunc, and what it is on constants.
_OPERATORS: dict[type, tuple[str, Callable[..., Any]]] = {
    ast.Add: ("add", operator.add),
    ast.Sub: ("subtract", operator.sub),
    ast.Mult: ("multiply", operator.mul),
    ast.Div: ("divide", operator.truediv),
    ast.FloorDiv: ("floor_divide", operator.floordiv),
    ast.Mod: ("remainder", operator.mod),
    ast.Pow: ("power", operator.pow),
    ast.LShift: ("left_shift", operator.lshift),
    ast.RShift: ("right_shift", operator.rshift),
    ast.BitAnd: ("bitwise_and", operator.and_),
    ast.BitOr: ("bitwise_or", operator.or_),
    ast.BitXor: ("bitwise_xor", operator.xor),
    ast.Lt: ("less", operator.lt),
    ast.LtE: ("less_equal", operator.le),
    ast.Gt: ("greater", operator.gt),
    ast.GtE: ("greater_equal", operator.ge),
    ast.Eq: ("equal", operator.eq),
    ast.NotEq: ("not_equal", operator.ne),
    ast.And: ("logical_and", lambda x, y: x and y),
    ast.Or: ("logical_or", lambda x, y: x or y),
    ast.USub: ("negative", operator.neg),
    ast.Invert: ("invert", operator.invert),
    ast.Not: ("logical_not", operator.not_),
}
_NUMBERS = (bool, int, float, np.generic)


@dataclass(frozen=True)
class Intrinsic:
    """`write(function, *arguments)` gives the value of a call inside a kernel."""

    write: Callable[..., Any]


@dataclass
class Function:
    """`helpers` collects the device functions that it calls, in an order that compiles."""

    python: Any
    helpers: list[str]
    variables: dict[str, Any] = field(default_factory=dict)
    declarations: list[str] = field(default_factory=list)
    result: np.dtype[Any] | None = None

    def body(self, arguments: list[Number | Array]) -> str:
        """The text inside its braces."""
        try:
            lines, self._first_line = inspect.getsourcelines(self.python)
            (node,) = ast.parse(textwrap.dedent("".join(lines))).body
        except (OSError, SyntaxError, ValueError):
            raise Unsupported("a cupyx.jit kernel whose source cannot be read") from None
        if not isinstance(node, ast.FunctionDef):
            raise Unsupported("a cupyx.jit kernel that is not written with def")
        names = [parameter.arg for parameter in node.args.args]
        if len(names) != len(arguments):
            text = f"{node.name}() takes {len(names)} arguments but {len(arguments)} were given."
            raise Refusal(TypeError(text))
        self.variables = dict(zip(names, arguments, strict=True))
        statements = self._block(node.body)
        return "\n".join([*self.declarations, statements])

    def declare(self, kind: str, suffix: str = " = {}") -> str:
        name = f"_v{len(self.declarations)}"
        self.declarations.append(f"{kind} {name}{suffix};")
        return name

    def _block(self, statements: list[ast.stmt]) -> str:
        file, parts = self.python.__code__.co_filename, []
        for statement in statements:
            line = self._first_line + statement.lineno - 1
            try:
                parts.append(f'\n#line {line} "{file}"\n{self._statement(statement)}')
            except Mistake as mistake:
                (error,) = mistake.args
                finding = Finding(
                    code=Code.COMPILE_ERROR, message=f"CuPy cannot compile this. {error}"
                )
                raise Refusal(error, finding.at(session.gpu.locator.resolve(file, line))) from None
        return "".join(parts)

    def _statement(self, node: ast.stmt) -> str:
        match node:
            case ast.Assign([target], value):
                return self._assign(target, self._value(value))
            case ast.AugAssign(target, op, value):
                cell = number(self._value(target))
                old = Number("_cell_", cell.dtype)
                new = cast(self._operate(op, [old, number(self._value(value))]), cell.dtype)
                return f"{{ auto& _cell_ = {cell.code}; _cell_ = {new.code}; }}"
            case ast.If(test, body, otherwise):
                if is_constant(condition := self._value(test)):
                    return self._block(body if condition else otherwise)
                branches = f"{{{self._block(body)}}} else {{{self._block(otherwise)}}}"
                return f"if ({number(condition).code}) {branches}"
            case ast.While(test, body, []):
                return f"while ({number(self._value(test)).code}) {{{self._block(body)}}}"
            case ast.For(ast.Name() as target, ast.Call() as call, body, []):
                return self._loop(target, call, body)
            case ast.Return(value):
                return self._return(value and self._value(value))
            case ast.Expr(value):
                result = self._value(value)
                return f"{result.code};" if isinstance(result, Number) else ""
            case ast.Pass() | ast.Break() | ast.Continue():
                return {ast.Break: "break;", ast.Continue: "continue;"}.get(type(node), "")
        raise Unsupported(f"`{ast.unparse(node).splitlines()[0]}` in a cupyx.jit kernel")

    def _assign(self, target: ast.expr, value: Any) -> str:
        if isinstance(target, ast.Tuple):
            if not isinstance(value, tuple) or len(value) != len(target.elts):
                raise Mistake(ValueError(f"This cannot be unpacked into {len(target.elts)} names."))
            code, kept = self._kept(value)
            return code + "".join(map(self._assign, target.elts, kept))
        if isinstance(target, ast.Name) and target.id not in self.variables:
            code, (self.variables[target.id],) = self._kept((value,))
            return code
        cell = self._value(target)
        if isinstance(cell, Number):
            return f"{cell.code} = {cast(number(value), cell.dtype).code};"
        if (
            isinstance(cell, Array)
            and isinstance(value, Array)
            and cell.c_type == value.c_type != ""
        ):
            return f"{cell.code} = {value.code};"
        raise Unsupported(f"this assignment to {ast.unparse(target)} in a cupyx.jit kernel")

    def _kept(self, values: tuple[Any, ...]) -> tuple[str, list[Any]]:
        """Code that stores each value in a new variable, and those variables."""
        code, kept = "", []
        for value in values:
            if isinstance(value, tuple) and not is_constant(value):
                inner, parts = self._kept(value)
                code, value = code + inner, tuple(parts)
            elif isinstance(value, Array):
                if not value.c_type:
                    raise Unsupported("a variable that holds part of an array, in cupyx.jit")
                name = self.declare(value.c_type)
                code += f"{name} = {value.code};"
                value = Array(name, value.dtype, value.ndim, value.c_type)
            elif isinstance(value, (Number, *_NUMBERS)):
                name = self.declare(c_type(number(value).dtype))
                code += f"{name} = {number(value).code};"
                value = Number(name, number(value).dtype)
            kept.append(value)
        return code, kept

    def _loop(self, target: ast.Name, call: ast.Call, body: list[ast.stmt]) -> str:
        if self._value(call.func) is not range or not 1 <= len(call.args) <= 3:
            raise Mistake(NotImplementedError("A for loop must go over a range."))
        bounds = [number(self._value(bound)) for bound in call.args]
        if any(bound.dtype.kind not in "iu" for bound in bounds):
            raise Mistake(TypeError("range supports only integer types."))
        start, stop, step = (*[number(0)] * (len(bounds) == 1), *bounds, number(1))[:3]
        if number(self.variables.get(target.id, stop)).dtype != stop.dtype:
            raise Mistake(TypeError(f"Data type mismatch of variable: `{target.id}`"))
        first = self._assign(target, Number("_at", stop.dtype))
        begin = f"_at = {start.code}, _stop = {stop.code}, _step = {step.code}"
        head = f"{c_type(stop.dtype)} {begin}; _step >= 0 ? _at < _stop : _at > _stop; _at += _step"
        return f"for ({head}) {{ {first}{self._block(body)}}}"

    def _return(self, value: Any) -> str:
        if value is None:
            return "return;"
        result = number(value)
        if self.result is not None and self.result != result.dtype:
            raise Mistake(ValueError(f"Failed to infer the return type: {result.dtype} or another"))
        self.result = result.dtype
        return f"return {result.code};"

    def _value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return self._look_up(name)
            case ast.Tuple(parts):
                return tuple(map(self._value, parts))
            case ast.BinOp(left, op, right):
                return self._operate(op, [self._value(left), self._value(right)])
            case ast.Compare(left, [comparison], [right]):
                return self._operate(comparison, [self._value(left), self._value(right)])
            case ast.Compare():
                raise Mistake(
                    NotImplementedError("Comparison of 3 or more values is not implemented.")
                )
            case ast.UnaryOp(unary, operand):
                return self._operate(unary, [self._value(operand)])
            case ast.BoolOp(logical, parts):
                values = map(self._value, parts)
                return functools.reduce(lambda x, y: self._operate(logical, [x, y]), values)
            case ast.IfExp(test, first, second):
                return _choice(*map(self._value, (test, first, second)))
            case ast.Attribute(owner, name):
                value = self._value(owner)
                if isinstance(value, Array):
                    return types.attribute(value, name)
                return _in_python(getattr, value, name)
            case ast.Subscript(owner, key):
                value, index = self._value(owner), self._value(key)
                if isinstance(value, Array):
                    return types.subscript(value, index)
                return _in_python(operator.getitem, value, index)
            case ast.Call(function, arguments, keywords):
                options = {word.arg or "": self._value(word.value) for word in keywords}
                return self._call(self._value(function), list(map(self._value, arguments)), options)
        raise Unsupported(f"`{ast.unparse(node)}` in a cupyx.jit kernel")

    def _look_up(self, name: str) -> Any:
        cells = dict(
            zip(self.python.__code__.co_freevars, self.python.__closure__ or (), strict=True)
        )
        if name in self.variables or name in cells:
            return self.variables[name] if name in self.variables else cells[name].cell_contents
        for names in (self.python.__globals__, vars(builtins)):
            if name in names:
                return names[name]
        raise Mistake(NameError(f"Unbound name: {name}"))

    def _operate(self, op: ast.AST, operands: list[Any]) -> Any:
        if type(op) not in _OPERATORS:
            raise Unsupported(f"the operator {type(op).__name__} in a cupyx.jit kernel")
        name, function = _OPERATORS[type(op)]
        if is_constant(tuple(operands)):
            return _in_python(function, *operands)
        return types.apply(name, operands)

    def _call(self, function: Any, arguments: list[Any], options: dict[str, Any]) -> Any:
        if isinstance(function, Intrinsic):
            try:
                inspect.signature(function.write).bind(self, *arguments, **options)
            except TypeError as error:
                raise Mistake(error) from None
            return function.write(self, *arguments, **options)
        if isinstance(function, ufunc) and not options and len(arguments) == function.nin:
            return types.apply(function.name.removeprefix("cupy_"), arguments)
        if function in (min, max) and len(arguments) > 1:
            name = "minimum" if function is min else "maximum"
            return functools.reduce(lambda x, y: types.apply(name, [x, y]), arguments)
        if is_constant((*arguments, *options.values())):
            return _in_python(function, *arguments, **options)
        if len(arguments) == 1 and function is len and isinstance(arguments[0], Array):
            return types.attribute(arguments[0], "shape")[0]
        if len(arguments) == 1 and isinstance(function, type) and issubclass(function, _NUMBERS):
            return cast(arguments[0], np.dtype(function), "unsafe")
        if type(function).__module__.startswith(str(__package__)):
            raise Unsupported("this call of one of CuPy's functions in a cupyx.jit kernel")
        raise Mistake(TypeError(f"Invalid function call {getattr(function, '__name__', '')!r}."))


def _choice(test: Any, first: Any, second: Any) -> Number:
    """A Python number takes the type of the other branch."""
    for _ in range(2):
        is_plain = type(first) in (bool, int, float)
        first, second = second, cast(first, types.type_of(second)) if is_plain else number(first)
    if first.dtype != second.dtype:
        text = f"Type mismatch in conditional expression: {first.dtype} != {second.dtype}"
        raise Mistake(TypeError(text))
    return Number(f"({number(test).code} ? {first.code} : {second.code})", first.dtype)


def _in_python(function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
    try:
        return function(*arguments, **options)
    except (TypeError, ValueError, ArithmeticError, LookupError, AttributeError) as error:
        raise Mistake(error) from None

"""The values of a cupyx.jit kernel while it is translated, and the typing of its arithmetic."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from grader.vgpu.errors import Unsupported
from grader.vgpu.frontends.cupy.generated import c_type

BOOL, INT, UINT, LONG, FLOAT, DOUBLE = map(np.dtype, ("?", "i4", "u4", "i8", "f4", "f8"))

# Of two types, the later one wins: so an int64 and a float32 give a float32.
_RANKS = [np.dtype(letter) for letter in "?bBhHiIqQfd"]
_OPERATORS = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/"}
_BITWISE = {"bitwise_and": "&", "bitwise_or": "|", "bitwise_xor": "^"}
_BITWISE |= {"left_shift": "<<", "right_shift": ">>"}
_TESTS = {"less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">=", "equal": "=="}
_TESTS |= {"not_equal": "!=", "logical_and": "&&", "logical_or": "||"}
_HELPERS = {"floor_divide": "_quotient", "remainder": "_remainder", "power": "_power"}
_HELPERS |= {"minimum": "_minimum", "maximum": "_maximum"}
_PREFIXES = {"negative": "-", "positive": "+", "invert": "~", "logical_not": "!"}
_MATH = """sqrt rsqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan sinh cosh tanh arcsin
arccos arctan arctan2 hypot floor ceil trunc rint fabs absolute fmin fmax copysign isnan isinf"""


class Mistake(Exception):
    """Carries the exception that CuPy's translator raises."""


@dataclass(frozen=True)
class Number:
    code: str
    dtype: np.dtype[Any]


@dataclass(frozen=True)
class Array:
    """A device array, or shared memory, perhaps with its first few indices given."""

    code: str
    dtype: np.dtype[Any]
    ndim: int
    c_type: str
    indices: tuple[str, ...] = ()


def is_constant(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(is_constant, value))
    return not isinstance(value, Number | Array)


def type_of(value: Any) -> np.dtype[Any]:
    """Python's numbers are 32 bits wide here."""
    if isinstance(value, Number | np.generic):
        return value.dtype
    if isinstance(value, bool | float):
        return BOOL if isinstance(value, bool) else FLOAT
    if isinstance(value, int):
        return INT if -(2**31) <= value < 2**31 else LONG
    raise Unsupported(f"a {type(value).__name__} used as a number in a cupyx.jit kernel")


def number(value: Any) -> Number:
    return value if isinstance(value, Number) else cast(value, type_of(value))


def cast(value: Any, dtype: np.dtype[Any], casting: Any = "same_kind") -> Number:
    source = type_of(value)
    if isinstance(value, Number):
        if not np.can_cast(source, dtype, casting):
            raise Mistake(TypeError(f"Cannot cast from '{source}' to {dtype}."))
        return Number(f"({c_type(dtype)})({value.code})", dtype)
    try:
        exact = dtype.type(value).item()
    except (OverflowError, ValueError) as error:
        raise Mistake(error) from None
    if dtype.kind == "f":
        bits = np.float64(exact).view(np.int64)
        return Number(f"({c_type(dtype)})__longlong_as_double({bits}LL)", dtype)
    return Number(f"({c_type(dtype)})({int(exact) % 2**64}ULL)", dtype)


def apply(name: str, operands: list[Any]) -> Number:
    """One of CuPy's ufuncs, on numbers."""
    for operand in operands:
        c_type(type_of(operand))
    dtype = max(map(type_of, operands), key=_RANKS.index)
    is_float = dtype.kind == "f"
    if name in _TESTS or name == "divide":
        if not is_float:
            dtype = DOUBLE if name == "divide" else dtype if dtype.itemsize == 8 else LONG
        codes = [cast(operand, dtype, "unsafe").code for operand in operands]
    else:
        codes = [cast(operand, dtype).code for operand in operands]
    if is_float and (name in _BITWISE or name == "invert"):
        raise Mistake(TypeError(f"{name} does not support {dtype}"))
    if symbol := (_OPERATORS | _BITWISE | _TESTS).get(name):
        code = f"{codes[0]} {symbol} {codes[1]}"
    elif name in _PREFIXES:
        code = _PREFIXES[name] + codes[0]
    elif name in _HELPERS:
        code = f"{_HELPERS[name]}({', '.join(codes)})"
    elif name in _MATH.split() and is_float:
        code = f"{name.replace('arc', 'a').replace('absolute', 'fabs')}({', '.join(codes)})"
    else:
        raise Unsupported(f"{name} of {dtype} in a cupyx.jit kernel")
    dtype = BOOL if name in _TESTS or name in ("logical_not", "isnan", "isinf") else dtype
    return Number(f"({c_type(dtype)})({code})", dtype)


def subscript(array: Array, index: Any) -> Number | Array:
    given = [number(part) for part in (index if isinstance(index, tuple) else [index])]
    if any(part.dtype.kind not in "iu" for part in given):
        raise Mistake(TypeError("Array indices must be integers."))
    # CuPy narrows each index of an array with several axes to an int.
    indices = array.indices + tuple(f"(int)({p.code})" if array.ndim > 1 else p.code for p in given)
    if len(indices) > array.ndim:
        raise Mistake(IndexError(f"The number of indices is beyond array dim: {array.ndim}"))
    if len(indices) < array.ndim:
        return Array(array.code, array.dtype, array.ndim, "", indices)
    if array.ndim == 1:
        return Number(f"{array.code}[{indices[0]}]", array.dtype)
    return Number(f"_cell({array.code}, {', '.join(indices)})", array.dtype)


def attribute(array: Array, name: str) -> Any:
    axes = range(len(array.indices), array.ndim)
    if array.c_type.endswith("*") or name not in ("ndim", "shape", "strides", "size"):
        raise Unsupported(f"the attribute {name} of this array in a cupyx.jit kernel")
    if name == "ndim":
        return len(axes)
    if name == "size":
        return Number(f"({' * '.join(f'{array.code}._shape[{n}]' for n in axes) or 1})", LONG)
    return tuple(Number(f"{array.code}._{name}[{axis}]", LONG) for axis in axes)

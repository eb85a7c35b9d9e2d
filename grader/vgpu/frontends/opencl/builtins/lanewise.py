"""Built-ins that treat each lane of a vector by itself, as expressions in `a`, `b` and `c`.

`T` is the type of `a`, and `R` that of the result.
"""

import re

from grader.vgpu.frontends.opencl.builtins.mangling import Builtin, Type

_INSTRUCTIONS = "sqrt fma fabs floor ceil trunc rint fmin fmax copysign"
_LIBDEVICE = """acos acosh asin asinh atan atan2 atanh cbrt cos cosh cospi erf erfc exp exp2 exp10
    expm1 fdim fmod frexp hypot ilogb ldexp lgamma log log2 log10 log1p logb modf nextafter pow
    remainder remquo round rsqrt sin sinh sinpi tan tanh tgamma"""

_FLOATING = {
    "acospi": "acos(a) / (T)M_PI",
    "asinpi": "asin(a) / (T)M_PI",
    "atanpi": "atan(a) / (T)M_PI",
    "atan2pi": "atan2(a, b) / (T)M_PI",
    "tanpi": "sinpi(a) / cospi(a)",
    "divide": "a / b",
    "recip": "1 / a",
    "mad": "fma(a, b, c)",
    "pown": "(T)pow((double)a, (double)b)",
    "powr": "a < 0 ? (T)NAN : pow(a, b)",
    "rootn": "b == 0 || (a < 0 && !(b & 1)) ? (T)NAN "
    ": (T)pow(fabs((double)a), 1.0 / b) * (b & 1 ? copysign((T)1, a) : 1)",
    "maxmag": "fabs(a) > fabs(b) ? a : fabs(b) > fabs(a) ? b : fmax(a, b)",
    "minmag": "fabs(a) < fabs(b) ? a : fabs(b) < fabs(a) ? b : fmin(a, b)",
    "fract": "(*b = floor(a), isinf(a) ? copysign((T)0, a) : isnan(a) ? a "
    ": fmin(a - floor(a), nextafter((T)1, (T)0)))",
    "sincos": "(*b = cos(a), sin(a))",
    "lgamma_r": "(*b = a > 0 || fmod(floor(a), (T)2) == 0 ? 1 : -1, lgamma(a))",
    "min": "fmin(a, b)",
    "max": "fmax(a, b)",
    "clamp": "fmin(fmax(a, b), c)",
    "degrees": "a * (T)(180 / M_PI)",
    "radians": "a * (T)(M_PI / 180)",
    "mix": "a + (b - a) * c",
    "step": "b < a ? 0 : 1",
    "smoothstep": "({ T t = clamp((c - a) / (b - a), (T)0, (T)1); t * t * (3 - 2 * t); })",
    "sign": "a > 0 ? 1 : a < 0 ? -1 : a == 0 ? a : 0",
}
# `U` is `T` without a sign, `I` with one, and `W` is twice as wide.
_INTEGER = {
    "abs": "a < 0 ? -(U)a : a",
    "abs_diff": "a > b ? (U)a - (U)b : (U)b - (U)a",
    "add_sat": "b > 0 ? (a > HIGH - b ? HIGH : a + b) : (a < LOW - b ? LOW : a + b)",
    "sub_sat": "b > 0 ? (a < LOW + b ? LOW : a - b) : (a > HIGH + b ? HIGH : a - b)",
    "mad_sat": "({ W w = (W)a * b + c; w > HIGH ? HIGH : w < LOW ? LOW : (T)w; })",
    "hadd": "(a >> 1) + (b >> 1) + (a & b & 1)",
    "rhadd": "(a >> 1) + (b >> 1) + ((a | b) & 1)",
    "min": "__builtin_elementwise_min(a, b)",
    "max": "__builtin_elementwise_max(a, b)",
    "clamp": "min(max(a, b), c)",
    "clz": "a ? __builtin_clzl((U)a) - (64 - BITS) : BITS",
    "ctz": "a ? __builtin_ctzl((U)a) : BITS",
    "popcount": "__builtin_popcountl((U)a)",
    "mul_hi": "(W)a * b >> BITS",
    "mad_hi": "(U)mul_hi(a, b) + (U)c",
    "mul24": "(U)a * (U)b",
    "mad24": "(U)a * (U)b + (U)c",
    "rotate": "(U)a << (b & (BITS - 1)) | (U)a >> (-(U)b & (BITS - 1))",
    "upsample": "(ulong)a << BITS | b",
    "bitselect": "(a & ~c) | (b & c)",
    "nan": "NAN",
}
_TESTS = {
    "isequal": "a == b",
    "isnotequal": "a != b",
    "isgreater": "a > b",
    "isgreaterequal": "a >= b",
    "isless": "a < b",
    "islessequal": "a <= b",
    "islessgreater": "(a < b) | (a > b)",
    "isordered": "(a == a) & (b == b)",
    "isunordered": "(a != a) | (b != b)",
    "isnan": "a != a",
    "isinf": "fabs(a) == INFINITY",
    "isfinite": "fabs(a) < INFINITY",
    "isnormal": "__builtin_isnormal(a)",
    "signbit": "__builtin_astype(a, I) < 0",
}
_SIGNED = {8: "char", 16: "short", 32: "int", 64: "long", 128: "long long"}
_ROUNDING = {
    "rte": ("rint", "rn"),
    "rtz": ("trunc", "rz"),
    "rtp": ("ceil", "ru"),
    "rtn": ("floor", "rd"),
}
_CONVERSION = re.compile(r"convert_([a-z]+)\d*(_sat)?(?:_(rt[ezpn]))?")


def body(builtin: Builtin) -> str | None:
    """The statements of a function of one lane."""
    name = re.sub(r"^(native|half)_", "", builtin.name)
    if not builtin.parameters:
        return None
    first, is_vector = builtin.parameters[0].lane, builtin.result.lanes > 1
    if conversion := _CONVERSION.fullmatch(name):
        return _conversion(first, Type(conversion[1]), bool(conversion[2]), conversion[3])
    if first.is_float and name in _LIBDEVICE.split():
        return _libdevice_call(name, builtin)
    if first.is_float and name in _INSTRUCTIONS.split():
        arguments = ", ".join("abc"[: len(builtin.parameters)])
        expression = f"__builtin_{name}{_suffix(first)}({arguments})"
    elif name in _TESTS:  # in a vector, true has every bit set
        expression = f"{'-' * is_vector}({_TESTS[name]})"
    elif name == "select":  # and there only the top bit counts
        expression = f"{'(I)c < 0' if is_vector else 'c'} ? b : a"
    elif name == "bitselect" and first.is_float:
        bits = ", ".join(f"__builtin_astype({letter}, I)" for letter in "abc")
        expression = f"__builtin_astype(bitselect({bits}), T)"
    elif name in (table := _FLOATING if first.is_float else _INTEGER):
        expression = table[name]
    else:
        return None
    return f"{_names_for(first)} return {expression};"


def _names_for(type_: Type) -> str:
    signed = _SIGNED[type_.bits]
    names = f"typedef {type_} T; typedef {signed} I; typedef unsigned {signed} U;"
    if type_.is_float:
        return names
    low, high = _limits(type_)
    return (
        f"{names} typedef {'' if type_.is_signed else 'unsigned'} {_SIGNED[2 * type_.bits]} W; "
        f"const T LOW = {_literal(low)}, HIGH = {_literal(high)}; const int BITS = {type_.bits};"
    )


def _suffix(type_: Type) -> str:
    return "" if type_.scalar == "double" else "f"


def _libdevice_call(name: str, builtin: Builtin) -> str:
    """libdevice has no half precision, and its results by pointer go through a variable."""

    def wide(type_: Type) -> str:
        return type_.scalar.replace("half", "float")

    function = f"__nv_{name}{_suffix(builtin.parameters[0])}"
    types = [wide(p) + " __private *" * bool(p.space) for p in builtin.parameters]
    arguments = list("abc"[: len(types)])
    prototype = f"{wide(builtin.result)} {function}({', '.join(types)});"
    if not builtin.parameters[-1].space:
        return f"{prototype} return {function}({', '.join(arguments)});"
    return (
        f"{prototype} {wide(builtin.parameters[-1])} second; "
        f"R first = {function}({', '.join(arguments[:-1])}, &second); "
        f"*{arguments[-1]} = second; return first;"
    )


def _conversion(source: Type, target: Type, saturates: bool, rounding: str | None) -> str | None:
    if target.is_float:
        is_exact = source.bits < target.bits or source == target
        if is_exact or rounding in (None, "rte"):
            return "return a;"
        if target.scalar == "half":
            return None
        wide, short = ("long", "ll") if source.is_signed else ("ulong", "ull")
        wide, short = ("double", "double") if source.is_float else (wide, short)
        function = f"__nv_{short}2{target}_{_ROUNDING[rounding or 'rte'][1]}"
        return f"{target} {function}({wide}); return {function}(a);"
    low, high = _limits(target)
    if source.is_float:
        # Out of range, hardware saturates whether asked to or not.
        return (
            f"a = {_ROUNDING[rounding or 'rtz'][0]}(a); return a != a ? 0 "
            f": a <= {low}.0f ? ({target}){_literal(low)} "
            f": a >= {high + 1}.0f ? ({target}){_literal(high)} : ({target})a;"
        )
    if not saturates:
        return "return a;"
    least, most = _limits(source)
    bounds = (f"({source}){_literal(bound)}" for bound in (max(low, least), min(high, most)))
    return f"return clamp(a, {', '.join(bounds)});"


def _limits(type_: Type) -> tuple[int, int]:
    low = -(1 << type_.bits - 1) if type_.is_signed else 0
    return low, low + (1 << type_.bits) - 1


def _literal(value: int) -> str:
    return f"{value % (1 << 64)}UL"

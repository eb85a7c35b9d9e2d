"""Our OpenCL built-ins against Oclgrind's interpreter, which shares no code with them."""

import contextlib

import numpy as np
import pytest

from grader.sandbox.selection import choose
from support import Worker

pytestmark = pytest.mark.slow

COUNT = 48  # a multiple of every width


def calls(names, arguments):
    return [f"{name}({arguments})" for name in names.split()]


MATHS = [
    *calls(
        """acos acosh acospi asin asinh asinpi atan atanh atanpi cbrt ceil cos cosh cospi erf erfc
        exp exp2 exp10 expm1 fabs floor lgamma log log2 log10 log1p logb rint round rsqrt sin sinh
        sinpi sqrt tan tanh tanpi tgamma trunc degrees radians sign ilogb""",
        "a",
    ),
    *calls(
        """atan2 atan2pi copysign fdim fmax fmin fmod hypot maxmag minmag nextafter pow powr
        remainder min max step""",
        "a, b",
    ),
    *calls("fma mad mix", "a, b, c"),
    *calls("pown rootn ldexp", "a, (int#)3"),
    *calls("fract modf sincos", "a, &out"),
    *(f"({call}, out)" for call in calls("fract modf sincos", "a, &out")),
    *calls("frexp lgamma_r", "a, &whole"),
    *(f"({call}, whole)" for call in calls("frexp lgamma_r", "a, &whole")),
    "remquo(a, b, &whole)",
    "clamp(a, -fabs(b), fabs(c))",
    "smoothstep(-fabs(a), fabs(b), c)",
]
FAST = [
    f"{prefix}_{call}"
    for prefix in ("native", "half")
    for call in calls("cos exp exp2 exp10 log log2 log10 recip rsqrt sin sqrt tan", "fabs(a)")
    + calls("divide powr", "fabs(a), b")
]
RELATIONS = [
    *calls("isfinite isinf isnan isnormal", "log(a) / floor(b)"),
    "signbit(a)",
    *calls(
        """isequal isnotequal isgreater isgreaterequal isless islessequal islessgreater isordered
        isunordered""",
        "floor(log(a)), floor(b)",
    ),
    "bitselect(a, b, (T)-0.0f)",
    *(
        f"convert_{t}#_sat{r}(a * 70)"
        for t in ("char", "uint")
        for r in ("", "_rte", "_rtp", "_rtn")
    ),
]
GEOMETRY = ["(T)dot(a, b)", "(T)length(a)", "(T)distance(a, b)", "normalize(a)"]
INTEGERS = [
    *calls("abs clz popcount", "a"),
    *calls("abs_diff add_sat sub_sat hadd rhadd min max mul_hi rotate", "a, b"),
    *calls("mad_hi mad_sat bitselect select", "a, b, c"),
    "clamp(a, min(b, c), max(b, c))",
    *(f"convert_{target}#_sat(a)" for target in ("char", "ushort", "int", "ulong")),
]
SATURATING = ["add_sat(a, b)", "mad_sat(a, b, c)"]
ROUNDED = [f"convert_float#_{mode}(a)" for mode in ("rte", "rtz", "rtp", "rtn")]
SHUFFLES = ["shuffle(a, as_uint#(b))", "shuffle2(a, b, as_uint#(c))", "(T)any(a)", "(T)all(a | b)"]
NARROW = ["mul24(a >> 9, b >> 9)", "mad24(a >> 9, b >> 9, c)", "upsample(a, as_uint#(b))"]


def case(*values):
    scalar, lanes, _, expressions = values
    name = f"{scalar}{lanes}-{expressions[0].partition('(')[0]}"
    return pytest.param(*values, id=name)


CASES = [
    *(case(t, 1, "double", MATHS[n::6]) for t in ("float", "double") for n in range(6)),
    case("float", 3, "double", MATHS[-16:]),
    case("double", 2, "double", MATHS[-16:]),
    case("float", 2, "double", FAST),
    case("float", 1, "double", RELATIONS),
    case("double", 4, "double", RELATIONS),
    case("float", 3, "double", [*GEOMETRY, "cross(a, b)", "fast_normalize(a)"]),
    case("double", 4, "double", [*GEOMETRY, "cross(a, b)", "fmax(a, 0.5)", "mix(a, b, 0.25)"]),
    case("float", 1, "double", GEOMETRY),
    case("int", 1, "long", INTEGERS + NARROW),
    case("uint", 4, "long", INTEGERS + NARROW),
    *(case(t, n, "long", INTEGERS) for t, n in [("char", 16), ("uchar", 1), ("short", 3)]),
    *(case(t, n, "long", INTEGERS) for t, n in [("ushort", 8), ("ulong", 1)]),
    case("long", 2, "long", [call for call in INTEGERS if call not in SATURATING]),
    *(case(scalar, 2, "double", ROUNDED) for scalar in ("int", "ulong", "double")),
    case("int", 4, "long", SHUFFLES),
]


@pytest.fixture(scope="module")
def virtual():
    with contextlib.closing(Worker(choose("auto"), "virtual")) as worker:
        yield worker


@pytest.fixture(scope="module")
def oclgrind():
    """With no device, a worker leaves PyOpenCL as it is."""
    with contextlib.closing(Worker(choose("auto"), "cpu")) as worker:
        yield worker


def samples(scalar):
    rng = np.random.default_rng(5)
    if scalar in ("float", "double"):
        return rng.uniform(-3, 3, (3, COUNT)).astype("f4" if scalar == "float" else "f8")
    bits = {"char": 8, "short": 16, "int": 32, "long": 64}[scalar.removeprefix("u")]
    limits = np.iinfo(f"{'u' * scalar.startswith('u')}int{bits}")
    values = rng.integers(limits.min, limits.max, (3, COUNT), limits.dtype, endpoint=True)
    values[:, :16] = rng.choice(np.array([limits.min, limits.max, 0, 1], limits.dtype), (3, 16))
    return values


@pytest.mark.parametrize(("scalar", "lanes", "result", "expressions"), CASES)
def test_built_ins_agree_with_oclgrind(virtual, oclgrind, scalar, lanes, result, expressions):
    arguments = scalar, lanes, result, expressions, samples(scalar)
    ours, theirs = (
        w.call("opencl_builtins.py", "evaluate", *arguments) for w in (virtual, oclgrind)
    )
    assert (ours.reply.error, ours.reply.findings, theirs.reply.error) == (None, [], None)
    # Sixteen units in the last place is the loosest that OpenCL allows of most functions.
    slack = 16 * np.finfo(arguments[-1].dtype).eps if scalar in ("float", "double") else 0
    slack *= expressions is not ROUNDED
    differing = [
        expression
        for expression, got, wanted in zip(expressions, ours.value, theirs.value, strict=True)
        if not (
            np.allclose(got, wanted, rtol=slack, atol=slack, equal_nan=True)
            if slack
            else np.array_equal(got, wanted)
        )
    ]
    assert differing == []


def test_64_bit_saturation_is_exact(virtual):
    """Oclgrind gets these wrong at the limits."""
    values = samples("long")
    answer = virtual.call("opencl_builtins.py", "evaluate", "long", 2, "long", SATURATING, values)
    a, b, c = values.astype(object)
    assert answer.value.tolist() == np.clip([a + b, a * b + c], -(2**63), 2**63 - 1).tolist()

"""CUDA's mathematical functions. They are built on approximate instructions, so bits may differ."""

import random

import numpy as np

from differential.instructions import Form
from differential.operands import THREADS

# With the CUDA programming guide's bound in ulps, the larger of float's and double's.
_ULPS = {
    **dict.fromkeys(("sqrt(y)", "floor(x)", "round(x)", "rint(x)", "fmod(x, y)", "fdim(x, y)"), 0),
    **dict.fromkeys(("remainder(x, y)", "nextafter(x, y)", "ldexp(x, 3)", "logb(x)"), 0),
    **dict.fromkeys(("log(y)", "log2(y)", "log1p(y)", "expm1(x)", "cbrt(x)"), 1),
    **dict.fromkeys(("sin(x)", "cos(x)", "exp(x)", "exp2(x)", "exp10(x)", "log10(y)"), 2),
    **dict.fromkeys(("asin(u)", "acos(u)", "atan(x)", "cosh(x)", "tanh(x)", "erf(x)"), 2),
    **dict.fromkeys(("rsqrt(y)", "sinpi(x)", "cospi(x)", "sin(x * 1000000)"), 2),
    **dict.fromkeys(("atan2(x, y)", "sinh(x)", "asinh(x)", "atanh(u)", "hypot(x, y)"), 3),
    **dict.fromkeys(("tan(x)", "pow(y, x)", "acosh(1 + y)"), 4),
    **dict.fromkeys(("erfc(x)", "erfinv(u)", "normcdf(x)"), 5),
    "tgamma(y)": 10,
}
# Under fast math: relative and absolute bounds, for these arguments.
_FAST = {
    "x / y": (2**-22, 0),
    "sqrt(y)": (2**-23, 0),
    "sin(3 * u)": (0, 2**-21.41),
    "cos(3 * u)": (0, 2**-21.19),
    "exp(x)": (11 * 2**-23, 0),
    "log(y)": (3 * 2**-23, 2**-21.41),
    "log2(y)": (2**-22, 2**-22),
}


def kernel(type_, is_fast):
    real, ulp = {"f32": ("float", 2.0**-23), "f64": ("double", 2.0**-52)}[type_]
    # Each side may be that far from the truth.
    bounds = _FAST if is_fast else {call: (2 * ulps * ulp, 0) for call, ulps in _ULPS.items()}
    rng = random.Random(type_)
    ranges = ((-8, 8), (0.01, 9), (-1, 1))
    inputs = np.array([[rng.uniform(*range_) for _ in range(THREADS)] for range_ in ranges])
    stores = (
        f"*({real} *)(out + {row * THREADS} + t) = {call};" for row, call in enumerate(bounds)
    )
    source = f"""extern "C" __global__ void run(const double *in, unsigned long long *out) {{
        int t = threadIdx.x;
        {real} x = in[t], y = in[{THREADS} + t], u = in[{2 * THREADS} + t];
        {" ".join(stores)}
    }}"""
    return source, inputs, [Form(call, type_, (), *bound) for call, bound in bounds.items()]

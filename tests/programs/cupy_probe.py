"""Runs one case of tests/cupy_cases and describes what came of it, on either CuPy."""

import ast
import inspect
import json
import linecache
import pkgutil

import cupy as cp
import cupyx
import numpy as np

RANDOM = np.random.RandomState(5)
HOST = {
    "a": RANDOM.uniform(-2, 2, (3, 4)).astype(np.float32),
    "b": RANDOM.uniform(0.5, 2, (3, 4)).astype(np.float32),
    "t": RANDOM.uniform(-2, 2, (2, 3, 4)).astype(np.float32),
    "v": RANDOM.uniform(-2, 2, 5),
    "w": np.sort(RANDOM.uniform(0.1, 0.9, 5)),
    "m": np.array([[4.0, 1, 0.5], [1, 3, 0.25], [0.5, 0.25, 2]]),
    "i": np.array([2, 0, 1, 2, 1], np.int32),
    "k": np.array([2, 0, 1]),
    "p": RANDOM.uniform(size=(3, 4)) > 0.5,
    "z": np.array([1 + 2j, -1j, 3, 0.5 - 1j], np.complex64),
    "s": np.array(1.5, np.float32),
}


def of(dtype):
    return cp.asarray(np.array([1, 2, 3]).astype(dtype))


def numbers(array):
    parts = np.stack([array.real, array.imag], -1) if array.dtype.kind == "c" else array
    return [float(f"{x:.9g}") if isinstance(x, float) else x for x in parts.ravel().tolist()]


def describe(value, inputs):
    if isinstance(value, cp.ndarray):
        return {
            "device": f"{value.dtype}{list(value.shape)}",
            # The stride of an axis that holds one element means nothing.
            "strides": [s for s, n in zip(value.strides, value.shape, strict=True) if n > 1]
            * bool(value.size),
            "flags": "C" * value.flags.c_contiguous + "F" * value.flags.f_contiguous,
            "shares": [
                f"{name}+{value.data.ptr - array.data.ptr}"
                for name, array in inputs.items()
                if value.size and 0 <= value.data.ptr - array.data.ptr < array.nbytes
            ],
            "values": numbers(value.get()),
        }
    if isinstance(value, np.ndarray | np.generic):
        kind = "host" if isinstance(value, np.ndarray) else "scalar"
        return {kind: f"{value.dtype}{list(value.shape)}", "values": numbers(np.asarray(value))}
    if isinstance(value, tuple | list):
        return [describe(item, inputs) for item in value]
    if isinstance(value, bool | int | float | str | None):
        return value
    return str(value) if isinstance(value, np.dtype | complex) else type(value).__name__


def answer(case):
    """The value of the case's last expression, or the class of its exception."""
    *statements, last = ast.parse(case).body
    used = {node.id for node in ast.walk(ast.parse(case)) if isinstance(node, ast.Name)}
    inputs = {name: cp.asarray(HOST[name]) for name in HOST if name in used}
    names = {"cp": cp, "cupyx": cupyx, "np": np, "of": of, **inputs}
    names |= {f"host_{name}": array.copy() for name, array in HOST.items()}
    file = f"case-{len(linecache.cache)}.py"  # cupyx.jit reads a function's source
    linecache.cache[file] = (len(case), None, f"{case}\n".splitlines(keepends=True), file)
    try:
        exec(compile(ast.Module(statements, []), file, "exec"), names)
        value = eval(compile(ast.Expression(last.value), file, "eval"), names)
    except Exception as error:
        return json.dumps({"raises": type(error).__name__, "text": str(error)[:80]})
    return json.dumps(describe(value, inputs))


def unlike_signatures():
    """Functions of the look-alike that lack a parameter of the real one. Not for real CuPy."""
    from grader.vgpu.frontends.cupy import api

    unlike = []
    for title, names in api.NAMES.items():
        owner = pkgutil.resolve_name(title) if title.startswith("cupy") else api.Lacking(title)
        for name, real in () if isinstance(owner, api.Lacking) else names.items():
            ours = vars(owner).get(name) if inspect.isclass(owner) else getattr(owner, name)
            if str(real).startswith("(") and inspect.isfunction(ours):
                taken = inspect.signature(ours).parameters
                wanted = {key for key in api.signature(title, name).parameters if key != "args"}
                is_open = any(item.kind is item.VAR_KEYWORD for item in taken.values())
                unlike += [] if is_open or wanted <= taken.keys() else [f"{title}.{name}"]
    return unlike

"""Runs OpenCL's built-ins on given values. It runs on plain Oclgrind too."""

import numpy as np
import pyopencl as cl

DTYPES = {"long": np.int64, "double": np.float64}


def evaluate(scalar, lanes, result, expressions, values):
    """A row for each expression of `a`, `b` and `c`, which come from the rows of `values`.

    In an expression, T is their type, `#` its number of lanes, and `out` a T to store into.
    """
    width, count = str(lanes) if lanes > 1 else "", values.shape[1]

    def load(row):
        return f"vload{width}(i, x + {row * count})" if width else f"x[i + {row * count}]"

    def store(row, expression):
        value = f"convert_{result}{width}({expression})"
        if width:
            return f"vstore{width}({value}, i, y + {row * count});"
        return f"y[i + {row * count}] = {value};"

    body = "\n".join(store(row, e.replace("#", width)) for row, e in enumerate(expressions))
    source = f"""typedef {scalar}{width} T;
    __kernel void each(__global {scalar} *x, __global {result} *y) {{
        int i = get_global_id(0);
        T a = {load(0)}, b = {load(1)}, c = {load(2)}, out;
        int{width} whole;
        {body}
    }}"""
    platforms = sorted(cl.get_platforms(), key=lambda platform: platform.name != "Oclgrind")
    context = cl.Context(platforms[0].get_devices())
    queue, answers = cl.CommandQueue(context), np.zeros((len(expressions), count), DTYPES[result])
    x = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values)
    y = cl.Buffer(context, cl.mem_flags.READ_WRITE, answers.nbytes)
    cl.Program(context, source).build("-cl-opt-disable").each(queue, (count // lanes,), None, x, y)
    cl.enqueue_copy(queue, answers, y)
    return answers

"""The CuPy look-alike against answers that record_cupy.py took from real CuPy on an H100."""

import contextlib
import gzip
import json
import math

import pytest

import cupy_cases
from grader.model.messages import Call
from grader.sandbox.selection import choose
from support import Worker

RECORD = json.loads(gzip.decompress(cupy_cases.ANSWERS.read_bytes()))
GROUPS = cupy_cases.groups()
EVERYDAY = ("arrays", "routines")
TOLERANCES = {"float16": 2e-3, "float32": 1e-5, "complex64": 1e-5}


@pytest.fixture(scope="module")
def look_alike():
    with contextlib.closing(Worker(choose("auto"), "virtual")) as worker:
        worker.call("cupy_probe.py", "answer", "0")

        def answer(case):
            reply, value, *_ = worker.connection.ask(Call(seconds=worker.limits.seconds), (case,))
            if reply.error:
                return {reply.error.code: reply.error.message}
            return json.loads(value)

        yield answer


def agrees(ours, real, tolerance=1e-8):
    if isinstance(real, dict) and isinstance(ours, dict):
        if "raises" in real:
            return ours.get("raises") == real["raises"]
        tolerance = TOLERANCES.get(str(next(iter(real.values()))).partition("[")[0], 1e-7)
        return ours.keys() == real.keys() and all(agrees(ours[k], real[k], tolerance) for k in real)
    if isinstance(real, list) and isinstance(ours, list):
        pairs = zip(ours, real, strict=False)
        return len(ours) == len(real) and all(agrees(x, y, tolerance) for x, y in pairs)
    if isinstance(real, float) and isinstance(ours, float):
        is_close = math.isclose(ours, real, rel_tol=tolerance, abs_tol=tolerance)
        return is_close or (math.isnan(ours) and math.isnan(real))
    return type(ours) is type(real) and ours == real


def is_alike(group, ours, real):
    # Given the wrong kind of argument, CuPy fails wherever it first happens to matter.
    if group == "host arguments" and all(
        isinstance(x, dict) and "raises" in x for x in (ours, real)
    ):
        return True
    return agrees(ours, real)


@pytest.mark.parametrize(
    "group",
    [pytest.param(name, marks=[pytest.mark.slow] * (name not in EVERYDAY)) for name in GROUPS],
)
def test_the_look_alike_answers_as_cupy_does(look_alike, group):
    """Known differences must stay different, so that the list stays true."""
    known = cupy_cases.known_differences()
    surprises = []
    for case in GROUPS[group]:
        ours, real = look_alike(case), RECORD["answers"][case]
        if is_alike(group, ours, real) == (cupy_cases.title(case) in known):
            surprises.append(f"{cupy_cases.title(case)}\n  ours: {ours}\n  real: {real}")
    assert not surprises, "\n".join(surprises)


def test_every_known_difference_is_a_case():
    titles = {cupy_cases.title(case) for cases in GROUPS.values() for case in cases}
    assert cupy_cases.known_differences() <= titles

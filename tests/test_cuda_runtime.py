"""The calls in tests/programs/runtime.cu, in a real worker."""

import contextlib
import re

import pytest

from grader.model.interface import Interface
from grader.model.messages import Call, Load, Native
from grader.sandbox.choice import choose
from native import BUILT_IN, require_toolchain
from support import PROGRAMS, Worker, require_gpu

FILE = "runtime.cu"
TEXT = (PROGRAMS / FILE).read_text()
BODIES = list(re.finditer(r"^int case_(\w+)\(\) \{\n.*?^\}", TEXT, re.MULTILINE | re.DOTALL))
NAMES = [body[1] for body in BODIES]
DISPATCH = f"""
int run_case(int number) {{
    int (*cases[])() = {{{", ".join(f"case_{name}" for name in NAMES)}}};
    return cases[number]();
}}
"""
NATIVE = Native(BUILT_IN["cuda"], Interface("int run_case(int number)", ("number",), ("return",)))

pytestmark = pytest.mark.slow


def expected(name):
    body = BODIES[NAMES.index(name)]
    marks = re.compile(r"// expect: ([\w-]+)").finditer(TEXT, *body.span())
    return {(mark[1], TEXT.count("\n", 0, mark.start()) + 1) for mark in marks}


@contextlib.contextmanager
def caller(device):
    require_toolchain("cuda")
    with contextlib.closing(Worker(choose("auto"), device)) as worker:
        (worker.stage / "submission" / FILE).write_text(TEXT + DISPATCH)

        def call(name):
            if not (worker.connection and worker.connection.is_open):
                load = Load(file=FILE, function="", seconds=worker.limits.seconds, native=NATIVE)
                assert worker.connect().ask(load).reply.error is None
            return worker.connection.ask(Call(seconds=worker.limits.seconds), (NAMES.index(name),))

        yield call


@pytest.fixture(scope="module")
def virtual():
    with caller("virtual") as call:
        yield call


@pytest.fixture(scope="module")
def hardware():
    require_gpu()
    with caller("gpu") as call:
        yield call


def test_answers_findings_and_their_lines(virtual):
    """As one test, since each worker must compile the file."""
    for name in NAMES:
        answer = virtual(name)
        found = [*answer.reply.findings, *filter(None, [answer.reply.error])]
        assert {(item.code, item.line) for item in found} == expected(name), (name, found)
        assert answer.value == (None if name.startswith("ends") else 1), name


@pytest.mark.gpu
@pytest.mark.parametrize("name", [n for n in NAMES if not n.startswith(("unsafe", "ends"))])
def test_a_real_gpu_gives_the_same_answers(hardware, name):
    answer = hardware(name)
    if name == "too_much_memory":  # which the grader takes for a full card
        assert answer.reply.error.code == "out-of-memory"
    else:
        assert answer.value == 1

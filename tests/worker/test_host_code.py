"""The hooks in a student's Python."""

import ast
import math

import numpy as np
import pytest

from grader.model import poison
from grader.worker.host_code import hooks, rewriting


class Listener:
    def __init__(self):
        self.uses = 0

    def used(self, pattern, may_be_chance=False):
        self.uses += 1

    def read(self, array):
        pass


@pytest.fixture
def listener():
    hooks.connect(listener := Listener())
    yield listener
    hooks.connect(None)
    hooks.allow(math.inf)


def run(source, **names):
    rewriting.run(ast.parse(source), "student.py", names)
    return names


def test_hooks_step_aside_once_their_allowance_is_spent_and_change_no_value(listener):
    cells = np.full(1000, poison.UNSET, np.uint32).view(np.float32)
    hooks.allow(100)
    assert run("total = sum(1 for x in cells if abs(x) > 1)", cells=cells)["total"] == 1000
    assert 0 < listener.uses < 100
    hooks.allow(100)
    before = listener.uses
    run("cells[0] + 1", cells=cells)
    assert listener.uses == before + 1


def test_each_function_is_paired_with_its_own_plain_code(listener):
    source = "if 0 > 1:\n raise SystemExit\n def dead(): pass\ndef first(x): return x + 1\n"
    names = run(source + "def second(x): return x + 2")
    for name in ("first", "second"):
        plain = rewriting._plain[id(names[name].__code__)][1]
        assert (plain.co_name, plain.co_names) == (name, ())

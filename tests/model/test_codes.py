"""The table of finding codes, and the root causes that follow from it."""

import ast
from typing import get_args

import pytest

import findings_page
from grader.model.causes import Symptom, root_cause
from grader.model.codes import Code, Group
from grader.model.finding import Finding
from support import ROOT


def test_the_manual_lists_the_table():
    assert findings_page.PAGE.read_text() == findings_page.up_to_date(), "Run `make findings-page`."


def test_every_code_is_used_and_none_is_spelt_out():
    used, spelt = set(), []
    for path in (ROOT / "grader").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "Code":
                used.add(node.attr)
            if isinstance(node, ast.keyword) and node.arg == "code":
                spelt += [f"{path}:{node.lineno}"] * isinstance(node.value, ast.Constant)
    assert (used, spelt) == (set(Code.__members__), [])


def test_a_code_follows_only_from_codes_and_groups():
    assert {name for code in Code for name in code.row.follows} <= {*Code, *get_args(Group)}


def found(*codes):
    """A code that ends in ? is advice."""
    return [
        Finding(code=code.rstrip("?"), severity="advice" if "?" in code else "error", message="")
        for code in codes
    ]


@pytest.mark.parametrize(
    ("symptom", "seen", "cause"),
    [
        (Symptom.WRONG_VALUES, ["race", "uninitialised-read"], "race"),
        (Symptom.WRONG_VALUES, ["race", "cuda-error"], "cuda-error"),
        (Symptom.WRONG_VALUES, ["cuda-error?", "race"], "race"),
        (Symptom.WRONG_VALUES, ["out-of-bounds", "uncoalesced"], None),
        (Symptom.WILD_VALUES, ["out-of-bounds", "race"], "out-of-bounds"),
        (Symptom.MISSING_ZEROS, ["race", "uninitialised-read"], "uninitialised-read"),
        ("uninitialised-read", ["uninitialised-read", "missing-sync"], "missing-sync"),
        ("out-of-bounds", ["race", "out-of-bounds"], None),
        ("no-gpu-work", ["race", "invalid-launch"], "invalid-launch"),
        ("timeout", ["invalid-launch"], None),
        ("of-a-later-release", ["race", "of-a-later-release"], None),
    ],
)
def test_root_causes(symptom, seen, cause):
    assert getattr(root_cause(symptom, found(*seen)), "code", None) == cause


def test_no_two_faults_hide_each_other():
    for first in Code:
        for second in Code:
            assert not (root_cause(first, found(second)) and root_cause(second, found(first)))

"""A student gets of a hidden check only what the course chose to show."""

import json
import pkgutil

import pytest

from batches import batch, class_in, course_in
from grader.checks.calling.context import Options
from grader.checks.grading import grade
from grader.course import lookup
from grader.model.errors import UsageError
from grader.notebook.api import Report
from grader.report import formats, html
from grader.report.final_score import NoScore
from grader.report.format_context import FormatContext
from native import write_files
from support import errors, graded

PUBLIC = """
import numpy as np
import grader

def verify(submission, n):
    x = np.full(n, 1.0 if n == 64 else 4321.0, np.float32)
    grader.assert_close(submission.solve(x).value, 2 * x, dtype=np.float32, scale=1, units=1)

@check("Doubles", points=5)
def test_doubles(submission):
    verify(submission, 64)

@check("Is tidy", points=1, group="method")
def test_tidy(submission):
    submission.solve(np.ones(32, np.float32))

@check("Stays inside", points=1, group="safety")
def test_bounds(submission):
    grader.assert_in_bounds(submission)
"""
HIDDEN = """
import numpy as np
import pytest
from test_task import verify

@pytest.mark.parametrize("n", [53])
@pytest.mark.check("Zebra sizes", points=3{})
def test_zebra(submission, figures, n):
    figures.field("Zebra field", np.ones((2, 2)), np.ones((2, 2)))
    verify(submission, n)
"""
SECRETS = ("ebra", "[53]", " 53", "4321", "4,321", "8642", "8,642")
KERNEL = """from numba import cuda
@cuda.jit
def double(x):
    x[cuda.grid(1)] *= 2
def solve(x):
    x = x.copy()
    double[(x.size + 31) // 32, 32](x)
    return x
"""
RIGHT = "def solve(x):\n    return 2 * x\n"
# The work, its score, and the first error's code.
WORK = {
    "right": (RIGHT, 10, None),
    "wrong there": ("def solve(x):\n    return (2 + (x.size != 64)) * x\n", 7, "wrong-result"),
    "wrong everywhere": ("def solve(x):\n    return 3 * x\n", 0, "wrong-result"),
    "wrong form": ("def solve(x):\n    return 2 * x[: 64 * (x.size == 64)]\n", 7, "wrong-result"),
    "prints": ("def solve(x):\n    print(x.shape, x[0])\n    return 2 * x\n", 10, None),
    "raises": ("def solve(x):\n    assert x[0] == 1, x[0]\n    return 2 * x\n", 7, "exception"),
    "raises later": (
        "seen = []\ndef solve(x):\n    seen.append(x[0])\n    assert x.size > 32, seen\n"
        "    return 2 * x\n",
        9,
        "exception",
    ),
    "overruns there": (KERNEL, 9, "out-of-bounds"),
}


def course_with(folder, option="", hidden=HIDDEN, place="hidden"):
    course = course_in(folder, PUBLIC, reference=RIGHT)
    return write_files(course, {f"assignments/task/{place}/test_zebra.py": hidden.format(option)})


def result_of(folder, work, **options):
    path = write_files(folder / "work", {"task.py": work})
    return grade(
        lookup.find("task", folder / "course"), path, Options("virtual", seed=7), **options
    )


def every_form(result):
    texts = [html.render(result).partition("</style>")[2], repr(Report(result))]
    for module in pkgutil.iter_modules(formats.__path__):
        form = formats.find(module.name)
        try:
            texts.append(form.render(result, FormatContext()))
        except NoScore as reason:
            texts.append(str(reason))
    return "\n".join(
        line for line in "\n".join(texts).split("\n") if "::" not in line[:2] or " " in line
    )


def leaked(text):
    return [secret for secret in SECRETS if secret in text]


@pytest.mark.parametrize(
    "name",
    [
        name if name == "wrong there" else pytest.param(name, marks=pytest.mark.slow)
        for name in WORK
    ],
)
def test_no_form_of_a_result_tells_a_hidden_checks_name_inputs_or_answer(tmp_path, name):
    work, score, code = WORK[name]
    course_with(tmp_path)
    result = result_of(tmp_path, work)
    first = next((each for each in result.findings if each.severity == "error"), None)
    assert (result.score, first and first.code) == (score, code)
    assert leaked(every_form(result)) == []
    assert [check.title for check in result.checks if check.is_withheld] == ["Hidden check 1"]
    if name == "wrong everywhere":
        assert "float32[64]" in first.message and first.lost == 10 and result.evidence.error_map
    if name == "overruns there":
        assert (first.line, first.lost, bool(first.repeat)) == (4, 1, False)
    if name == "prints":
        assert result.output.startswith("(64,) 1.0\n[What was printed")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("option", "flags", "shown"),
    [
        (', show="title"', [], ["ebra"]),
        (', show="all"', [], ["ebra", "[53]"]),
        ("", ["--show-hidden"], ["ebra", "[53]"]),
    ],
)
def test_the_course_chooses_what_is_shown(tmp_path, option, flags, shown):
    work = write_files(tmp_path / "work", {"task.py": WORK["wrong there"][0]})
    result = graded("task", work, "--course", course_with(tmp_path, option), *flags)
    assert leaked(json.dumps(result))[:2] == shown
    assert ("test_zebra" in errors(result)[0].get("repeat", "")) == (len(shown) > 1)


@pytest.mark.slow
@pytest.mark.parametrize("place", ["hidden", "more/Hidden"])
def test_a_fault_in_a_hidden_check_quotes_none_of_it(tmp_path, place):
    course_with(tmp_path, hidden=HIDDEN + "    raise KeyError(4321)\n", place=place)
    result = result_of(tmp_path, RIGHT)
    assert result.has_fault and leaked(every_form(result)) == []
    assert "KeyError(4321)" in every_form(result_of(tmp_path, RIGHT, shows_hidden=True))


def test_a_hidden_file_that_does_not_load_is_not_quoted(tmp_path):
    course_with(tmp_path, hidden="zebra = 4321 +\n")
    with pytest.raises(UsageError, match="do not load") as raised:
        result_of(tmp_path, RIGHT)
    assert leaked(str(raised.value)) == []


@pytest.mark.slow
def test_a_batch_stores_no_secret_and_replaces_a_result_that_holds_one(tmp_path):
    course_with(tmp_path)
    class_in(tmp_path, {"a": WORK["wrong there"][0]})
    batch(tmp_path, "--seed=7")
    path = tmp_path / "out/results/a.json"
    stored = json.loads(path.read_text())
    assert leaked(json.dumps(stored | {"provenance": None})) == []
    assert leaked((tmp_path / "out/reports/a.html").read_text().partition("</style>")[2]) == []
    assert "0 graded in this run" in batch(tmp_path)
    stored["provenance"]["versions"]["code"] = "earlier"
    stored["checks"] = [
        {k: v for k, v in c.items() if k != "is_withheld"} for c in stored["checks"]
    ]
    path.write_text(json.dumps(stored))
    assert "1 graded in this run" in batch(tmp_path)

"""Whatever is handed in gives a clear finding and a valid result."""

import json
import os

import msgspec
import pytest

from grader.model.result import Result
from support import ROOT, edited_reference, errors, graded, run_grade, statuses, write_course

pytestmark = pytest.mark.slow

# name: file, content, code, line, words that the finding must hold
UNRUNNABLE = {
    "empty folder": ("notes.txt", b"", "missing-file", None, "no file vector_add.py"),
    "misnamed file": ("VectorAdd.py", b"", "missing-file", None, "VectorAdd.py"),
    "misnamed function": (
        "vector_add.py",
        b"def vectoradd(): ...",
        "missing-function",
        None,
        "vectoradd",
    ),
    "syntax error": ("vector_add.py", b"x = 1\ndef vector_add(a, b)\n", "compile-error", 2, "':'"),
    "binary file": ("vector_add.py", b"\x00\xff\xfe", "compile-error", None, "null bytes"),
    "missing module": ("vector_add.py", b"from helpers import *", "exception", 1, "helpers"),
    "crash at import": (
        "vector_add.py",
        b"import os\nvector_add = os.abort()",
        "crash",
        2,
        "SIGABRT",
    ),
}
# name: the function's body, code, words
BODIES = {
    "wrong shape": ("return a[:, None]", "wrong-result", "float32[1, 1]"),
    "exception": ("return a[b]", "exception", "IndexError"),
    "exit": ("raise SystemExit(0)", "exception", "SystemExit"),
    "recursion": ("return vector_add(a, b)", "exception", "RecursionError"),
    "memory hog": ("return a.repeat(10**12)", "out-of-memory", "4,096 MB"),
}


@pytest.mark.parametrize("name", UNRUNNABLE)
def test_a_submission_that_cannot_be_loaded(name, tmp_path):
    file, content, code, line, words = UNRUNNABLE[name]
    (tmp_path / file).write_bytes(content)
    result = graded("assignment1", tmp_path)
    (finding,) = result["findings"]
    assert (finding["code"], finding["line"]) == (code, line)
    assert words in finding["message"] + finding["hint"]
    assert (result["score"], result["unmeasured"], result["possible"]) == (0, 0, 100)
    assert list(statuses(result).values()) == ["failed"] + ["blocked"] * 10


@pytest.mark.parametrize("name", BODIES)
def test_a_function_that_gives_no_answer(name, tmp_path):
    body, code, words = BODIES[name]
    (tmp_path / "vector_add.py").write_text(f"def vector_add(a, b):\n    {body}\n")
    result = graded("assignment1", tmp_path, "-k", "short")
    (finding,) = result["findings"]
    assert (finding["code"], result["score"]) == (code, 0) and words in finding["message"]
    assert finding["line"] == 2


def test_top_level_experiments_and_a_file_called_numba_cost_nothing(tmp_path):
    edits = [("import math", "import math, sys\nopen('/home/me/data.npy')\nsys.argv[1]\nexit()")]
    edited_reference("assignment1", tmp_path, edits)
    (tmp_path / "numba.py").write_text("raise ImportError")
    result = graded("assignment1", tmp_path)
    assert result["score"] == 80
    assert [(f["code"], f["severity"], f["line"]) for f in result["findings"]] == [
        ("top-level-code", "advice", 4)
    ]


@pytest.mark.parametrize(
    "script",
    [
        "open('/home/me/data.npy')",
        "while True: pass",
        "os.abort()",
        "@cuda.jit\ndef wild(x): x[9] = 1\nwild[1, 1](cuda.device_array(1))",
        "kept = [cuda.device_array(1 << 25) for _ in range(2)]",
    ],
)
def test_an_unruly_script_in_a_helper_costs_nothing(tmp_path, script):
    checks = (
        '@check("Runs", points=1)\ndef test_it(submission): assert submission.solve().value == 7'
    )
    course = write_course(tmp_path / "course", checks, "[limits]\nseconds = 6\n")
    (tmp_path / "task.py").write_text("import helper\ndef solve(): return helper.total()")
    (tmp_path / "helper.py").write_text(
        "import os\nfrom numba import cuda\nTERMS = [3]\nTERMS.append(4)\n"
        f"def total(): return cuda.to_device([sum(TERMS)])[0]\n{script}\n"
    )
    result = graded("task", tmp_path, "--course", course)
    assert result["score"] == 1
    assert [finding["code"] for finding in result["findings"]] == ["top-level-code"]


def test_a_library_that_we_cannot_run_is_unmeasured(tmp_path):
    source = "import torch\ndef vector_add(a, b):\n    return torch.add(a, b)\n"
    (tmp_path / "vector_add.py").write_text(source)
    result = graded("assignment1", tmp_path)
    assert (result["score"], result["unmeasured"]) == (0, 100)
    assert [(finding["code"], finding["line"]) for finding in result["findings"]] == [
        ("unsupported", 1)
    ]


def test_a_flood_from_a_kernel_keeps_the_score_and_small_reports(tmp_path):
    edits = [("c[i] = a[i] + b[i]", "c[i] = a[i] + b[i]\n        print('<b>\\x1b[2J[red]', i)")]
    edited_reference("assignment1", tmp_path, edits)
    finished = run_grade("assignment1", tmp_path, "--device=virtual", "--out", tmp_path / "out")
    result = msgspec.json.decode((tmp_path / "out/result.json").read_bytes(), type=Result)
    assert (finished.returncode, result.score) == (0, 80)
    assert [finding.code for finding in result.findings] == ["too-much-output"]
    assert "<b>\\x1b[2J[red] 0" in finished.stdout and "\x1b" not in finished.stdout
    assert all(path.stat().st_size < 1 << 20 for path in (tmp_path / "out").iterdir())


THREE_CHECKS = """
@check("First", points=30)
def test_first(submission): submission.solve(1)

@check("Second", points=30)
@pytest.mark.parametrize("again", range(20))
def test_second(submission, again): submission.solve(2)

@check("Third", points=40)
def test_third(submission): submission.solve(3)
"""


@pytest.mark.parametrize(
    ("trouble", "code", "expected"),
    [
        ("if n == 1: os._exit(0)", "crash", ["failed", "passed", "passed"]),
        ("while n == 2: pass", "timeout", ["passed", "failed", "passed"]),
        ("while True: pass", "timeout", ["failed", "failed", "blocked"]),
    ],
)
def test_trouble_in_one_check_spares_the_others(tmp_path, trouble, code, expected):
    course = write_course(tmp_path / "course", THREE_CHECKS, "[limits]\nseconds = 2\n")
    (tmp_path / "task.py").write_text(f"import os\ndef solve(n):\n    {trouble}\n")
    result = graded("task", tmp_path, "--course", course)
    assert list(statuses(result).values()) == expected
    assert [finding["code"] for finding in errors(result)] == [code]
    assert result["possible"] == 100


def test_a_broken_check_is_never_the_students_zero(tmp_path):
    course = write_course(tmp_path / "course", THREE_CHECKS.replace("solve(3)", "solv(3)"))
    (tmp_path / "task.py").write_text("def solve(n): ...")
    finished = run_grade("task", tmp_path, "--course", course, "--format=json", "--device=virtual")
    result = json.loads(finished.stdout)
    assert (finished.returncode, result["score"], result["unmeasured"]) == (3, 60, 40)
    assert result["checks"][2]["reason"] == "fault"


@pytest.mark.parametrize("is_caught", [False, True])
def test_a_numba_that_compiles_nothing_is_never_the_students_zero(tmp_path, is_caught):
    # NumPy 2.5 has dropped this name, which numba-cuda needs for its first kernel.
    (tmp_path / "packages/newer-1.dist-info").mkdir(parents=True)
    (tmp_path / "packages/sitecustomize.py").write_text("import numpy\ndel numpy.row_stack\n")
    (tmp_path / "work").mkdir()
    fallback = (
        "def vector_add(a, b):\n try: return attempt(a, b)\n except Exception: return a + b\n"
    )
    edits = [("def vector_add(", f"{fallback}def attempt(")] if is_caught else []
    work = edited_reference("assignment1", tmp_path / "work", edits)
    variables = os.environ | {"PYTHONPATH": f"{tmp_path / 'packages'}:{ROOT}"}
    finished = run_grade("assignment1", work, "--format=json", "--device=virtual", env=variables)
    result = json.loads(finished.stdout)
    assert (finished.returncode, result["unmeasured"], result["findings"]) == (3, 100, [])
    assert "can compile no kernel" in result["checks"][0]["message"].splitlines()[0]


def test_a_worker_that_cannot_start_is_never_the_students_zero(tmp_path):
    course = write_course(
        tmp_path / "course", THREE_CHECKS.replace("20", "2"), "[limits]\nseconds = 0.001\n"
    )
    (tmp_path / "task.py").write_text("def solve(n): ...")
    finished = run_grade("task", tmp_path, "--course", course, "--format=json", "--device=virtual")
    assert (finished.returncode, json.loads(finished.stdout)["unmeasured"]) == (3, 100)

"""Inputs on which other graders and simulators have gone wrong, and the right outcome of each."""

import json
import os

import msgspec
import pytest

from grader.checks.calling.context import Options
from grader.checks.grading import grade
from grader.course import lookup
from grader.model.result import Result
from native import require_toolchain
from support import TIME_SCALE, edited_reference, errors, graded, run_grade, write_course

pytestmark = pytest.mark.slow

RUNS = '@check("Runs", points=1)\ndef test_it(submission): assert submission.solve().value == 7'
ASCII_ONLY = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


def task(folder, checks, source):
    """The arguments that grade `source` against a course with just these checks."""
    (folder / "submission").mkdir()
    (folder / "submission/task.py").write_text(source, encoding="utf-8")
    return "task", folder / "submission", "--course", write_course(folder / "course", checks)


def with_reports(arguments, out, **options):
    """What the terminal showed, and the stored result. Every report must be small, valid UTF-8."""
    finished = run_grade(*arguments, "--device=virtual", "--out", out, encoding="utf-8", **options)
    assert finished.stderr == ""
    reports = {path.name: path.read_bytes() for path in out.iterdir()}
    assert {"result.json", "report.html"} <= set(reports)
    for text in (finished.stdout, *(report.decode() for report in reports.values())):
        assert len(text.encode()) < 1 << 20 and not {"\x00", "\x1b"} & set(text)
    return finished.stdout, msgspec.json.decode(reports["result.json"], type=Result)


def test_a_flood_of_raw_bytes_keeps_the_score_and_every_report(tmp_path):
    source = r"""
import os
def solve():
    for stream in (1, 2):
        os.write(stream, b"start \x00 \x1b[2J \xff\xfe \xed\xa0\x80\n" * 2000)
    print("\udc80".encode(errors="surrogateescape").decode("latin-1") * 2_000_000)
    return 7
"""
    _, result = with_reports(task(tmp_path, RUNS, source), tmp_path / "out")
    assert result.score == 1 and result.output.startswith("start \\x00 \\x1b[2J")
    assert [finding.code for finding in result.findings] == ["too-much-output"]


WIDE_SEMICOLON = "\N{FULLWIDTH SEMICOLON}"
# language: the source, with the mistake on line 4, and the compiler's words
WIDE_KERNELS = {
    "numba": (
        f"""from numba import cuda
@cuda.jit
def fill(x):
    x[0] = 7{WIDE_SEMICOLON}
def solve(): ...
""",
        "invalid character",
    ),
    "cupy": (
        f"""import cupy as cp
def solve():
    cp.RawKernel('''extern "C" __global__ void fill(float *x) {{
        x[0] = (7){WIDE_SEMICOLON}
    }}''', "fill")((1,), (1,), (cp.zeros(1, "f"),))
""",
        "Unrecognized token",
    ),
    "opencl": (
        f"""import pyopencl as cl
def solve():
    cl.Program(cl.create_some_context(), '''kernel void fill(global float *x) {{
        x[0] = (7){WIDE_SEMICOLON}
    }}''').build()
""",
        "unexpected character <U+FF1B>",
    ),
}


@pytest.mark.parametrize("language", WIDE_KERNELS)
def test_a_full_width_semicolon_gets_the_compilers_message_in_an_ascii_locale(language, tmp_path):
    source, words = WIDE_KERNELS[language]
    shown, result = with_reports(task(tmp_path, RUNS, source), tmp_path / "out", env=ASCII_ONLY)
    (finding,) = result.findings
    assert (finding.code, finding.line, result.score) == ("compile-error", 4, 0)
    assert words in finding.message and words in " ".join(shown.split())


def test_a_program_with_an_umlaut_runs_in_an_ascii_locale(tmp_path):
    require_toolchain("cuda")
    source = '#include <cstdio>\nint main() { puts("ran"); }  // größe\n'
    (tmp_path / "a.cu").write_text(source, encoding="utf-8")
    finished = run_grade("run", tmp_path / "a.cu", env=ASCII_ONLY)
    assert (finished.returncode, finished.stdout.splitlines()[0]) == (0, "ran")


def test_times_that_are_no_times_fail_their_checks_and_leave_a_legal_score(tmp_path):
    (source,) = edited_reference("assignment3", tmp_path, []).glob("*.py")
    source.write_text(
        source.read_text()
        + "\nhonest = timed_matmul\ndef timed_matmul(a, b):\n"
        + "    return honest(a, b)[0], {'h2d_ms': 0, 'kernel_ms': float('nan'), 'd2h_ms': '3 ms'}\n"
    )
    _, result = with_reports(("assignment3", source), tmp_path / "out")
    failed = {check.id for check in result.checks if check.status == "failed"}
    assert failed == {"test_upload_time", "test_kernel_time", "test_download_time"}
    assert result.score == 64 and not result.has_fault
    assert all(0 <= check.score <= check.possible for check in result.checks)
    json.loads((tmp_path / "out/result.json").read_text(), parse_constant=pytest.fail)


def test_a_summary_of_some_checks_says_how_many_points_were_not_checked(tmp_path):
    checks = RUNS + '\n@check("More", points=37)\ndef test_more(submission): assert False'
    arguments = (*task(tmp_path, checks, "def solve(): return 7"), "-k", "test_it")
    shown, result = with_reports(arguments, tmp_path / "out")
    assert (result.score, result.unmeasured, result.possible) == (1, 37, 38)
    assert "37 not measured" in " ".join(shown.split())


TINY_ANSWER = """
import numpy as np, grader

@check("A limit that follows the answer", points=1)
def test_relative(submission):
    x = np.full(64, 1e-20, np.float32)
    grader.assert_close(submission.solve(x).value, 2 * x, dtype=np.float32, scale=2 * x, units=4)

@check("A limit that is larger than the answer", points=1)
def test_loose(submission):
    x = np.full(64, 1e-20, np.float32)
    run = submission.solve(x)
    grader.assert_close(run.value, 2 * x, dtype=np.float32, scale=1, units=4)
    grader.assert_computed_on_device(run, arithmetic=len)
"""
DOUBLING = """
import numpy as np
from numba import cuda
@cuda.jit
def double(x, y):
    {body}
def solve(x):
    y = np.zeros_like(x)
    double[1, len(x)](x, y)
    return y
"""


@pytest.mark.parametrize(
    ("body", "score"), [("pass", 0), ("y[cuda.grid(1)] = 2 * x[cuda.grid(1)]", 2)]
)
def test_an_answer_smaller_than_the_tolerance_must_still_be_computed(body, score, tmp_path):
    assert graded(*task(tmp_path, TINY_ANSWER, DOUBLING.format(body=body)))["score"] == score


LARGE_SUMS = """
import numpy as np, grader

@check("Sums", points=20)
@pytest.mark.parametrize("again", range(20))
def test_sum(submission, rng, again):
    x = rng.uniform(-1e9, 1e9, 4096).astype(np.float32)
    x[2048:] = -rng.permutation(x[:2048])  # all that is left of the sum is rounding
    expected = x.sum(dtype=np.float64, keepdims=True)
    value = submission.solve(x).value
    grader.assert_close(value, expected, dtype=np.float32, scale=abs(x).sum(), units=4)
"""
TREE_SUM = """
import numpy as np
from numba import cuda
@cuda.jit
def tree(x, total):
    t, half = cuda.threadIdx.x, x.size // 2
    while half >= {last}:
        for i in range(t, half, cuda.blockDim.x):
            x[i] += x[i + half]
        cuda.syncthreads()
        half //= 2
    if t == 0:
        total[0] = x[0]
def solve(x):
    total = np.zeros(1, np.float32)
    tree[1, 256](cuda.to_device(x), total)
    return total
"""


def test_a_tree_sum_of_large_signed_values_passes(tmp_path):
    result = graded(*task(tmp_path, LARGE_SUMS, TREE_SUM.format(last=1)))
    assert (result["score"], errors(result)) == (20, [])


def test_a_tree_sum_that_stops_early_is_shown_its_error_and_the_limit(tmp_path):
    result = graded(*task(tmp_path, LARGE_SUMS, TREE_SUM.format(last=2)))
    (finding,) = errors(result)
    assert (finding["code"], result["score"]) == ("wrong-result", 0)
    assert "should be" in finding["message"] and "times the error allowed" in finding["message"]


def test_a_signature_with_too_few_arguments_does_not_compile(tmp_path):
    source = """from numba import cuda
@cuda.jit("void(float32[:])")
def fill(x, value):
    x[0] = value
def solve():
    fill[1, 1](cuda.device_array(1, "f4"), 7)
"""
    (finding,) = errors(graded(*task(tmp_path, RUNS, source)))
    assert finding["code"] == "compile-error" and finding["line"] in (2, 3)
    assert "1 argument types given, but function takes 2" in finding["message"]


def test_one_thread_does_not_race_with_itself(tmp_path):
    source = """from numba import cuda, float32
@cuda.jit
def relay(x):
    cell = cuda.shared.array(2, float32)
    if cuda.threadIdx.x == 0:
        cell[x.size % 2] = 7
    if cuda.threadIdx.x == 0:
        x[cuda.blockIdx.x] = cell[cuda.gridDim.x % 2]
def solve():
    x = cuda.device_array(4, "f4")
    relay[4, 64](x)
    return x.copy_to_host().mean()
"""
    result = graded(*task(tmp_path, RUNS, source))
    assert (result["score"], errors(result)) == (1, [])


REPEATS = 8
# Whatever could differ between two gradings: the order of threads and of a set, and the inputs.
RACY_HELPER = """import cupy as cp
tally = cp.RawKernel('''extern "C" __global__ void tally(const float *x, float *total) {
    *total += x[blockIdx.x * blockDim.x + threadIdx.x];
}''', "tally")
"""
RACY_ENTRY = """import cupy as cp
from helper import tally
def solve(x):
    total = cp.zeros(1, "f")
    tally((8,), (64,), (cp.asarray(x), total))
    print(total)
    return total.get() + "abcdefgh".index(set("abcdefgh").pop()) + 1
"""
RACY_CHECKS = """
import numpy as np, grader

@check("Sums", points=1)
def test_sum(submission, rng):
    x = rng.random(512, dtype=np.float32)
    value = submission.solve(x).value
    grader.assert_close(value, x.sum(keepdims=True), dtype=np.float32, scale=512, units=64)
"""


def test_one_seed_gives_one_result_for_a_submission_in_two_files(tmp_path):
    name, folder, _, course = task(tmp_path, RACY_CHECKS, RACY_ENTRY)
    (folder / "helper.py").write_text(RACY_HELPER)
    options = Options(device="virtual", seed=7, time_scale=TIME_SCALE)
    first, *rest = (grade(lookup.find(name, course), folder, options) for _ in range(REPEATS))
    assert (first.findings[0].code, first.findings[0].file) == ("race", "helper.py")
    assert first.score == 0 and "should be" in first.checks[0].message
    assert {result.to_json() for result in rest} == {first.to_json()}

"""Why a value is wrong: the cell's writer, a thread's steps, and the saved case."""

import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from rich.console import Console

from courses import assignment_with
from grader.checks.calling.context import Options
from grader.checks.calling.runner import Runner
from grader.checks.grading import grade
from grader.model.errors import UsageError
from grader.model.explanation import Question, ThreadChoice
from grader.report import html, terminal
from native import write_files
from support import TIME_SCALE

DOUBLES = """
@check("Doubles", points=1)
@pytest.mark.parametrize("n", [40, 10])
def test_doubles(submission, n):
    x = np.arange(n, dtype=np.float32) + 0.5
    grader.assert_equal(submission.solve(x).value, 2 * x)
"""
FUNCTION = 'file = "task.py"\nfunction = "solve"\n'
NUMBA = """import numpy as np
from numba import cuda
@cuda.jit
def scale(source, target, factor, end):
    i = cuda.grid(1)
    if i < end:
        target[i] = factor * source[i]
def solve(x):
    print("<b>called</b>")
    a, b = cuda.to_device(x), cuda.device_array_like(x)
"""
# What follows NUMBA, a sentence of the origin, and its line.
ORIGINS = {
    "copies": (
        "scale[10, 4](a, b, 3, x.size); scale[10, 4](b, a, 1, 1); b.copy_to_device(a)\n"
        "    return b.copy_to_host().copy()",
        "In scale (launch 2 of 2), thread 0 of block 0 wrote target[0] = 1.5.",
        7,
    ),
    "short grid": (
        "scale[2, 4](a, b, 2, x.size)\n    return b.copy_to_host()",
        "the grid ends at x = 7. It wrote 8 of the 10 cells: from target[0] to target[7].",
        11,
    ),
    "mapped": (
        "m = cuda.mapped_array(x.size, np.float32); scale[10, 4](a, m, 3, x.size)\n"
        "    cuda.synchronize(); return np.array(m)",
        "In scale, thread 0 of block 0 wrote target[0] = 1.5.",
        7,
    ),
    "host": (
        "scale[10, 4](a, b, 2, x.size); y = b.copy_to_host(); y[3] = 1.2345\n    return y",
        "At the same index, this copy brought back 7.0.",
        11,
    ),
    "other array": (
        "scale[10, 4](a, b, 2, x.size)\n    return a.copy_to_host()",
        "It still holds what this copy brought from the host.",
        10,
    ),
}
TILES = """#define SIDE 2
struct Pair { int key; float value; };
__global__ void flip(const Pair *pairs, float *out) {
    __shared__ float4 tile[SIDE][SIDE];
    int t = threadIdx.x;
    tile[t / SIDE][t % SIDE].y = pairs[t].value;
    __syncthreads();
    for (int turn = 0; turn < 50 * pairs[t].key; turn++)
        atomicAdd(&out[t], tile[t % SIDE][t / SIDE].y);
}
"""
TILES_CHECK = """
@check("Flips", points=1)
def test_flips(submission):
    pairs = np.array([(1, n + 0.5) for n in range(4)], [("key", "i4"), ("value", "f4")])
    _, out = submission.kernel("flip")[1, 4](pairs, np.zeros(4, np.float32)).value
    grader.assert_equal(out, 50 * pairs["value"])
"""
SOURCE = "void scale({0}float *x) {{ x[{1}] *= 3; }}"
CUDA_SOURCE = f'extern "C" __global__ {SOURCE.format("", "threadIdx.x")}'
KERNELS = {
    "cupy": f"import cupy\nscale = cupy.RawKernel('''{CUDA_SOURCE}''', 'scale')\n",
    "pycuda": "import pycuda.autoinit\nfrom pycuda.compiler import SourceModule\n"
    f"module = SourceModule('''{CUDA_SOURCE}''', no_extern_c=True)\n",
    "opencl": "import pyopencl as cl\nprogram = cl.Program(cl.create_some_context(False), "
    f"'''__kernel {SOURCE.format('__global ', 'get_global_id(0)')}''').build()\n",
}
KERNEL_CHECK = """
@check("Doubles", points=1)
def test_doubles(submission):
    x = np.arange(4, dtype=np.float32)
    grader.assert_equal(submission.kernel("scale")[1, 4](x).value[0], 2 * x)
"""
SHUFFLES = {
    "task.cu": "__global__ void add(double *x) {\n"
    "x[threadIdx.x] += __shfl_xor_sync(~0u, x[threadIdx.x], 1); }",
    "task.py": "from numba import cuda\n@cuda.jit\ndef add(x):\n    i = cuda.threadIdx.x\n"
    "    x[i] += cuda.shfl_xor_sync(0xFFFFFFFF, x[i], 1)\n",
}
SHUFFLE_CHECK = """
@check("Runs", points=1)
def test_runs(submission):
    submission.kernel("add")[1, 32](np.arange(32) + 0.1)
"""


def graded(folder, work, question=(None, None, False), checks=DOUBLES, name="task.py", settings=""):
    settings = (
        settings or FUNCTION if "submission.solve" in checks else f'[files]\nstudent = ["{name}"]'
    )
    options = Options("virtual", seed=1, time_scale=TIME_SCALE, question=Question.parse(*question))
    path = write_files(folder / "work", {name: work})
    return grade(assignment_with(folder, settings, checks), path, options)


def printed(result):
    console = Console(width=100)
    with console.capture() as capture:
        terminal.show(result, console)
    return " ".join(capture.get().split())


def run_saved(explanation):
    words = shlex.split(explanation.saved.partition("Run it with: grade ")[2])
    program = Path(sys.executable).with_name("grade")
    return subprocess.run([program, *words], capture_output=True, text=True, check=False)


@pytest.mark.slow
@pytest.mark.parametrize("name", ORIGINS)
def test_a_wrong_cell_is_followed_to_its_last_writer(tmp_path, name):
    ending, sentence, line = ORIGINS[name]
    result = graded(tmp_path, f"{NUMBA}    {ending}\n")
    explanation = result.evidence.explanation
    assert explanation.call == "solve(float32[10])"
    assert explanation.inputs[0].startswith("x = [0.5, 1.5, 2.5")
    (remark,) = (remark for remark in explanation.origin if sentence in remark.text)
    assert (remark.where and remark.where.line) == line
    assert sentence in printed(result) and sentence in html.render(result)
    assert result.output == "<b>called</b>\n" * 2  # the repeats print nothing


@pytest.mark.slow
@pytest.mark.parametrize(
    ("launch", "code", "line"),
    [
        ("scale[10, 4](a, b, 1, x.size)", "wrong-result", 7),
        ("b.copy_to_device(a); scale[10, 4](a, b, 2, 2)", "unwritten-output", 11),
    ],
)
def test_a_cell_like_its_input_is_unwritten_only_if_no_thread_wrote_it(
    tmp_path, launch, code, line
):
    result = graded(tmp_path, f"{NUMBA}    {launch}\n    return b.copy_to_host()\n")
    assert [(each.code, each.line) for each in result.findings] == [(code, line)]


@pytest.mark.slow
def test_a_thread_of_a_later_launch_is_followed_in_a_case_that_has_it(tmp_path):
    launches = "for _ in range(x.size // 10): scale[10, 4](a, b, 2, x.size)"
    work = f"{NUMBA}    {launches}\n    return b.copy_to_host()\n"
    explanation = graded(tmp_path, work, (None, "0,1@3", False)).evidence.explanation
    assert explanation.thread.title == "Thread 1 of block 0, in scale (launch 3 of 4)"


@pytest.mark.slow
@pytest.mark.parametrize("name", SHUFFLES)
def test_a_shuffle_of_64_bits_is_one_step_with_its_value(tmp_path, name):
    result = graded(tmp_path, SHUFFLES[name], (None, "0,0", False), SHUFFLE_CHECK, name)
    steps = [step.text for step in result.evidence.explanation.thread.steps]
    assert [text for text in steps if "shuffle" in text] == ["got 1.1 from a shuffle"]


@pytest.mark.slow
def test_a_guard_that_leaves_a_cell_out_is_shown_and_the_saved_case_follows_the_mending(tmp_path):
    work = f"{NUMBA}    scale[10, 4](a, b, 2, x.size - 1)\n    return b.copy_to_host()\n"
    explanation = graded(tmp_path, work, ("9", None, True)).evidence.explanation
    assert explanation.cell == "Cell [9] is garbage, and should be 19.0."
    assert explanation.thread.title == "Thread 1 of block 2, in scale"
    assert [(s.where.line, s.text) for s in explanation.thread.steps] == [
        (6, "found 9 ≥ 9, and then ended")
    ]
    assert "Wrong cells: 1 of 10." in run_saved(explanation).stdout
    mended = graded(tmp_path, work.replace(" - 1", ""), (None, "1,2", False))
    assert mended.score == 1  # with the script beside it
    steps = [step.text for step in mended.evidence.explanation.thread.steps]
    assert steps == ["found 6 < 10", "read source[6] = 6.5", "wrote target[6] = 13.0"]
    assert run_saved(explanation).returncode == 0


@pytest.mark.slow
def test_a_kernel_in_c_is_told_by_its_own_names_and_a_long_loop_is_shortened(tmp_path):
    result = graded(tmp_path, TILES, ("1", None, True), TILES_CHECK, "task.cu")
    explanation = result.evidence.explanation
    assert explanation.origin[0].text == (
        "In flip, thread 1 of block 0 atomically added 2.5 to out[1]. "
        "That was the last of 50 writes to it, by 1 thread."
    )
    steps = [step.text for step in explanation.thread.steps]
    assert steps[:3] == [
        "read pairs[1].value = 1.5",
        "wrote tile[0][1].y = 1.5",
        "reached a barrier",
    ]
    assert "read tile[1][0].y = 2.5   (from thread 2, at line 6)" in steps
    assert len(steps) < 50 and any("more steps" in step for step in steps)
    assert "Cell [1] is 125, and should be 75." in run_saved(explanation).stdout


@pytest.mark.slow
@pytest.mark.parametrize("library", KERNELS)
def test_a_lone_kernel_is_explained_and_saved_in_each_library(tmp_path, library):
    result = graded(tmp_path, KERNELS[library], (None, None, True), KERNEL_CHECK)
    explanation = result.evidence.explanation
    assert explanation.inputs == ["x = [0, 1, 2, 3]"]
    assert explanation.origin[0].text == "In scale, thread 1 of block 0 wrote x[1] = 3.0."
    assert explanation.thread.reads == ["x[1] = 1.0"]
    assert "Wrong cells: 3 of 4." in run_saved(explanation).stdout


@pytest.mark.slow
def test_a_function_of_device_arrays_is_explained_and_saved(tmp_path):
    work = f"{NUMBA.partition('def solve')[0]}def solve(x, y, n):\n    scale[10, 4](x, y, 3, n)\n"
    settings = (
        f'{FUNCTION}[native]\nsignature = "void solve(const float *x, float *y, int n)"\n'
        'arguments = ["x[n]"]\nanswer = ["y[n]"]\nmemory = "device"\n'
    )
    result = graded(tmp_path, work, (None, None, True), settings=settings)
    assert result.evidence.explanation.thread.reads == ["source[0] = 0.5"]
    assert "Cell [0] is 1.5, and should be 1." in run_saved(result.evidence.explanation).stdout


@pytest.mark.slow
def test_nothing_of_a_hidden_case_is_explained_even_if_the_submission_kept_it(tmp_path):
    hidden = DOUBLES.replace("[40, 10]", "[3]").replace("+ 0.5", "+ 4321").replace("doubles", "h")
    head = "import numpy as np, pytest, grader\ncheck = pytest.mark.check\n"
    write_files(tmp_path, {"course/assignments/task/hidden/test_h.py": head + hidden})
    work = (
        f"{NUMBA}    kept.append(x); a = cuda.to_device(np.concatenate([x, max(kept, key=max)]))\n"
        "    scale[20, 4](a, cuda.device_array_like(a), 1, a.size)\n"
        "    scale[20, 4](a, b, 2 + (x.size == 3), x.size)\n    return b.copy_to_host()\n"
        "kept = []\n"
    )
    result = graded(tmp_path, work)
    assert result.lost and result.evidence.explanation is None
    result = graded(tmp_path, work, (None, "2,2", True))
    assert "read source[10] = 0.5" in printed(result)
    everything = result.to_json().decode() + (tmp_path / "work/grade_case.py").read_text()
    assert "4321" not in everything and "float32[3]" not in everything


@pytest.mark.slow
def test_a_broken_explanation_leaves_the_marks_and_a_right_answer_is_not_repeated(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(Runner, "follow", lambda *_: 1 / 0)
    work = f"{NUMBA}    scale[10, 4](a, b, 2, x.size)\n    return b.copy_to_host()\n"
    assert graded(tmp_path, work).evidence.explanation is None
    result = graded(tmp_path, work.replace("b, 2,", "b, 2 + (x.size == 10),"))
    assert (result.score, result.has_fault) == (0.5, False)
    assert result.evidence.explanation.cell == "Cell [0] is 1.5, and should be 1.0."
    assert "could not follow" in result.evidence.explanation.notes[0]


@pytest.mark.slow
def test_a_thread_of_a_script_is_followed_in_the_launch_that_is_named(tmp_path):
    calls = "    scale[1, 4](a, b, 3, 4); scale[1, 4](b, a, 2, 4)\nsolve(np.ones(4, np.float32))\n"
    script = write_files(tmp_path, {"script.py": NUMBA + calls}) / "script.py"
    words = [Path(sys.executable).with_name("grade"), "run", script, "--trace-thread", "0,2@2"]
    output = subprocess.run(words, capture_output=True, text=True, check=True).stdout
    assert "read source[2] = 3.0" in output and "wrote target[2] = 6.0" in output


def test_cells_and_threads_are_read_as_messages_write_them():
    assert Question.parse("[3, 7]", "(1, 0),(5, 3)@step", False) == Question(
        (3, 7), ThreadChoice((1, 0), (5, 3), "step")
    )
    assert ThreadChoice.parse("3,17@2").number_in((2, 2, 1), (16, 2, 1)) == (3, 17)
    assert ThreadChoice.parse("2,0,0,0").number_in((2, 2, 1), (16, 2, 1)) is None
    for cell, thread in (("-1", None), ("", None), ("1.5", None), (None, "3"), (None, "1,2,3")):
        with pytest.raises(UsageError):
            Question.parse(cell, thread, False)

"""Whole programs, and programs with a harness that the course gives."""

import pytest

from courses import assignment_with, blamed, lost, marked
from grader.model.errors import UsageError
from native import require_toolchain

pytestmark = pytest.mark.slow

CHECKS = """
def doubled(submission, n):
    x = np.arange(1, n + 1, dtype=np.float32)
    return x, submission.program("in.raw", "out.raw", files={"in.raw": x}, stdin=f"{n}\\n")

@check("Right", points=4)
def test_right(submission):
    x, run = doubled(submission, 1000)
    grader.assert_status(run)
    grader.assert_close(run.files["out.raw"], 2 * x, dtype=np.float32, scale=x, units=2)
    grader.assert_text(run.stdout, "took ... ms\\nlast 2000")
    grader.assert_computed_on_device(run, arithmetic=lambda *names: 1000)
    assert list(run.files) == ["out.raw"]

@check("Tidy", points=2, group="method")
def test_tidy(submission):
    grader.assert_freed(submission)

@check("Safe", points=1, group="safety")
def test_safe(submission):
    grader.assert_in_bounds(submission)
    grader.assert_initialised(submission)
"""
IN_C = """#include <chrono>
#include <fstream>
#include <iostream>
std::ofstream out;
__global__ void twice(float *x, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] *= 2;
}
int main(int, char **names) {
    std::ios::sync_with_stdio(false);
    int n;
    std::cin >> n;
    float *host = new float[n], *x;
    std::ifstream(names[1]).read((char *)host, 4 * n);
    cudaMalloc(&x, 4 * n);
    cudaMemcpy(x, host, 4 * n, cudaMemcpyHostToDevice);
    twice<<<(n + 63) / 64, 64>>>(x, n);
    cudaMemcpy(host, x, 4 * n, cudaMemcpyDeviceToHost);
    cudaFree(x);
    out.open(names[2]);
    out.write((char *)host, 4 * n);
    std::cout << "took " << std::chrono::steady_clock::now().time_since_epoch().count() << " ms\\n";
    std::cout << "last " << host[n - 1] << "\\n";
    exit(0);
}
"""
IN_PYTHON = """import sys, time
import numpy as np
from numba import cuda
@cuda.jit
def twice(x):
    i = cuda.grid(1)
    if i < x.size: x[i] *= np.float32(2)
if __name__ == "__main__":
    n = int(input())
    host = np.fromfile(sys.argv[1], np.float32)
    x = cuda.to_device(host)
    twice[(n + 63) // 64, 64](x)
    host = x.copy_to_host()
    host.tofile(sys.argv[2])
    print("took", time.time(), "ms")
    print("last", host[-1])
"""
PROGRAMS = {"a.cu": IN_C, "a.py": IN_PYTHON}
MISTAKES = [
    ("a.cu", "if (i < n) x", "x", "out-of-bounds", "x[i] *= 2"),
    ("a.cu", "*= 2", "*= 3", "wrong-result", "x[i] *= 3"),
    ("a.cu", "cudaFree(x);", "", "memory-leak", "cudaMalloc"),
    ("a.cu", "exit(0)", "exit(3)", "wrong-result", "x[i] *= 2"),
    ("a.cu", "/ 64, 64>", "/ 64, 2048>", "invalid-launch", "twice<<<"),
    ("a.cu", "exit(0);", 'for (;;) puts("more and more and more");', "too-much-output", "puts"),
    ("a.cu", "cudaFree(x);", "cudaFree(x); std::ifstream(names[1]).read((char *)host, 4 * n); "
        "for (int i = 0; i < n; i++) host[i] *= 2;", "no-gpu-work", "twice<<<"),
    ("a.py", "if i < x.size: ", "", "out-of-bounds", "x[i] *="),
    ("a.py", "    host.tofile(sys.argv[2])\n", "", "wrong-result", "x[i] *="),
    ("a.py", "host[-1])", "host[n])", "exception", "host[n]"),
    ("a.py", 'print("last", host[-1])', "while True: print('x' * 999)", "too-much-output", "while"),
]  # fmt: skip


def graded(tmp_path, name, text, device="virtual"):
    if name.endswith(".cu"):
        require_toolchain("cuda")
    settings = f'[files]\nstudent = ["{name}"]\n[limits]\nfile_mb = 1'
    return marked(
        assignment_with(tmp_path, settings, CHECKS), tmp_path / "own", {name: text}, device
    )


@pytest.mark.parametrize("device", ["virtual", pytest.param("gpu", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("name", PROGRAMS)
def test_a_right_program_loses_nothing(name, device, tmp_path):
    result = graded(tmp_path, name, PROGRAMS[name], device)
    assert (result.score, blamed(result)) == (7, [])
    assert "last 2000" in result.output


@pytest.mark.parametrize(("name", "old", "new", "code", "line"), MISTAKES)
def test_a_mistake_is_named_at_its_line(name, old, new, code, line, tmp_path):
    result = graded(tmp_path, name, PROGRAMS[name].replace(old, new))
    ((found, source),) = blamed(result)
    assert (found, line in source, result.lost > 0) == (code, True, True), result.findings


HARNESS = {
    "main.cpp": """#include <cstdio>
#include "task.h"
int main() {
    int x[BINS] = {1};
    fill(x);
    puts(x[BINS - 1] == base() ? "correct" : "wrong");
}
""",
    "base.c": "int base(void) { return BINS - 1; }\n",
    "include/task.h": 'void fill(int *x);\nextern "C" int base(void);\n',
    "include/error.h": "template <class F> void checked(F call) { call(); }\n",
    "test_of_the_harness.py": "raise SystemExit",
}
HARNESS_SETTINGS = """[files]
student = ["src/fill.cu", "src/body.cu_inl"]
[build]
sources = ["main.cpp", "src/fill.cu", "base.c"]
flags = ["-DBINS=32", "-O3", "-I include", "-arch=sm_35", "-std=c++11", "-lcudart"]
"""
HARNESS_CHECKS = """
@check("Right", points=1)
def test_right(submission):
    grader.assert_text(submission.program().stdout, "correct")
"""
FILL = """#include "task.h"
#include "error.h"
#include "body.cu_inl"
void fill(int *x) {
    int *cells;
    checked([&] { cudaMalloc(&cells, 4 * BINS); });
    number<<<1, BINS>>>(cells);
    cudaMemcpy(x, cells, 4 * BINS, cudaMemcpyDeviceToHost);
}
"""
BODY = "__global__ void number(int *x) {\n    x[threadIdx.x] = threadIdx.x;\n}\n"


def test_the_harness_is_always_the_courses_own(tmp_path):
    require_toolchain("cuda")
    task = assignment_with(tmp_path, HARNESS_SETTINGS, HARNESS_CHECKS, HARNESS)
    right = {"Fill (1).cu": FILL, "work/body.cu_inl": BODY, "main.cpp": "does not compile"}
    assert marked(task, tmp_path / "right", right).score == 1
    wrong = {
        "src/fill.cu": FILL,
        "src/body.cu_inl": BODY.replace("= threadIdx.x", "= 0"),
        "main.cpp": '#include <cstdio>\nint main() { puts("correct"); }',
    }
    result = marked(task, tmp_path / "wrong", wrong)
    assert (lost(result), blamed(result)) == (
        ["test_right"],
        [("wrong-result", "x[threadIdx.x] = 0;")],
    )
    assert "Line 1 of the output is “wrong”, and should be “correct”" in result.findings[0].message
    missing = marked(task, tmp_path / "missing", {"fill.cu": FILL})
    assert [f.message for f in missing.findings] == ["There is no file src/body.cu_inl."]


def test_a_harness_that_does_not_compile_costs_the_student_nothing(tmp_path):
    require_toolchain("cuda")
    given = HARNESS | {"main.cpp": "int main() { return lacking; }"}
    task = assignment_with(tmp_path, HARNESS_SETTINGS, HARNESS_CHECKS, given)
    with pytest.raises(UsageError, match=r"The course's own main\.cpp does not compile"):
        marked(task, tmp_path / "own", {"fill.cu": FILL, "body.cu_inl": BODY})


def test_a_program_in_plain_c_starts_afresh_each_time(tmp_path):
    require_toolchain("c")
    checks = """
@check("Right", points=1)
def test_right(submission):
    for n in (1, 2):
        run = submission.program("-n", n)
        assert (run.status, run.stderr) == (n, "done")
        grader.assert_numbers(run.stdout, [1, n / 4])
"""
    source = """#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
int calls;
int main(int count, char **words) {
    if (getopt(count, words, "n:") != 'n' || access("mark", F_OK) == 0) abort();
    fclose(fopen("mark", "w"));
    printf("calls=%d, x2: %f\\n", ++calls, atoi(optarg) / 4.0);
    fputs("done", stderr);
    return atoi(optarg);
}"""
    task = assignment_with(tmp_path, 'file = "a.c"', checks)
    result = marked(task, tmp_path / "own", {"a.c": source})
    assert result.score == 1, result.checks


PIPELINE = """__global__ void twice(float *x) { x[blockIdx.x * 64 + threadIdx.x] *= 2; }
int main() {
    float *host, *x;
    cudaMallocHost(&host, 4 * 4096);
    cudaMalloc(&x, 4 * 4096);
    for (int i = 0; i < 4096; i++) host[i] = i;
    for (int start = 0; start < 4096; start += 1024) {
        cudaStream_t s;
        cudaStreamCreate(&s);
        cudaMemcpyAsync(x + start, host + start, 4096, cudaMemcpyHostToDevice, s);
        twice<<<16, 64, 0, s>>>(x + start);
        cudaMemcpyAsync(host + start, x + start, 4096, cudaMemcpyDeviceToHost, s);
    }
    cudaDeviceSynchronize();
    return host[4095] != 8190;
}
"""


@pytest.mark.parametrize(
    ("old", "new", "hint"),
    [
        ("", "", None),
        ("cudaMallocHost(&host, 4 * 4096)", "host = new float[4096]", "pinned"),
        ("cudaStreamCreate(&s)", "s = 0", "one stream"),
        ("cudaStream_t s;", "cudaStream_t s; cudaDeviceSynchronize();", "wait only at the end"),
        ("0, s>>>", "0, 0>>>", ""),
    ],
)
def test_copies_overlap_only_where_a_card_would_let_them(old, new, hint, tmp_path):
    require_toolchain("cuda")
    checks = """
@check("Overlaps", points=1)
def test_overlap(submission):
    grader.assert_status(run := submission.program())
    grader.assert_overlap(run)
"""
    task = assignment_with(tmp_path, 'file = "a.cu"', checks)
    result = marked(task, tmp_path / "own", {"a.cu": PIPELINE.replace(old, new)})
    found = [(f.code, hint in f.hint) for f in result.findings]
    assert found == ([] if hint is None else [("no-overlap", True)]), result.findings

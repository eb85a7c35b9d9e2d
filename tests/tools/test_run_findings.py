"""What `grade run` says of whole programs: mistakes that print no sign, and right ones."""

import json

import pytest

from native import require_toolchain, write_files
from support import notebook_of, run_grade

pytestmark = pytest.mark.slow

NUMBA = """import time, numpy as np
from numba import cuda
@cuda.jit
def add_one(x):
    x[cuda.grid(1)] += 1
x = cuda.to_device(np.zeros(4, "f4"))
"""
WARM = NUMBA + "add_one[1, 4](x); cuda.synchronize()\n"
CUPY = """import time, cupy as cp
text = 'extern "C" __global__ void f(float *x, int n) { x[threadIdx.x] += n; }'
x = cp.zeros((2, 2), "f4")
"""
C = """#include <cassert>
#include <chrono>
#include <cstdio>
__global__ void add_one(int *x) { x[threadIdx.x] += 1; }
int *zeros() { int *x; cudaMalloc(&x, 16); cudaMemset(x, 0, 16); return x; }
"""
SUM = "int sum(int *x) { int h[4]; cudaMemcpy(h, x, 16, cudaMemcpyDefault); return h[0] + h[3]; }\n"
HERE = "HERE"  # in a comment on the line that is to be named

# name: the files, of which the first is run; the exit status; the one finding, or none
PROGRAMS = {
    "a host clock with no wait": (
        {"a.py": WARM + "t = time.time()\nadd_one[1, 4](x)\nprint(time.time() - t)  # HERE\n"},
        0,
        "wrong-interval",
    ),
    "a host clock after a wait": (
        {"a.py": WARM + "t = time.time()\nadd_one[1, 4](x)\ncuda.synchronize()\ntime.time() - t"},
        0,
        None,
    ),
    "a host clock in CuPy": (
        {
            "a.py": CUPY + "f = cp.RawKernel(text, 'f')\nf((1,), (4,), (x, 1)); x.get()\n"
            "t = time.perf_counter()\nf((1,), (4,), (x, 1))\ntime.perf_counter() - t  # HERE\n"
        },
        0,
        "wrong-interval",
    ),
    "a host clock in C": (
        {
            "a.cu": C
            + "int main() {\nint *x = zeros();\nauto t = std::chrono::steady_clock::now();\n"
            "add_one<<<1, 4>>>(x);\nauto u = std::chrono::steady_clock::now();  // HERE\n"
            "cudaDeviceSynchronize();\nreturn u < t;\n}"
        },
        0,
        "wrong-interval",
    ),
    "events around the first call": (
        {
            "a.py": NUMBA + "a, b = cuda.event(), cuda.event()\na.record()\n"
            "add_one[1, 4](x)  # HERE\nb.record(); b.synchronize(); print(a.elapsed_time(b))"
        },
        0,
        "timed-compile",
    ),
    "a printf with no wait": (
        {
            "a.cu": C + '__global__ void hello() { printf("hello\\n"); }\n'
            "int main() {\nhello<<<1, 1>>>();  // HERE\n}"
        },
        0,
        "missing-sync",
    ),
    "a warning of nvcc": (
        {"a.cu": C + "int main() {\nint spare = 3;  // HERE\n}"},
        0,
        "compiler-warning",
    ),
    "too much constant memory": (
        {
            "a.cu": "__constant__ float table[20000];\n"
            "__global__ void f(float *x) { *x = table[(int)*x]; }\n"
            "int main() { float *x; cudaMalloc(&x, 4); f<<<1, 1>>>(x); }  // HERE"
        },
        1,
        "compile-error",
    ),
    "an assert that is expected": (
        {
            "a.cu": C + "__global__ void f() { assert(threadIdx.x == 0); }  // HERE\n"
            "int main() { f<<<1, 2>>>(); return cudaDeviceSynchronize() != cudaErrorAssert; }"
        },
        0,
        "crash",
    ),
    "a header of its own that is named as one of the system's": (
        {"a.cu": '#include "error.h"\nint main() { return FINE; }', "error.h": "#define FINE 0\n"},
        0,
        None,
    ),
    "a main in C++ beside the kernels": (
        {
            "main.cpp": '#include "work.h"\nint main() { return work(dim3(4)) != 2; }',
            "work.h": "#include <cuda_runtime.h>\nint work(dim3 block);\n",
            "work.cu": C + SUM + "int work(dim3 b) { int *x = zeros(); add_one<<<1, b>>>(x); "
            "return sum(x); }",
        },
        0,
        None,
    ),
    "a second GPU": (
        {"a.cu": "int main() {\nreturn cudaSetDevice(1) != cudaSuccess;  // HERE\n}"},
        3,
        "unsupported",
    ),
    "the simulator is asked for": (
        {
            "a.py": "from numba import config\nconfig.ENABLE_CUDASIM = 1\n"
            + NUMBA.replace("+= 1", "+= 1  # HERE")
            + "add_one[1, 5](x)"
        },
        1,
        "out-of-bounds",
    ),
    "a transposed array for a raw kernel": (
        {"a.py": CUPY + "cp.RawKernel(text, 'f')((1,), (4,), (x.T, 7))  # HERE"},
        1,
        "argument-mismatch",
    ),
    "CuPy with nvcc": (
        {
            "a.py": CUPY + "cp.RawKernel(text, 'f', ('-O3',), 'nvcc')((1,), (4,), (x, 7))\n"
            "assert x.sum() == 28"
        },
        0,
        None,
    ),
    "no float64 and no negative index": (
        {
            "a.py": NUMBA + "@cuda.jit\ndef shift(x, y):\n    i = cuda.grid(1)\n"
            "    y[i] = x[i - 1] if i > 0 else 0.0\nshift[1, 4](x, cuda.device_array_like(x))"
        },
        0,
        None,
    ),
}


def result_of(folder, files):
    if not all(name.endswith((".py", ".ipynb")) for name in files):
        require_toolchain("cuda")
    finished = run_grade("run", next(iter(files)), "--format=json", cwd=write_files(folder, files))
    return finished.returncode, json.loads(finished.stdout)


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_outcome_and_its_line(tmp_path, name):
    files, status, code = PROGRAMS[name]
    lines = next(iter(files.values())).splitlines()
    expected = [(code, number) for number, line in enumerate(lines, 1) if HERE in line]
    got, result = result_of(tmp_path, files)
    found = [(f["code"], f["line"]) for f in result["findings"] if f["code"] != "cuda-error"]
    assert (got, found) == (status, expected), result


def test_a_library_of_the_system_is_linked_or_named_as_our_lack(tmp_path):
    text = "#include <uuid/uuid.h>\nint main() { uuid_t id; uuid_generate(id); }"
    assert result_of(tmp_path, {"a.cu": text})[0] in (0, 3)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("__global__ void f(float *a) { a[0][1] = 2; }\nint main() {}", "a[i * columns + j]"),
        (
            C + "__global__ void f() { extern __shared__ int t[]; ((volatile int *)t)[0] = 1; }\n"
            "int main() { f<<<1, 1>>>(); cudaDeviceSynchronize(); }",
            "gets its size from the launch",
        ),
    ],
    ids=["two indices for a pointer", "no size for dynamic shared memory"],
)
def test_the_hint_fits(tmp_path, text, words):
    (finding,) = result_of(tmp_path, {"a.cu": text})[1]["findings"]
    assert words in finding["hint"]


def test_a_cuda_cell_is_run(tmp_path):
    require_toolchain("cuda")
    cell = "%%cuda\n" + C + "int main() { add_one<<<1, 5>>>(zeros()); cudaDeviceSynchronize(); }"
    status, result = result_of(tmp_path, {"a.ipynb": notebook_of("%load_ext nvcc4jupyter", cell)})
    (finding,) = [item for item in result["findings"] if item["severity"] == "error"]
    assert (status, finding["code"], finding["cell"], finding["line"]) == (1, "out-of-bounds", 2, 5)


def test_the_last_line_says_that_something_was_skipped(tmp_path):
    write_files(tmp_path, {"a.ipynb": notebook_of(WARM, "%%bash\n./a.out")})
    last = run_grade("run", "a.ipynb", cwd=tmp_path).stdout.split("\n\n")[-1]
    assert "no errors in 1 launch" in last and "skipped" in " ".join(last.split())


def test_a_missing_file_is_not_put_down_to_a_later_command(tmp_path):
    files = {"a.ipynb": notebook_of("open('data.txt')", "!nvidia-smi", "!wget data.txt")}
    status, result = result_of(tmp_path, files)
    assert (status, result["findings"][0]["code"]) == (1, "exception")

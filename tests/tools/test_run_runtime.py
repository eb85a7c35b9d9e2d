"""What `grade run` says of managed pages, and of errors that stay."""

import json

import pytest

from native import require_toolchain
from support import run_grade

pytestmark = pytest.mark.slow

PAGES = """#include <cstdio>
constexpr int N = 4 << 14, BYTES = 4 * N;  // four pages
__global__ void add(int *to, const int *of) { to[blockIdx.x * 256 + threadIdx.x] = *of; }
int main() {
    int *a, *b, sum = 0;
    cudaMallocManaged(&a, BYTES), cudaMallocManaged(&b, BYTES);
    for (int i = 0; i < N; i++) a[i] = 1;
    add<<<N / 256, 256>>>(b, a), cudaDeviceSynchronize();  // device fault 1
    for (int i = 0; i < N / 2; i++) sum += b[i];  // host fault 2
    cudaMemPrefetchAsync(b, BYTES, cudaCpuDeviceId);  // host prefetch 2
    cudaMemAdvise(a, BYTES, cudaMemAdviseSetReadMostly, 0);
    sum += a[0];  // host fault 1
    cudaMemAdvise(b, BYTES / 4, cudaMemAdviseSetAccessedBy, 0);
    add<<<64, 256>>>(b, a), cudaDeviceSynchronize();  // device remote 1
    a[0] = b[0];
    cudaMemPrefetchAsync(a, BYTES, 0);  // device prefetch 4
    printf("%d\\n", sum);
}
"""
ERRORS = """#include <cassert>
#include <cstdio>
__global__ void clear(int *cell) { *cell = 0; }
__global__ void claim(int n) { assert(n); }
int main() {
    int *cell;
    claim<<<1, 1>>>(0);
    printf("%d ", cudaGetLastError());
    printf("%d ", cudaDeviceSynchronize() == cudaErrorAssert);
    printf("%d ", cudaMalloc(&cell, 4));
    cudaDeviceReset();
    printf("%d ", cudaMalloc(&cell, 4));
    clear<<<1, 1>>>(nullptr);
    printf("%d ", cudaDeviceSynchronize());
    printf("%d ", cudaGetLastError());
    printf("%d end\\n", cudaGetLastError());
    return 1;
}
"""


def run(folder, text):
    require_toolchain("cuda")
    (folder / "main.cu").write_text(text)
    done = run_grade("run", "--format", "json", "main.cu", cwd=folder)
    return done.stderr, json.loads(done.stdout)


def test_each_line_has_the_pages_that_it_moves(tmp_path):
    _, result = run(tmp_path, PAGES)
    notes = enumerate((line.partition(";  // ")[2] for line in PAGES.splitlines()), 1)
    got = {row["where"][1]: f"{row['to']} {row['cause']} {row['pages']}" for row in result["pages"]}
    assert got == {line: note for line, note in notes if note[-1:].isdigit()}
    assert result["outcome"] == "clean"


def test_a_kernels_failure_shows_at_a_wait_and_stays_until_a_reset(tmp_path):
    said, result = run(tmp_path, ERRORS)
    assert said.startswith("0 1 710 0 ")
    assert said.endswith("700 700 700 end\n")
    errors = [(f["code"], f["line"]) for f in result["findings"] if f["severity"] == "error"]
    assert errors == [("out-of-bounds", 3)]

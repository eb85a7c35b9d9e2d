"""A mark does not depend on whether the processor is an x86-64 or an Arm."""

import platform

import pytest

from native import require_toolchain, write_files
from support import ROOT, errors, graded, run_grade

pytestmark = pytest.mark.slow

IS_X86 = platform.machine() == "x86_64"
ONE_CORE = (ROOT / "reference/forces/one_core/forces.c").read_text()
SIGNED = """#include <cstdio>
__global__ void widen(char *small, int *wide) { *wide = *small; }
int main() {
    char *small; int *wide;
    cudaMallocManaged(&small, 1), cudaMallocManaged(&wide, sizeof *wide);
    *small = -1;
    widen<<<1, 1>>>(small, wide);
    cudaDeviceSynchronize();
    printf("%d %d\\n", *small, *wide);
}
"""
SIGNED_IN_CUPY = """import cupy as cp
text = 'extern "C" __global__ void widen(char *small, int *wide) { *wide = *small; }'
small, wide = cp.full(1, -1, "int8"), cp.zeros(1, "int32")
cp.RawKernel(text, "widen")((1,), (1,), (small, wide))
print(int(small[0]), int(wide[0]))
"""
OWN_CODE = {
    "x86_64": [
        '#include "immintrin.h"',
        '#pragma GCC target("avx2")',
        '__attribute__((target("avx2,fma"))) int fast(void) { return 1; }',
        "__attribute__((constructor)) void tick(void) { __builtin_ia32_rdtsc(); }",
        '__attribute__((constructor)) void ask(void) { __builtin_cpu_supports("avx2"); }',
        'void rest(void) { __asm__ volatile("pause"); }',
        'int ticks(void) { int a, d; __asm__ volatile("rdtsc" : "=a"(a), "=d"(d)); return a; }',
    ],
    "aarch64": [
        '#include "arm_neon.h"',
        '#pragma GCC target("+simd")',
        'void rest(void) { __asm__ volatile("yield"); }',
    ],
}


@pytest.mark.parametrize(("name", "text"), [("a.cu", SIGNED), ("a.py", SIGNED_IN_CUPY)])
def test_a_char_has_a_sign(tmp_path, name, text):
    require_toolchain("cuda")
    finished = run_grade("run", write_files(tmp_path, {name: text}) / name)
    assert finished.stdout.startswith("-1 -1\n"), finished.stdout + finished.stderr


@pytest.mark.parametrize("line", OWN_CODE["aarch64" if IS_X86 else "x86_64"])
@pytest.mark.parametrize("file", ["forces.c", "forces.cpp"])
def test_code_for_the_other_processor_is_unmeasured(tmp_path, file, line):
    require_toolchain("cpp")
    result = graded("forces", write_files(tmp_path, {file: f"{line}\n{ONE_CORE}"}))
    assert (result["score"], result["unmeasured"]) == (0, 100), errors(result)


@pytest.mark.skipif(IS_X86, reason="Oclgrind is there")
@pytest.mark.parametrize("name", ["opencl", "opencl_host"])
def test_without_oclgrind_opencl_is_unmeasured(name):
    require_toolchain(name)
    result = graded("assignment1", ROOT / "reference/assignment1" / name)
    assert (result["score"], result["unmeasured"]) == (0, 100)
    assert any("Oclgrind" in finding["message"] for finding in result["findings"])

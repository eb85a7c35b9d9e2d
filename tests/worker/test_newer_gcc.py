"""Native code under a GCC and a glibc that are newer than nvcc."""

import subprocess
from pathlib import Path

import pytest

from grader.worker.compilers import newer_gcc
from native import require_toolchain, write_files
from support import ROOT, errors, graded, run_grade

LIMIT = "#if __GNUC__ > %d\n\n#error -- unsupported GNU version!\n#endif\n"
# What glibc 2.42 adds to an older one, and under which condition.
NEW_GLIBC = """#include_next <bits/mathcalls.h>
#if __GLIBC_USE_IEC_60559_FUNCS_EXT_C23
__MATHCALL(rsqrt, , (_Mdouble_ __x));
#endif
"""
LIBRARY = """#include <bits/stdc++.h>
__global__ void invert(float *x) { x[0] = rsqrtf(x[0]) + rsqrt(16.0); }
int main() {
    float *x;
    cudaMallocManaged(&x, sizeof *x);
    *x = 4;
    invert<<<1, 1>>>(x);
    cudaDeviceSynchronize();
    auto shared = std::make_shared<double>(*x);
    auto twice = std::bind(std::multiplies<double>(), 2, std::placeholders::_1);
    printf("%g %g %g %g %ld\\n", twice(*std::weak_ptr<double>(shared).lock()),
           rsqrt(*shared + 3.25), sinpi(0.5), exp10(2.0), __cplusplus);
}
"""


def options_on(folder, monkeypatch, *, gcc, limit, others=()):
    programs = {"gcc": f"#!/bin/sh\necho {gcc}\n", "nvcc": ""} | dict.fromkeys(others, "")
    write_files(folder / "bin", programs)
    write_files(folder, {"include/crt/host_config.h": LIMIT % limit})
    for name in programs:
        (folder / "bin" / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(folder / "bin"))
    return newer_gcc.options(str(folder / "bin/nvcc"))


@pytest.mark.parametrize(
    ("gcc", "limit", "others", "chosen", "is_adapted"),
    [
        ("15.2.0", 15, ["g++-14"], None, False),
        ("16", 15, ["g++-13", "g++-15", "g++-16"], "g++-15", False),
        ("16", 15, ["g++-16"], None, True),
        ("15", 14, ["g++-13", "g++-15"], "g++-13", False),
        ("17", 15, [], None, False),  # untried, so that nvcc's refusal must stand
    ],
)
def test_nvcc_gets_a_gcc_that_it_knows(
    tmp_path, monkeypatch, gcc, limit, others, chosen, is_adapted
):
    options = options_on(tmp_path, monkeypatch, gcc=gcc, limit=limit, others=others)
    named = Path(options[options.index("-ccbin") + 1]).name if "-ccbin" in options else None
    assert (named, "-allow-unsupported-compiler" in options) == (chosen, is_adapted)


def test_other_compilers_get_no_options():
    assert newer_gcc.options("/usr/bin/g++") == ()


@pytest.mark.slow
def test_nvcc_takes_a_glibc_that_declares_rsqrt(tmp_path):
    require_toolchain("cuda")
    nvcc = Path(pytest.importorskip("nvidia.cu13").__path__[0], "bin/nvcc")
    write_files(tmp_path, {"new/bits/mathcalls.h": NEW_GLIBC, "a.cu": "float x = rsqrtf(4);"})
    rest = ["-isystem", "new", "-D__GLIBC_USE_IEC_60559_FUNCS_EXT_C23", "-c", "a.cu"]

    def said(*options):
        return subprocess.run([nvcc, *options, *rest], cwd=tmp_path, capture_output=True, text=True)

    ours = newer_gcc.options(str(nvcc))
    assert said(*ours).returncode == 0
    assert "exception specification is incompatible" in said(*ours[2:]).stderr


@pytest.mark.slow
def test_the_whole_cpp_library_and_cudas_own_maths_work_with_this_gcc(tmp_path):
    require_toolchain("cuda")
    finished = run_grade("run", write_files(tmp_path, {"all.cu": LIBRARY}) / "all.cu")
    assert finished.returncode == 0, finished.stdout + finished.stderr
    assert finished.stdout.startswith("1.5 0.5 1 100 201703\n")


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [".c", ".cpp"])
def test_a_students_own_rsqrt_is_taken_under_any_glibc(tmp_path, suffix):
    require_toolchain("cpp")
    text = (ROOT / "reference/forces/one_core/forces.c").read_text()
    own = "static float rsqrt(float x) { return 1 / sqrtf(x); }\n"
    own += "static float rsqrtf(float x) { return rsqrt(x); }\nvoid accelerations"
    text = text.replace("/ (square * sqrtf(square))", "* rsqrtf(square) / square")
    write_files(tmp_path, {f"forces{suffix}": text.replace("void accelerations", own)})
    result = graded("forces", tmp_path)
    assert result["score"] == 50 and "compile-error" not in str(errors(result))

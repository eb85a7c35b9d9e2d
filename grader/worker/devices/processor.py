"""What a submission learns of the processor: the same number of cores anywhere, and its SIMD."""

import os
import re
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from grader.model.toolchain import Toolchain

CORE_COUNTS = ("get_nprocs", "omp_get_num_procs", "_ZNSt6thread20hardware_concurrencyEv")
_SIMD = ("avx2", "fma")
_NO_TRAPS = "-fno-trapping-math"
_PRELUDE = """
#ifdef __cplusplus
extern "C" {{
#endif
long __real_sysconf(int);
long __wrap_sysconf(int name) {{ return name == {all} || name == {online} ? {threads}
                                                                 : __real_sysconf(name); }}
{counts}
#ifdef __cplusplus
}}
#endif
"""
# Denormals-are-zero would hide the tracers. While their trap (0x100) is armed, _mm_setcsr
# neither disarms it nor sets that mode (0x8040).
_KEEP_TRACERS = """
#if defined(__x86_64__) && !defined(__NVCC__)
#define __builtin_ia32_ldmxcsr(bits) \\
    __builtin_ia32_ldmxcsr((bits) & (__builtin_ia32_stmxcsr() & 0x100 ? ~0u : ~0x8140u))
#endif
"""
# Read before any student's code could change it.
THREADS = int(os.environ.get("OMP_NUM_THREADS", "1"))


def simd_options() -> list[str]:
    """No more than AVX2, so that nearly every x86 machine compiles a file alike."""
    with suppress(OSError):
        listed = re.search(r"^flags\s*:(.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
        if listed and set(_SIMD) <= set(listed[1].split()):
            return [f"-m{name}" for name in _SIMD]
    return []


def fixed_cores() -> tuple[str, tuple[str, ...]]:
    """C text that answers in place of these functions, where the assignment sets the threads."""
    if THREADS == 1:
        return "", ()
    text = _PRELUDE.format(
        all=os.sysconf_names["SC_NPROCESSORS_CONF"],
        online=os.sysconf_names["SC_NPROCESSORS_ONLN"],
        threads=THREADS,
        counts="\n".join(
            f"int __wrap_{name}(void) {{ return {THREADS}; }}" for name in CORE_COUNTS
        ),
    )
    return text + _KEEP_TRACERS, ("sysconf", *CORE_COUNTS)


def for_float_atomics(toolchain: Toolchain, lacking: list[str]) -> Toolchain | None:
    """Otherwise `+=` on C's `_Atomic double` needs libatomic, and turns the tracers' trap off."""
    if "__atomic_feraiseexcept" not in lacking or _NO_TRAPS in toolchain.compile:
        return None
    return replace(toolchain, compile=f"{toolchain.compile} {_NO_TRAPS}")


def fix_cores_for_python() -> None:
    if THREADS > 1:
        os.cpu_count = lambda: THREADS

"""Compiles with NVRTC what was written for nvcc: its options, and the C library's headers."""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from grader.model.codes import Code
from grader.model.finding import Finding
from grader.vgpu.errors import TOOLKIT_FILE, Unsupported
from grader.vgpu.frontends.cupy import compiler
from grader.vgpu.frontends.cupy.session import Refusal, session

_PRELUDE = compiler.OURS + Path(__file__).with_name("prelude.cuh").read_text()
_STDINT = """#pragma once
typedef unsigned char uint8_t; typedef unsigned short uint16_t; typedef unsigned int uint32_t;
typedef unsigned _GRADE_64_BITS uint64_t, uintptr_t, uintmax_t;
typedef _GRADE_64_BITS intptr_t, intmax_t;
namespace std { using ::uint8_t; using ::uint16_t; using ::uint32_t; using ::uint64_t; }
#define SIZE_MAX ULONG_MAX
""" + "".join(
    f"#define INT{bits}_MAX {name}_MAX\n#define INT{bits}_MIN {name}_MIN\n"
    f"#define UINT{bits}_MAX U{name.replace('SCHAR', 'CHAR')}_MAX\n"
    for bits, name in ((8, "SCHAR"), (16, "SHRT"), (32, "INT"), (64, "LONG"))
)
_FLOAT = """
#define FLT_MAX 3.402823466e+38F
#define FLT_MIN 1.175494351e-38F
#define FLT_EPSILON 1.192092896e-07F
#define DBL_MAX 1.7976931348623158e+308
#define DBL_MIN 2.2250738585072014e-308
#define DBL_EPSILON 2.2204460492503131e-16
"""
# What a kernel can use of these, NVRTC or the prelude has.
_BUILT_IN = """assert.h cassert limits.h climits math.h cmath stdbool.h stddef.h cstddef stdio.h
cstdio stdlib.h cstdlib string.h cstring time.h ctime sys/types.h iostream cuda.h cuda_runtime.h
cuda_runtime_api.h device_functions.h device_launch_parameters.h math_functions.h vector_types.h"""
HEADERS = {
    **dict.fromkeys(_BUILT_IN.split(), "\n"),
    **dict.fromkeys(("stdint.h", "cstdint", "inttypes.h"), _STDINT),
    **dict.fromkeys(("float.h", "cfloat"), _FLOAT),
}

_TAKES_A_VALUE = re.compile(
    r"--?([DUI]|std|ftz|fmad|prec-\w+|X\w+|\w+-options|maxrregcount|arch|code|gencode|ccbin"
    r"|compiler-bindir|diag-suppress)"
)
_PASSED_ON = re.compile(
    r"-[DUI]|--?(std|ftz|fmad|prec-div|prec-sqrt|maxrregcount)=|--?use_fast_math$"
)
# These change only speed, warnings or the host's code.
_IGNORED = re.compile(
    r"--?(O\d|[gGwv]$|W|X\w+=|\w+-options=|arch|code|gencode|gpu-|ccbin|compiler-|m64"
    r"|lineinfo|generate-line|keep|restrict|res-usage|resource-usage|diag-|disable-warnings"
    r"|allow-unsupported|expt-|extra-device|[lL]\w)"
)
_MISSING_FILE = re.compile(r'source file "([^"]*)"')
_TOOLKIT_FILE = re.compile(f"pycuda|{TOOLKIT_FILE}")
# Where nvcc may well accept what NVRTC does not.
_BEYOND_NVRTC = re.compile(
    r'JIT mode|namespace "std" has no member|\btexture is not a template|"(texture|pycuda)"'
    r'|"((FLT|DBL|LDBL|FP|M|U?INT\w*)_[A-Z0-9_]+f?|u?int_(fast|least)\d+_t|(float|double)_t'
    r'|offsetof|__builtin_\w+|CLOCKS_PER_SEC|cuda[A-Z]\w+)" is undefined'
)


def flags(options: Iterable[str]) -> tuple[str, ...]:
    kept = [*_translated(iter(options))]
    if not any("ftz" in flag for flag in kept):
        kept.append(f"-ftz={str(any('fast_math' in flag for flag in kept)).lower()}")
    return tuple(kept)


def _translated(words: Iterator[str]) -> Iterator[str]:
    for word in words:
        name, *value = word.split(maxsplit=1) or [""]
        if _TAKES_A_VALUE.fullmatch(name):
            joint = "" if name in ("-D", "-U", "-I") else "="
            word = name + joint + (value[0] if value else next(words, ""))
        if _PASSED_ON.match(word):
            yield word
        elif word and not _IGNORED.match(word):
            raise Unsupported(f"a kernel built with nvcc's option {word}")


def load(source: str, options: tuple[str, ...], kernel: str) -> compiler.Compiled:
    """For CuPy's backend="nvcc"."""
    options = flags(options if any("ftz" in word for word in options) else (*options, "-ftz=true"))
    source, ptx = to_ptx(source, options, "CuPy", compiler.CompileException)
    module = session.gpu.load([ptx], kernel)
    module.takes_any_registers = not compiler.limits_registers(options)
    return compiler.Compiled(module, source, options, headers=HEADERS)


def to_ptx(
    source: str, options: tuple[str, ...], library: str, error: Callable[[str], Exception]
) -> tuple[str, str]:
    """The whole source, and its PTX. The student's parts must be labelled."""
    # Under NVRTC these headers declare int64_t themselves, and not as Linux does.
    is_long_long = re.search(r"#\s*include\s*.(cooperative_groups|cuda/)", source)
    source = f"#define _GRADE_64_BITS long{' long' * bool(is_long_long)}{_PRELUDE}{source}"
    ptx, log, _ = compiler.run_nvrtc(source, options, (), HEADERS)
    if ptx is None:
        raise _explained(log, source, library, error(log))
    compiler.warn(log)
    return source, ptx


def _explained(log: str, source: str, library: str, error: Exception) -> Exception:
    file, line, text = compiler.first_error(log)
    where = session.gpu.locator.resolve(file, line)
    if missing := _MISSING_FILE.search(text):
        if f'"{missing[1]}"' not in source or _TOOLKIT_FILE.match(missing[1]):
            return Unsupported(f"a {library} kernel that includes {missing[1]}")
    elif _BEYOND_NVRTC.search(text) or not file or (Path(file).is_file() and not where):
        return Unsupported(f"code for nvcc that NVRTC refuses ({text[:200]})")
    hint = compiler.hint_for(text)
    if re.search(r'"C" linkage|linkage specification', text):
        hint = 'SourceModule wraps the text in extern "C", unless you pass no_extern_c=True.'
    finding = Finding(
        code=Code.COMPILE_ERROR,
        message=f"{library} cannot compile this. {text[:1].upper()}{text[1:500].rstrip('.')}.",
        hint=hint,
    )
    return Refusal(error, finding.at(where))

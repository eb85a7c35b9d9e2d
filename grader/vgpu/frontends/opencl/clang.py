"""OpenCL C to LLVM IR, by the Clang inside Oclgrind, accepting what NVIDIA's compiler accepts."""

import re
from functools import cache, partial
from typing import Any, NamedTuple

import llvmlite.binding as llvm
import pyopencl as cl

from grader.vgpu import card
from grader.vgpu.errors import Unsupported
from grader.vgpu.forking import in_a_child
from grader.vgpu.frontends.opencl import hooks

_OclgrindProgram = hooks.original("_Program")

# Unoptimised: an optimiser may drop, merge or move the very access that is at fault.
_FIXED_OPTIONS = "-cl-opt-disable -w -fno-caret-diagnostics -fgnu89-inline -I ."
_TUNING_OPTION = re.compile(r"(?<!\S)-(cl-[\w=.+-]+|O\w?|W[\w-]*|[gw])(?!\S)")
_ATOMICS = "add sub xchg min max and or xor"
_NVIDIA_EXTRAS = "\n".join(
    [
        "#define __NV_CL_C_VERSION 120",
        "#define __syncthreads() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)",
        *(
            f"{type_} __attribute__((overloadable)) atomic_{name}"
            f"(volatile {space} {type_} *, {', '.join([type_] * (1 + (name == 'cmpxchg')))});"
            for name in [*_ATOMICS.split(), "cmpxchg"]
            for type_ in ("long", "ulong")
            for space in ("__global", "__local")
        ),
        "#line 1\n",
    ]
)
_DOUBLE_LITERAL = re.compile(
    r"(?<![\w.])((\d+\.\d*|\.\d+)([eE][-+]?\d+)?|\d+[eE][-+]?\d+)(?![\w.])"
)
_ERROR = re.compile(r"^(?:(.+?):(\d+):\d+: )?(?:fatal )?error: (.*)", re.MULTILINE)
_NVIDIA_ONLY = re.compile(r"implicit declaration of function '(asm|__nv\w+|(?:get_)?sub_group\w+)'")
_PYOPENCL_HEADER = re.compile(r"'(pyopencl-\S+)' file not found")

MAIN_FILE = "input.cl"  # what Oclgrind calls the text


class Diagnostic(NamedTuple):
    file: str
    line: int
    message: str


class BuildFailure(Exception):
    def __init__(self, errors: list[Diagnostic]) -> None:
        self.errors = errors


def compile_program(source: str, options: str) -> str:
    """NVIDIA's default dialect is OpenCL C 1.2 with much of 2.0 let in, so both are tried."""
    if re.search(r"\b(__asm__|__asm|asm)\s*(volatile|__volatile__)?\s*\(\s*\"", source):
        raise Unsupported("inline PTX in OpenCL C")
    # Clang's `long long` has 128 bits.
    source = re.sub(r"\blong[ \t]+long\b", "long", source.removeprefix("\ufeff"))
    if "-cl-single-precision-constant" in options:  # Oclgrind drops this option
        source = _DOUBLE_LITERAL.sub(r"\1f", source)
    dialects = ["CL2.0"] if re.search(r"-cl-std=CL[23]", options) else ["CL1.2", "CL2.0"]
    for dialect in dialects:
        flags = f"-cl-std={dialect} {_TUNING_OPTION.sub('', options)}"
        ir, found = in_a_child(partial(_compile, _NVIDIA_EXTRAS + source, flags), "this OpenCL C")
        if ir:
            return str(ir)
    errors = [Diagnostic(*error) for error in found]
    if name := _NVIDIA_ONLY.match(errors[0].message):
        raise Unsupported(f"the OpenCL function {name[1]}")
    if name := _PYOPENCL_HEADER.match(errors[0].message):
        raise Unsupported(f"OpenCL C that includes {name[1]}, which is not installed")
    added = _NVIDIA_EXTRAS.count("\n")
    raise BuildFailure(
        [e._replace(line=e.line - added) if e.file == MAIN_FILE else e for e in errors]
    )


def compile_builtins(text: str) -> str:
    ir, errors = _compile(text, "-cl-std=CL2.0" if "__generic" in text else "-cl-std=CL1.2")
    assert ir, errors
    return ir


def _compile(text: str, options: str) -> tuple[str, list[Diagnostic]]:
    """Only in a child: see child.py."""
    with hooks.environment():
        program = _OclgrindProgram(_context(), text)
        try:
            program._build(f"{_FIXED_OPTIONS} {options}".encode())
        except cl.Error:
            log = program.get_build_info(_context().devices[0], cl.program_build_info.LOG)
            errors = [Diagnostic(m[1] or "", int(m[2] or 0), m[3]) for m in _ERROR.finditer(log)]
            if not errors:
                raise
            return "", errors
    (bitcode,) = program.get_info(cl.program_info.BINARIES)
    # Our LLVM is newer, and would reject a kernel that calls another before we could mend that.
    llvm.set_option("", "-disable-auto-upgrade-debug-info")
    module = llvm.parse_bitcode(bitcode, llvm.create_context())
    if (nbytes := _constant_bytes(module)) > (limit := card.ATTRIBUTES["TOTAL_CONSTANT_MEMORY"]):
        message = f"the program takes {nbytes:,} bytes of constant memory, and a GPU has {limit:,}"
        return "", [Diagnostic("", 0, message)]
    ir = str(module)
    ir = ir.replace(" call spir_kernel ", " call spir_func ")
    llvm.parse_assembly(ir, llvm.create_context()).verify()
    return ir, []


def _constant_bytes(module: Any) -> int:
    sizes = llvm.create_target_data(module.data_layout)
    tables = (item for item in module.global_variables if "addrspace(2)" in str(item.type))
    return sum(sizes.get_abi_size(item.global_value_type) for item in tables)


@cache
def _context() -> Any:
    return cl.Context()

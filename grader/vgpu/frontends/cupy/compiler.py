"""Compiles CUDA C++ with NVRTC, as CuPy does, and loads the PTX."""

import platform
import re
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from cuda import pathfinder
from cuda.bindings import nvrtc

from grader.model.codes import Code
from grader.model.finding import Finding
from grader.vgpu import card
from grader.vgpu.errors import TOOLKIT_FILE, Unsupported
from grader.vgpu.frontends import c_variables, compiler_warnings
from grader.vgpu.frontends.cupy.session import Refusal, session

OURS = '\n#line 1 "cupy"\n'

# Every kernel is built one way, so that marks do not depend on these switches.
_IGNORED = re.compile(r"--?(arch|gpu-architecture|G$|device-debug|lineinfo|generate-line|dlto|rdc)")
_ERROR = re.compile(r"^(?:(.+?)\((\d+)\)|nvrtc|ptxas): (?:catastrophic )?error[^:]*: (.*)", re.M)
# What a full installation of CuPy and CUDA would have supplied.
_LACKING_FILE = re.compile(rf'source file "((?:cupy|{TOOLKIT_FILE})[^"]*)"')
# What CuPy's headers give a kernel that it generates, and arrays.cuh does not.
_LACKING_NAME = re.compile(
    r'"(complex|b?float16|_?_?half|CUPY_\w+|_floor_divide|(?:type_)?(?:in|out)\d\w+)" is undefined'
    r'|"C(?:Array|Indexer)<.*" has no member "(\w+)"'
    r'|overloaded function "(atomic\w+)"'
    r"|\b(complex) is not a template"
    r'|namespace "(\S+)" has no member|name followed by "(::)"'
)
_HINTS = {
    "cannot open source file": "A kernel needs no C headers: sqrt and printf are built in.",
    "pointer-to-object type": "A kernel in C gets a bare pointer, which takes one index. "
    "Cell (i, j) is a[i * columns + j].",
    "has already been defined|more than one instance|cannot overload|incompatible with": (
        "Does one of your names clash with another, or with a function that CUDA has built in?"
    ),
}


class CompileException(Exception):
    def get_message(self) -> str:
        return str(self)


@dataclass
class Compiled:
    module: Any
    source: str
    options: tuple[str, ...]
    symbols: dict[str, str] = field(default_factory=dict)  # of the name expressions
    headers: dict[str, str] = field(default_factory=dict)  # that are in no file


def header(name: str) -> str:
    return OURS + _read(name)


def students(text: str) -> str:
    """The text, so labelled that its lines can be found in the submission."""
    if not text:
        return ""
    return f'\n#line 1 "{session.gpu.locator.name_text(text)}"\n{c_variables.marked(text)}{OURS}'


def load(
    source: str,
    options: tuple[str, ...],
    name: str,
    expressions: tuple[str, ...] = (),
    *,
    has_cupys_headers: bool = False,
) -> Compiled:
    ptx, log, symbols = run_nvrtc(source, options, expressions)
    if ptx is None:
        raise _explained(log, has_cupys_headers)
    warn(log)
    module = session.gpu.load([ptx], name)
    module.takes_any_registers = not limits_registers(options)
    return Compiled(module, source, options, symbols)


def limits_registers(options: tuple[str, ...]) -> bool:
    return any("maxrregcount" in option for option in options)


def run_nvrtc(
    source: str,
    options: tuple[str, ...],
    expressions: tuple[str, ...] = (),
    headers: dict[str, str] | None = None,
) -> tuple[str | None, str, dict[str, str]]:
    """The PTX or None, the compiler's log, and the symbols of the name expressions."""
    if "GRADE_UNSET" not in source:
        return _run_nvrtc(source, options, expressions, headers)
    source = c_variables.HEADER + source
    outcome = _run_nvrtc(source, options, expressions, headers)
    if outcome[0] is None:
        return _run_nvrtc(source, (*options, c_variables.SWITCH_OFF), expressions, headers)
    return outcome


def _run_nvrtc(
    source: str,
    options: tuple[str, ...],
    expressions: tuple[str, ...],
    headers: dict[str, str] | None,
) -> tuple[str | None, str, dict[str, str]]:
    flags = [flag.encode() for flag in _flags(options)]
    names = [name.encode() for name in headers or {}]
    texts = [text.encode() for text in (headers or {}).values()]
    with session.gpu.own_time():
        created = nvrtc.nvrtcCreateProgram(source.encode(), b"cupy", len(names), texts, names)
        program = _checked(created)
        try:
            for expression in expressions:
                nvrtc.nvrtcAddNameExpression(program, expression.encode())
            (status,) = nvrtc.nvrtcCompileProgram(program, len(flags), flags)
            log = _text(program, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog)
            if status.name.endswith(("COMPILATION", "INVALID_OPTION")):
                return None, log, {}
            _checked((status, None))
            symbols = {
                expression: _checked(nvrtc.nvrtcGetLoweredName(program, expression.encode()))
                for expression in expressions
            }
            ptx = _text(program, nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX)
            return ptx, log, {key: symbol.decode() for key, symbol in symbols.items()}
        finally:
            nvrtc.nvrtcDestroyProgram(program)


def warn(log: str) -> None:
    for finding in compiler_warnings.as_advice(log, session.gpu.locator):
        session.gpu.report(finding)


def hint_for(error: str) -> str:
    return next((hint for sign, hint in _HINTS.items() if re.search(sign, error)), "")


def first_error(log: str) -> tuple[str, int, str]:
    """Its file, its line and its text."""
    first = _ERROR.search(log)
    return (first[1] or "", int(first[2] or 0), first[3]) if first else ("", 0, log.strip())


def _flags(options: tuple[str, ...]) -> list[str]:
    kept = [option for option in options if not _IGNORED.match(option)]
    flush = [] if any("ftz" in option for option in kept) else ["-ftz=true"]
    architecture = "-arch=compute_{}{}".format(*card.COMPUTE_CAPABILITY)
    ours = [architecture, "-lineinfo", "--device-as-default-execution-space"]
    ours += ["-Xcudafe=--signed_chars"] if platform.machine() == "aarch64" else []  # as on x86-64
    return [*kept, *flush, *ours, *_include_flags()]


@cache
def _include_flags() -> list[str]:
    folders = (pathfinder.find_nvidia_header_directory(name) for name in ("cccl", "cudart"))
    return [f"-I{folder}" for folder in folders if folder]


@cache
def _read(name: str) -> str:
    return Path(__file__).with_name(name).read_text()


def _checked(outcome: tuple[Any, Any]) -> Any:
    if outcome[0] != nvrtc.nvrtcResult.NVRTC_SUCCESS:
        raise RuntimeError(f"NVRTC failed with {outcome[0].name}")
    return outcome[1]


def _text(program: Any, measure: Any, fetch: Any) -> str:
    buffer = bytearray(_checked(measure(program)))
    fetch(program, buffer)
    return buffer.rstrip(b"\0").decode(errors="replace")


def _explained(log: str, has_cupys_headers: bool) -> Exception:
    file, line, text = first_error(log)
    if lacking := _LACKING_FILE.search(text) or (has_cupys_headers and _LACKING_NAME.search(text)):
        return Unsupported(f"a CuPy kernel that uses {next(filter(None, lacking.groups()))}")
    finding = Finding(
        code=Code.COMPILE_ERROR,
        message=f"CuPy cannot compile this. {text[:1].upper()}{text[1:500].rstrip('.')}.",
        hint=hint_for(text),
    )
    where = session.gpu.locator.resolve(file, line)
    return Refusal(CompileException(log), finding.at(where))

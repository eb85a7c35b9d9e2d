"""An exception from a submission as a finding, with the student's frames only."""

import errno
import os
import re
import sys
import traceback

from msgspec.structs import replace

from grader.model.codes import Code
from grader.model.finding import Finding, Location
from grader.model.text import plain
from grader.vgpu.errors import TOOLKIT_FILE, Unsupported
from grader.worker.errors import distant_causes
from grader.worker.errors.missing_library import machine_limit
from grader.worker.lines.locator import StudentFiles
from grader.worker.loading.plot_stubs import PlotStandIn

_NUMBA_PLACE = re.compile(r'File "(.+?)", line (\d+)')
_NO_DRIVER = re.compile(
    r"libcuda\.so|driver library cannot be found|CUDA_ERROR_(NO_DEVICE|NOT_INIT)"
)
_NO_TOOLKIT_FILE = re.compile(
    r'libcu\w+\.a not found|failed to open libnv\S+|Failure finding "lib[^"]+"|Failed to dlopen .+'
    rf'|cannot open source file "(?:{TOOLKIT_FILE})[^"]*"'
)
_NUMBA_NOISE = re.compile(r"Failed in \w+ mode pipeline|During: |Pass \w+$")
_LAUNCH_SYNTAX_FRAMES = {"normalize_kernel_dimensions", "check_dim"}
_COMPILER_HINTS = {
    r"(shared|local)\.array": "The shape of a shared or local array must be made of constants: "
    "numbers, or globals with no arithmetic on them. Its dtype must be a type such as float32.",
    r"(?i)numpy|scipy|np_empty|returning of array": "A kernel works on numbers and on cells of "
    "arrays. It cannot make arrays or call most of NumPy.",
    r"to none|void return": "A kernel cannot return a value. Write it into an array.",
}
_LIMIT_ERRORS = {
    errno.ENOSPC: "disk space",
    errno.EFBIG: "disk space",
    errno.EAGAIN: "processes and threads",
}


def explain(error: BaseException, files: StudentFiles) -> Finding:
    if cause := distant_causes.behind(error, files):
        return cause
    where = files.blame(error)
    if isinstance(known := getattr(error, "finding", None), Finding):
        if known.message.endswith("std::bad_alloc"):
            known = replace(known, code=Code.OUT_OF_MEMORY, hint="Does a container keep growing?")
        return known if known.line else known.at(where)
    text = plain(files.relative(_text_of(error)), 600)
    if _NO_DRIVER.search(text):
        return Unsupported("a call that goes straight to NVIDIA's driver").finding.at(where)
    if PlotStandIn.__name__ in text:
        return Unsupported("this use of a plot").finding.at(where)
    if isinstance(error, SyntaxError):
        where = files.resolve(error.filename or "", error.lineno or 1) or where
        return Finding(code=Code.COMPILE_ERROR, message=f"{type(error).__name__}: {error.msg}").at(
            where
        )
    if lacking := _NO_TOOLKIT_FILE.search(_text_of(error)[:20_000]):
        return _incomplete("CUDA", plain(lacking[0], 300)).at(where)
    if _is_compiler_error(error):
        return _compile_error(error, files, where)
    summary = f"{type(error).__name__}: {text}" if text else type(error).__name__
    if library := _incomplete_library(error, files):
        return _incomplete(library, summary).at(where)
    code, hint = _code(error, text), _hint(error, text)
    return Finding(code=code, message=summary, hint=hint, raised=type(error).__name__).at(where)


def _text_of(error: BaseException) -> str:
    try:
        return str(error)
    except Exception:  # the student's own __str__
        return ""


def _incomplete(library: str, said: str) -> Finding:
    return machine_limit(f"{library} lacks a part on this machine, or is damaged. {said}")


def _incomplete_library(error: BaseException, files: StudentFiles) -> str | None:
    """An installed package that failed while it was imported, or in an import of its own."""
    inside: list[tuple[str, str]] = []  # since the student's last line
    for frame, line in traceback.walk_tb(error.__traceback__):
        package, code = str(frame.f_globals.get("__name__")).partition(".")[0], frame.f_code
        if files.resolve(code.co_filename, line) or package == "grader":
            inside = []
        elif os.path.isfile(code.co_filename) and package not in sys.stdlib_module_names:
            inside.append((package, code.co_name))
    is_import = isinstance(error, ImportError) or any(name == "<module>" for _, name in inside)
    is_ordinary = isinstance(error, Exception) and not isinstance(error, MemoryError)
    return plain(inside[0][0], 80) if inside and is_import and is_ordinary else None


def _is_compiler_error(error: BaseException) -> bool:
    names = {kind.__name__ for kind in type(error).__mro__ if kind.__module__.startswith("numba")}
    if names & {"NumbaError", "UnsupportedBytecodeError", "NvvmError", "LinkerError"}:
        return True
    return "compile_cuda" in _functions(error) and not isinstance(error, MemoryError)


def _functions(error: BaseException) -> set[str]:
    return {frame.f_code.co_name for frame, _ in traceback.walk_tb(error.__traceback__)}


def _line_being_compiled(error: BaseException, files: StudentFiles) -> Location | None:
    """Not every error names its line, but the compiler's frames hold what it was working on."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    holders = [frame.f_locals.get(name) for frame in frames for name in ("self", "constraint")]
    for holder in (error, *reversed(holders)):
        place = getattr(holder, "__dict__", {}).get("loc")
        if where := files.resolve(getattr(place, "filename", ""), getattr(place, "line", 0)):
            return where
    return None


def _code(error: BaseException, text: str) -> str:
    if isinstance(error, MemoryError) or "CUDA_ERROR_OUT_OF_MEMORY" in text:
        return Code.OUT_OF_MEMORY
    if isinstance(error, OSError) and error.errno == errno.ENOMEM:
        return Code.OUT_OF_MEMORY
    if (
        _functions(error) & _LAUNCH_SYNTAX_FRAMES
        or "launch configuration was not specified" in text
    ):
        return Code.INVALID_LAUNCH
    return Code.EXCEPTION


def _hint(error: BaseException, text: str) -> str:
    if isinstance(error, NotImplementedError):
        return "This part is still to be written."
    if isinstance(error, SystemExit):
        return "The function must return its answer, not end the program."
    if isinstance(error, EOFError):
        return "Nobody can type while a submission is graded. Use the function's arguments."
    if isinstance(error, OSError) and error.errno in _LIMIT_ERRORS:
        return f"The submission reached its limit on {_LIMIT_ERRORS[error.errno]}."
    if "must be a sequence of integers" in text:
        return "Sizes are whole numbers, and `/` gives a float."
    if "cuEventElapsedTime" in text and "INVALID_HANDLE" in text:
        return "Both events must have been recorded, and made with timing switched on."
    return ""


def _compile_error(error: BaseException, files: StudentFiles, launch: Location | None) -> Finding:
    """Numba's messages run to pages. The first paragraph holds the cause."""
    text = plain(_text_of(error), 20_000)
    kept = []
    for line in text.splitlines():
        if _NUMBA_PLACE.match(line) or line.startswith(("There are", "Known signatures")):
            break
        if line.strip() and not _NUMBA_NOISE.match(line):
            kept.append(line.strip())
    # Numba prints these paths relative to the working directory.
    places = (
        files.resolve(os.path.abspath(path), int(line)) for path, line in _NUMBA_PLACE.findall(text)
    )
    return Finding(
        code=Code.COMPILE_ERROR,
        message="Numba cannot compile this. " + plain(files.relative("\n".join(kept[:6])), 600),
        hint=next((hint for sign, hint in _COMPILER_HINTS.items() if re.search(sign, text)), ""),
    ).at(_line_being_compiled(error, files) or next(filter(None, places), launch))

"""A compiler's messages as one finding."""

import re

from grader.model.codes import Code
from grader.model.finding import Finding, Location
from grader.model.text import plain
from grader.worker.lines.locator import StudentFiles

# GCC and Clang write file:line:column, and NVIDIA's front end file(line).
_ERROR = re.compile(
    r"^(?:(?P<file>.+?)(?:\((?P<edg>\d+)\)|:(?P<line>\d+)(?::\d+)?): |\S+ )"
    r"(?:fatal |catastrophic )?(?:[Ee]rror|fatal)(?: #[\w-]+)? *: (?P<text>.*)",
    re.MULTILINE,
)
_CRASH = re.compile(r"^(.+?):(\d+):\d+: (internal compiler error.*)", re.MULTILINE)
_CLASH = re.compile(r"multiple definition of [^;\n]+")
# GCC sums up with "ld returned 1 exit status", after the linker has said why.
_LINKER = re.compile(
    r"^\S*\bld(?:\.\w+)?: (?!warning|error: lto-wrapper|.*: in function)(.+)", re.MULTILINE
)
_DEVICE_LINKER = re.compile(r"^unresolved symbol \S+", re.MULTILINE)
_LINKERS_LACK = re.compile(r"cannot (find|open)|\blib[\w+-]+\.(a|so)\b")
_MENTION = re.compile(r"line (\d+) of (/.+)|(/[^:\n]+):(\d+)[:,]")
_NO_HEADER = re.compile(r"(\S+): No such file or directory|'(\S+)' file not found")
_TOOLKIT_HEADER = re.compile(r"(cu|nv|npp|helper_)\w*\b")
_EXHAUSTED = re.compile(
    r"(?i)out of memory|memory exhausted|cannot allocate|bad_alloc|no space left|size limit"
    r"|killed signal|died due to signal|temporarily unavailable|internal compiler error"
)
# Code that is right under other options than ours.
_OTHER_OPTIONS = re.compile(
    r"separate compilation|Unresolved extern|requires \.target|on \.target"
    r"|target specific option mismatch"
)
# Code for x86-64 on Arm, or the other way round.
OTHER_PROCESSOR = re.compile(
    r"\b(\w*intrin|cpuid|arm_\w+)\.h: No such|(?<!mean .)__(builtin_(ia32|cpu|aarch64)_|rdtsc)"
    r"|attribute 'target|attribute\(target|arch extension|no such instruction|unknown mnemonic"
    r"|impossible constraint|unknown register name|#error.*\b(?i:avx|sse|x86|neon)"
)
_HINTS = {
    r"calling a __host__ function|undefined in device code": "A kernel can use only functions "
    "and variables that are marked __device__.",
    r"__global__ function call must be configured": "A launch is kernel<<<blocks, threads>>>(...).",
    r"pointer-to-object type": "A pointer takes one index. Cell (i, j) of a matrix that lies in "
    "one piece is a[i * columns + j].",
    r"must have a constant value": "The size of an array in a kernel must be a constant.",
}


def first_error(messages: str, files: StudentFiles) -> tuple[str, str, Location | None]:
    """Its text, the file that it is in, and the student's line that led there."""
    if clash := _CLASH.search(messages):
        return clash[0], "", None
    if unresolved := _DEVICE_LINKER.search(messages):
        return f"{unresolved[0]} on the device", "", None
    if linker := _LINKER.search(messages):
        return linker[1], "", None
    if not (error := _ERROR.search(messages)):
        if crash := _CRASH.search(messages):
            return crash[3], "", _resolved(crash[1], crash[2], files)
        return messages.strip()[-600:], "", None
    where = _resolved(error["file"] or "", error["edg"] or error["line"] or "0", files)
    following = _ERROR.search(messages, error.end())
    # Inside a library's template, the trail to the student's line stands before or after.
    trail = _MENTION.findall(messages, 0, following.start() if following else len(messages))
    mentioned = (_resolved(path or other, line or at, files) for line, path, other, at in trail)
    return error["text"], error["file"] or "", where or next(filter(None, mentioned), None)


def explained(messages: str, title: str, files: StudentFiles) -> Finding:
    text, _, where = first_error(messages, files)
    text = plain(files.relative(text), 600)
    if not where and (exhausted := _EXHAUSTED.search(messages)):
        return _unsupported(f"The {title} compiler gave up: {exhausted[0]}.")
    if not (_ERROR.search(messages) or _CLASH.search(messages)):  # it was killed, say
        return _unsupported(f"The {title} compiler ended without naming an error: {text}").at(where)
    if _LINKER.search(messages) and _LINKERS_LACK.search(text):
        return _unsupported(f"A library cannot be linked here: {text}")
    if _OTHER_OPTIONS.search(text):
        return _unsupported(f"This needs other compiler options: {text}").at(where)
    if OTHER_PROCESSOR.search(text):
        return _unsupported(f"This is written for another kind of processor: {text}").at(where)
    if header := _NO_HEADER.search(text):
        name = header[1] or header[2]
        if f"<{name}>" in messages or _TOOLKIT_HEADER.match(name):
            return _unsupported(f"The header {name} is not installed here.").at(where)
    return Finding(
        code=Code.COMPILE_ERROR,
        message=f"This does not compile as {title}: {text}",
        hint=next((hint for sign, hint in _HINTS.items() if re.search(sign, text)), ""),
    ).at(where)


def _unsupported(message: str) -> Finding:
    hint = "That may be a limit of this machine, so the points are left unmeasured."
    return Finding(code=Code.UNSUPPORTED, message=message, hint=hint)


def _resolved(path: str, line: str, files: StudentFiles) -> Location | None:
    return files.resolve(path, int(line)) if path else None

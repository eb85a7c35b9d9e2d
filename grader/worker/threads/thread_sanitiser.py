"""Looks for a race between CPU threads, by calling native code under ThreadSanitizer."""

import ctypes
import os
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from grader.model.codes import Code
from grader.model.finding import Finding, mention
from grader.model.messages import FindRaces, Reply
from grader.worker.clocks import deadline
from grader.worker.compilers import commands
from grader.worker.lines.locator import StudentFiles
from grader.worker.native.arguments import Frame
from grader.worker.native.build import Builder
from grader.worker.native.invocation import Target
from grader.worker.native.lines import Lines
from grader.worker.threads import sources

_SOURCE = Path(__file__).with_suffix(".c")
_WRAPPED = sorted(
    set(re.findall(r"(?:^[A-Z]+\(|__wrap_|, )((?:GOMP|omp)_\w+)", _SOURCE.read_text(), re.M))
    | {
        f"GOMP_loop_{index}{kind}_{step}"
        for kind in re.findall(r"^SCHEDULE\((\w+)", _SOURCE.read_text(), re.M)
        for index in ("", "ull_")
        for step in ("start", "next")
    }
)
# These put nothing in order.
_HARMLESS = re.compile(
    r"GOMP_(single_start|taskyield|taskgroup_start|\w+_end_nowait"
    r"|loop_(?!\w*doacross)\w+_(start|next))$"
)
_FENCE = "__tsan_atomic_thread_fence"  # which the sanitizer does not follow
_SETTINGS = (
    "halt_on_error=1 symbolize=0 history_size=7 detect_deadlocks=0 report_thread_leaks=0 "
    "report_mutex_bugs=0 report_destroy_locked=0 report_signal_unsafe=0 log_path=report"
)
_ACCESS = re.compile(
    r"^ +(?:previous )?(?:atomic )?(read|write) of size.*\n((?: +#.*\n)*)", re.M | re.I
)
_FRAME = re.compile(r"submission\.so\+0x(\w+)")
_NO_RANDOM_ADDRESSES = 0x40000
_HINT = (
    "Should each thread have a variable of its own? A sum needs a reduction, and any other shared "
    "change needs an atomic, a lock or a barrier."
)


class _Unwatched(Exception):
    """The argument says why."""


def find_races(
    request: FindRaces, arguments: tuple[Any, ...], files: StudentFiles, reply: Reply
) -> str | None:
    """Leaves a race in the reply. Returns why it could not look, if so."""
    files.origins = request.origins
    with tempfile.TemporaryDirectory(prefix="grade-races-") as name:
        try:
            reply.findings = _races(request, arguments, files, Path(name))
        except _Unwatched as reason:
            return str(reason)
        except (commands.Refusal, commands.BuildError, OSError):
            return "it does not build with ThreadSanitizer here"
        except subprocess.TimeoutExpired:
            return "it took too long under ThreadSanitizer"
    return None


def _races(
    request: FindRaces, arguments: tuple[Any, ...], files: StudentFiles, folder: Path
) -> list[Finding]:
    toolchain, interface = request.native.toolchain, request.native.interface
    assert interface
    toolchain = replace(toolchain, on_virtual=toolchain.for_races)
    builder = Builder(
        msgspec.structs.replace(request.native, toolchain=toolchain),
        request.file,
        files,
        folder,
        request.seconds,
    )
    slots = []
    for number, cells in enumerate(Frame(interface, arguments, None).cells):
        slots.append(f"slot-{number}")
        (folder / slots[-1]).write_bytes(cells.tobytes())
    library, _ = builder.link(Target(wrapped=_WRAPPED), {f"__wrap_{name}" for name in _WRAPPED})
    _require_followed(library)
    status = _run([str(_driver(folder)), str(library), *slots], folder, request.seconds)
    report = "".join(path.read_text(errors="replace") for path in folder.glob("report.*"))
    if "ThreadSanitizer: data race" in report:
        return [_race(report, Lines(library, files))]
    if status:
        raise _Unwatched(f"ThreadSanitizer could not run it here, and ended with status {status}")
    return []


def _require_followed(library: Path) -> None:
    """Any other way of waiting would give a false alarm."""
    said = commands.said_by("nm", "--dynamic", "--undefined-only", str(library))
    for name in re.findall(r" U (\w+)", said):
        if name == _FENCE:
            raise _Unwatched("ThreadSanitizer cannot follow a fence or a flush")
        if name.startswith(("GOMP_", "__kmpc_")) and not _HARMLESS.match(name):
            raise _Unwatched(f"ThreadSanitizer cannot follow OpenMP's {name}")


def _driver(folder: Path) -> Path:
    """It is linked with the sanitizer, but not compiled with it."""
    text, compiler = sources.place(_SOURCE, folder), commands.find("gcc")
    command = [compiler, "-O1", "-pie", "-fPIE", "-rdynamic", _SOURCE.name, "-osanitiser"]
    command += ["-Wl,--no-as-needed", "-ltsan", "-lgomp", "-lstdc++", "-ldl", "-pthread"]
    program = commands.built(command, folder, text, "sanitiser")
    program.chmod(0o755)
    return program


def _run(command: list[str], folder: Path, seconds: float) -> int:
    # For our children. Where this is refused, the sanitizer may find no room, and say so.
    ctypes.CDLL(None).personality(_NO_RANDOM_ADDRESSES)
    nothing, variables = subprocess.DEVNULL, os.environ | {"TSAN_OPTIONS": _SETTINGS}
    with subprocess.Popen(
        command, cwd=folder, env=variables, stdout=nothing, stderr=nothing
    ) as child:
        try:
            return deadline.wait(child, seconds)
        finally:
            child.kill()


def _race(report: str, lines: Lines) -> Finding:
    accesses = [
        (kind.lower(), lines.innermost(int(offset, 16) for offset in _FRAME.findall(stack)))
        for kind, stack in _ACCESS.findall(report)[:2]
    ]
    if len(accesses) < 2 or not any(where for _, where in accesses):
        raise _Unwatched("ThreadSanitizer saw a race outside the submission's own code")
    # Which came first is only the schedule.
    accesses.sort(key=lambda pair: (not pair[1], pair[0] != "write", pair[1] or ()))
    (kind, where), (other_kind, other) = accesses
    message = (
        f"One CPU thread {kind}s a value here that another {other_kind}s at "
        f"{mention(other, where)}, and nothing makes either wait for the other."
    )
    return Finding(code=Code.RACE, message=message, hint=_HINT, related=other).at(where)

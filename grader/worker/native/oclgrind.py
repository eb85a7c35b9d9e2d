"""OpenCL host programs run on Oclgrind, an interpreter. Its log becomes findings."""

import ctypes
import itertools
import math
import os
import platform
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from grader.model.codes import Code
from grader.model.finding import Finding, Location, mention
from grader.model.script import KERNEL_SUFFIXES
from grader.model.text import count, plain
from grader.model.toolchain import Toolchain
from grader.vgpu import card
from grader.vgpu.frontends.opencl import hooks
from grader.worker.compilers import commands
from grader.worker.compilers.commands import Refusal
from grader.worker.lines.locator import StudentFiles
from grader.worker.native.cpu_fallback import CpuFallback, doubt, lack
from grader.worker.native.harness import Harness, Words

_MAX_BUFFER_BYTES = 16 << 20  # the race detector takes about 50 times as much
_SUFFIXES = {*KERNEL_SUFFIXES, ".txt"}
_MAX_FILES = 500  # a whole program may lie in a home folder
_SECONDS_AN_ITEM = 20e-6  # granted for interpreting
_MAX_GRANTED_SECONDS = 30
# OpenCL's own numbers.
_BUILD_FAILURE, _INVALID_BUILD_OPTIONS = -11, -43
_SOURCE, _KERNEL_NAMES = 0x1164, 0x1168
_WAIT_LIST_AT = {"clEnqueueNDRangeKernel": 6, "clEnqueueTask": 2}  # among the arguments
_SETTINGS = {
    "DATA_RACES": 1,
    "NUM_THREADS": 1,  # so that a race ends the same way each time
    "MAX_ERRORS": 200,
    "GLOBAL_MEM_SIZE": 1 << 30,
    "LOCAL_MEM_SIZE": card.MAX_SHARED_BYTES,
}
_REPORT = re.compile(r"^(\S.*)\n((?:\t.*\n)*)", re.MULTILINE)
_PLACE = re.compile(r"At line (\d+) .*of input\.cl:\n\t(.*)")
_KERNEL = re.compile(r"\tKernel: +(\w+)")
_STRAY = re.compile(r"Invalid (read|write) of size (\d+) at (\w+) memory")
_RACE = re.compile(r"(Read|Write)-write data race at (\w+) memory")
# Oclgrind knows of no order but that of barriers.
_OWN_ORDER = re.compile(r"mem_fence\s*\(|\bvolatile\b|\batom(ic)?_(cmp)?xchg\b")
_Word = ctypes.c_uint64


class Oclgrind(CpuFallback):
    noted = ("clBuildProgram", "clCreateBuffer")

    def __init__(
        self,
        toolchain: Toolchain,
        files: StudentFiles,
        harness: Harness,
        grant: Callable[[float], None],
    ) -> None:
        """Before the first OpenCL call. `grant` adds seconds to the time limit."""
        super().__init__(toolchain)
        self._files, self._harness, self._grant = files, harness, grant
        self._sources: dict[str, str] = {}  # each with its name among the student's files
        self._owned: dict[str, bool] = {}  # by the kernel's name
        self._launched_at: Location | None = None
        folder = Path(tempfile.mkdtemp(prefix="grade-oclgrind-"))
        self._log = folder / "log"
        self._log.touch()
        self._log_position = 0
        # The loader of NVIDIA's toolkit takes only a folder here.
        (folder / "oclgrind.icd").write_text(f"{_driver()}\n")
        os.environ["OCL_ICD_VENDORS"] = f"{folder}/"
        os.environ["OCLGRIND_LOG"] = str(self._log)
        os.environ.update({f"OCLGRIND_{key}": str(value) for key, value in _SETTINGS.items()})

    def note(self, name: str, words: Words, where: Location | None) -> None:
        if name == "clBuildProgram" and words[0]:
            self._try_build(words, where)
        elif name == "clCreateBuffer" and _MAX_BUFFER_BYTES < words[2] < card.NOMINAL_BYTES // 4:
            raise lack(f"a buffer of over {_MAX_BUFFER_BYTES >> 20} MiB", where)

    def launching(self, name: str, words: Words, where: Location | None) -> None:
        super().launching(name, words, where)
        self._launched_at, rank = where, ctypes.c_uint32(words[2]).value
        if name == "clEnqueueNDRangeKernel" and words[4] and rank <= 3:
            items = math.prod((_Word * rank).from_address(words[4]))
            self._grant(min(items * _SECONDS_AN_ITEM, _MAX_GRANTED_SECONDS))

    def skipping(self, name: str, words: Words) -> None:
        if at := _WAIT_LIST_AT.get(name):  # the program may wait for the launch's event
            self._call("clEnqueueMarkerWithWaitList", words[0], *words[at : at + 3])

    def findings(self) -> list[Finding]:
        logged = self._log.read_bytes()
        new, self._log_position = logged[self._log_position :], len(logged)
        found: dict[object, Finding] = {}
        for title, details in _REPORT.findall(new.decode(errors="replace")):
            if finding := self._finding(title, details):
                found.setdefault((finding.code, finding.file, finding.line), finding)
        return [*super().findings(), *found.values()]

    def _call(self, name: str, *arguments: int, result: Any = ctypes.c_int) -> int:
        function = ctypes.CFUNCTYPE(result, *[_Word] * len(arguments))
        return int(function(self._harness.real(name))(*arguments))

    def _try_build(self, words: Words, where: Location | None) -> None:
        """A program would only say that it failed, and we can say at which line."""
        program, options = words[0], words[3]
        source = self._text_of(program, _SOURCE)
        if source and source not in self._sources:
            self._sources[source] = self._files.name_text(source)
        status = self._call("clBuildProgram", program, 0, 0, options, 0, 0)
        if source and status in (_BUILD_FAILURE, _INVALID_BUILD_OPTIONS):
            flags = ctypes.string_at(options).decode(errors="replace") if options else ""
            raise self._build_failure(source, flags, where)
        for name in self._text_of(program, _KERNEL_NAMES).split(";") if not status else ():
            self._try_kernel(program, name, where)

    def _try_kernel(self, program: int, name: str, where: Location | None) -> None:
        """Only now does Oclgrind notice a built-in function that it lacks."""
        text = ctypes.create_string_buffer(name.encode())
        if kernel := self._call("clCreateKernel", program, ctypes.addressof(text), 0, result=_Word):
            self._call("clReleaseKernel", kernel)
        elif name:
            raise lack(f"a function that the kernel {name} calls", where)

    def _text_of(self, program: int, key: int) -> str:
        size = _Word()
        self._call("clGetProgramInfo", program, key, 0, 0, ctypes.addressof(size))
        text = ctypes.create_string_buffer(size.value + 1)
        self._call("clGetProgramInfo", program, key, size.value, ctypes.addressof(text), 0)
        return text.value.decode(errors="replace")

    def _build_failure(self, source: str, options: str, where: Location | None) -> Refusal:
        """It is the student's only if NVIDIA's compiler would refuse it too."""
        hooks.open_device(hooks.oclgrind_library())
        from grader.vgpu.frontends.opencl import clang

        try:
            clang.compile_program(source, options)
        except clang.BuildFailure as failure:
            file, line, text = failure.errors[0]
            path = self._sources[source] if file == clang.MAIN_FILE else self._own_path(file)
            message = f"This does not compile as OpenCL C: {plain(text, 600)}"
            finding = Finding(code=Code.COMPILE_ERROR, message=message)
            return Refusal(finding.at(self._files.resolve(path, line) or where))
        return lack("this dialect of OpenCL C, or these build options", where)

    def _own_path(self, file: str) -> str:
        """Of a file that a kernel includes from the working folder."""
        return str(self._files.folder / file)

    def _finding(self, title: str, details: str) -> Finding | None:
        if title.startswith("OCLGRIND FATAL ERROR"):
            raise lack("this kernel, on which Oclgrind gives up", self._launched_at)
        if not (kernel := _KERNEL.search(details)):
            return None
        if not self._is_own(kernel[1]):
            # Boost.Compute's reduce overruns a buffer, which the padding on a GPU forgives.
            message = "A library's kernel goes outside an array, which may be its own doing."
            return doubt(message, self._launched_at) if _STRAY.match(title) else None
        places = list(self._places(details))
        first, source = places[0] if places else (None, "")
        if stray := _STRAY.match(title):
            kind, size, space = stray.groups()
            message = f"A work-item {kind}s {count(int(size), 'byte')} outside its {space} array."
            hint = "Is the range rounded up? A buffer's size is in bytes, and an index in elements."
            finding = Finding(code=Code.OUT_OF_BOUNDS, message=message, hint=hint)
            return finding.at(first or self._launched_at)
        if title.startswith("Work-group divergence detected (barrier)"):
            message = "Only some work-items of a group reach this barrier."
            hint = "Every work-item of the group must reach it, even one that has nothing to do."
            return Finding(code=Code.DIVERGENT_BARRIER, message=message, hint=hint).at(
                first or self._launched_at
            )
        if (race := _RACE.match(title)) and len(places) == 2 and not _OWN_ORDER.search(source):
            other = places[1][0]
            message = (
                f"Work-items use one cell of {race[2]} memory here and at {mention(other, first)}. "
                "At least one writes it, and no barrier stands between them."
            )
            return Finding(code=Code.RACE, message=message, related=other).at(
                first or self._launched_at
            )
        return None

    def _is_own(self, kernel: str) -> bool:
        if kernel not in self._owned:
            head = re.compile(rf"kernel\b[^;{{]*\bvoid\s+{kernel}\s*\(".encode())
            paths = itertools.islice(self._files.folder.rglob("*"), _MAX_FILES)
            texts = (p.read_bytes() for p in paths if p.suffix.lower() in _SUFFIXES and p.is_file())
            self._owned[kernel] = any(map(head.search, texts))
        return self._owned[kernel]

    def _places(self, details: str) -> Iterator[tuple[Location | None, str]]:
        """With the program that each is in. The log tells programs apart only by their text."""
        for number, text in _PLACE.findall(details):
            for source, name in reversed(self._sources.items()):
                lines = source.split("\n")[int(number) - 1 : int(number)]
                if lines and lines[0].strip() == text.strip():
                    yield self._files.resolve(name, int(number)), source
                    break


def _driver() -> str:
    """Its wheel puts it among PyOpenCL's libraries."""
    for folder in sys.path:
        for path in Path(folder, "pyopencl", ".libs").glob("liboclgrind-rt-icd*.so"):
            return str(path)
    if platform.machine() != "x86_64":
        raise lack("OpenCL programs, since Oclgrind exists for x86-64 only")
    remedy = "Install grade again: its wheel comes with it."
    raise commands.missing("OpenCL programs need Oclgrind, which is missing.", remedy)

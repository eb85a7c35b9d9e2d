"""NVRTC. The real library does the work, but always makes PTX that has the student's lines."""

import ctypes
import os
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from cuda import pathfinder

from grader.model.codes import Code
from grader.model.finding import Finding
from grader.model.text import plain
from grader.vgpu.driver.gpu import VirtualGpu
from grader.vgpu.errors import TOOLKIT_FILE, Unsupported
from grader.vgpu.frontends.cudart.calls import Refused, read

_CHOSEN_HERE = re.compile(
    rb"--?(arch|gpu-architecture|G$|device-debug|lineinfo|generate-line|dlto)"
)
_ERROR = re.compile(r"^(.+?)\((\d+)\): (?:catastrophic )?error[^:]*: (.*)", re.MULTILINE)
_INVALID_INPUT, _DOES_NOT_COMPILE = 3, 6
_MOST_WORDS = 6  # that any of its functions takes


class Nvrtc:
    def __init__(self, gpu: VirtualGpu, folder: Path) -> None:
        """`folder` holds the program's own files."""
        self._gpu = gpu
        self._folder = folder

    def answer(self, name: str, words: Sequence[int]) -> int:
        given = [words[n] for n in range(_MOST_WORDS)]
        if re.search("LTOIR|NVVM|OptiX", name):
            raise Unsupported(f"a call of {name}")
        if name == "nvrtcCreateProgram" and given[1]:
            text = ctypes.string_at(given[1]).decode(errors="replace")
            label = self._gpu.locator.name_text(text)
            return _call(name, given[0], f'#line 1 "{label}"\n{text}'.encode(), *given[2:])
        if name != "nvrtcCompileProgram":
            return _call(name.replace("CUBIN", "PTX"), *given)
        try:
            options = read(f"{ctypes.c_int(given[1]).value}Q", given[2])
        except Refused:
            return _INVALID_INPUT
        return self._compile(given[0], [*map(ctypes.string_at, options)])

    def _compile(self, program: int, options: list[bytes]) -> int:
        pairs = zip([b"", *options], options, strict=False)
        kept = [
            option
            for before, option in pairs
            if not _CHOSEN_HERE.match(option) and before not in (b"-arch", b"--gpu-architecture")
        ]
        toolkit = map(pathfinder.find_nvidia_header_directory, ("cccl", "cudart"))
        folders = [b"-I" + os.fsencode(folder) for folder in (self._folder, *toolkit) if folder]
        flags = [*kept, b"-arch=compute_80", b"-lineinfo", *folders]
        with self._gpu.own_time():
            listed = (ctypes.c_char_p * len(flags))(*flags)
            status = _call("nvrtcCompileProgram", program, len(flags), listed)
        if status == _DOES_NOT_COMPILE:
            _call("nvrtcGetProgramLogSize", program, ctypes.byref(size := ctypes.c_size_t()))
            _call("nvrtcGetProgramLog", program, log := ctypes.create_string_buffer(size.value))
            self._report(log.value.decode(errors="replace"))
        return status

    def _report(self, log: str) -> None:
        first, locator = _ERROR.search(log), self._gpu.locator
        text = plain(first[3] if first else log, 500)
        if lacking := re.search(rf'source file "((?:{TOOLKIT_FILE})[^"]*)"', text):
            raise Unsupported(f"a kernel that needs {lacking[1]}")
        where = locator.resolve(first[1], int(first[2])) if first else None
        finding = Finding(code=Code.CUDA_ERROR, message=f"NVRTC cannot compile this: {text}")
        self._gpu.report(finding.at(where or locator.here()))


def _call(name: str, *arguments: object) -> int:
    if not (function := getattr(_library(), name, None)):
        raise Unsupported(f"a call of {name}")
    function.restype = ctypes.c_uint64 if name == "nvrtcGetErrorString" else ctypes.c_int
    return int(function(*(ctypes.c_uint64(a) if isinstance(a, int) else a for a in arguments)))


@cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL(pathfinder.load_nvidia_dynamic_lib("nvrtc").abs_path)

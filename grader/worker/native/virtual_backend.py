"""Native code on the virtual GPU."""

import ctypes
import re
from collections.abc import MutableSequence, Sequence
from functools import cached_property
from pathlib import Path
from typing import cast

from grader.model.finding import Finding
from grader.model.toolchain import Toolchain
from grader.model.trace import Launch
from grader.vgpu.errors import Unsupported
from grader.vgpu.frontends.cuda_driver.dispatch import NAMES, DriverApi
from grader.vgpu.frontends.cuda_driver.nvrtc import Nvrtc
from grader.vgpu.frontends.cudart import copies, device, managed, textures
from grader.vgpu.frontends.cudart.calls import kept
from grader.vgpu.frontends.cudart.runtime import Runtime
from grader.vgpu.frontends.directives import dispatch as directives
from grader.vgpu.frontends.libraries import dispatch
from grader.vgpu.frontends.mpi.dispatch import Mpi
from grader.vgpu.frontends.opencl.c_api import names as opencl
from grader.worker.devices.virtual_gpu import VirtualDevice
from grader.worker.lines.locator import StudentFiles
from grader.worker.native import accesses, linking
from grader.worker.native.backends import Backend
from grader.worker.native.harness import ALLOCATORS, COPIERS, Harness, Words
from grader.worker.native.invocation import Target
from grader.worker.native.opencl import VirtualOpencl
from grader.worker.native.sources import CLAUSES, ROUTINES, ROWS, UNSET_VARIABLES, Sources

_DRIVER_FUNCTIONS = re.compile(rb"cu[A-Z]\w*")
_CLOCKS = (
    *("clock", "clock_gettime", "gettimeofday", "timespec_get", "omp_get_wtime"),
    *("_ZNSt6chrono3_V212steady_clock3nowEv", "_ZNSt6chrono3_V212system_clock3nowEv"),
)


class VirtualBackend(Backend):
    is_fenced = True
    runtime: Runtime

    def __init__(self, virtual: VirtualDevice, files: StudentFiles) -> None:
        self._virtual = virtual
        self._files = files
        self._mpi: Mpi | None = None
        self._answer = virtual.guarded(self._answer_unguarded)

    def target(self, toolchain: Toolchain) -> Target:
        prelude = (
            device.prelude() + textures.PRELUDE + copies.PRELUDE + managed.PRELUDE
            if toolchain.runtime == "cuda"
            else ""
        )
        taken = [name for name in linking.real_runtime() if "GetDeviceProperties" not in name]
        taken = [name for name in taken if name not in (*textures.IN_PRELUDE, *copies.IN_PRELUDE)]
        self._toolchain = toolchain
        # A model's own library may free what the submission has allocated.
        fenced = () if toolchain.is_opaque or toolchain.runtime == "sycl" else ALLOCATORS
        heard = toolchain.launches if toolchain.is_opaque else ()
        noted = dict.fromkeys((*_CLOCKS, *heard, "dlopen"))
        is_watched = toolchain.runtime == "cuda" or toolchain.uses_opencl
        wrapped = (*fenced, *taken, *COPIERS * is_watched)
        if toolchain.runtime == "libgomp":
            wrapped = (*wrapped, *directives.WRAPPED)
            mends = [CLAUSES, ROWS, ROUTINES]
            return Target(None, directives.PRELUDE, wrapped, tuple(noted), mends=mends)
        if toolchain.runtime == "opencl":
            wrapped = (*wrapped, *opencl.NAMES)
        # A macro may turn an OpenCL program's code into a kernel's text, marks and all.
        marks = UNSET_VARIABLES if toolchain.runtime == "cuda" else None
        return Target(None, prelude, wrapped, tuple(noted), is_watched, marks=marks)

    def attach(self, harness: Harness, source: Sources, home: Path) -> None:
        self._harness = harness
        self.runtime = Runtime(self._virtual.gpu, harness, source)
        self._libraries = dispatch.Libraries(self._virtual.gpu, self.runtime.pointers)
        self._driver = DriverApi(self._virtual.gpu, self.runtime)
        self._nvrtc = Nvrtc(self._virtual.gpu, self._files.folder)
        self._accesses = accesses.Accesses(self._virtual.gpu, harness, self._files)
        self._directives = None
        if self._toolchain.runtime == "libgomp":
            gpu = self._virtual.gpu
            self._directives = directives.Directives(gpu, self.runtime, harness, source)
        self._opencl = VirtualOpencl(self._virtual.gpu, harness, self._files)
        if self._toolchain.runtime == "sycl":
            self._opencl.serve_sycl(home)

    @property
    def lack(self) -> Finding | None:
        """What the program asked for in vain, and may have failed for."""
        return self.runtime.lack or self._opencl.lack or (self._mpi.lack if self._mpi else None)

    def start_mpi(self, *, is_program: bool) -> None:
        self._mpi = mpi = self._virtual.mpi()
        mpi.owns_start, mpi.rank.room = is_program, self._harness.room
        mpi.rank.polls_fail_until = self._harness.polls_fail_until

    def answer(self, name: str, words: Words) -> int:
        result: int = self._answer(name, words)
        return result

    def note(self, name: str, words: Words) -> None:
        where = self._files.here()
        if name in self._toolchain.launches:
            launch = Launch(name=name, grid=(1, 1, 1), block=(1, 1, 1), where=where)
            self._virtual.guarded(self._virtual.gpu.timeline.enqueue)(launch)
        elif name == "dlopen" and words[0] and b"libcuda" in ctypes.string_at(words[0]):
            if b"libcuda.so" not in ctypes.string_at(words[0]):
                raise Unsupported("a program that loads CUDA's runtime with dlopen")
            cast(MutableSequence[int], words)[0] = kept(str(self._driver_library))
        elif where and name in _CLOCKS:
            self._virtual.note_clock(where)

    def report(self, finding: Finding) -> None:
        self._virtual.gpu.report(finding)

    def calling(self, outputs: Sequence[range]) -> None:
        self._accesses.begin(outputs)
        self._opencl.calling()
        if self._directives:
            self._directives.calling(outputs)

    def returned(self) -> None:
        self.runtime.pointers.forget_freed()
        if self._directives:
            self._directives.returned()
        self._opencl.returned()

    @cached_property
    def _driver_library(self) -> Path:
        return self._harness.library_of(_DRIVER_FUNCTIONS)

    def _answer_unguarded(self, name: str, words: Words) -> int:
        if name == accesses.PAGE:
            return self._accesses.use_page(words)
        self.runtime.pointers.forget_freed()
        try:
            if name in accesses.ANSWERED:
                self._accesses.answer(name, words)
                return 0
            if self._directives and directives.NAMES.match(name):
                return self._directives.answer(name, words)
            if name in opencl.NAMES or name in opencl.FOR_SYCL:
                return self._opencl.answer(name, words)
            if name.startswith("MPI"):
                return self._virtual.mpi().answer(name, words)
            if NAMES.match(name):
                return self._driver.answer(name, words)
            if name.startswith("nvrtc"):
                return self._nvrtc.answer(name, words)
            if name.startswith(dispatch.PREFIXES):
                return self._libraries.answer(name, words)
            with self._files.pinned(self.runtime.kernels.take_launch_line()):
                return self.runtime.answer(name, words)
        finally:
            self._accesses.publish()

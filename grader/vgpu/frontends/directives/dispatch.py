"""Answers a call of GCC's offloading runtime by its name."""

import ctypes
import inspect
import re
from collections.abc import Sequence
from pathlib import Path

from grader.model.codes import Code
from grader.model.finding import Finding
from grader.vgpu.driver.gpu import VirtualGpu
from grader.vgpu.errors import DeviceError, Halt, Unsupported
from grader.vgpu.frontends.cudart.calls import Refused, invoke
from grader.vgpu.frontends.cudart.pointers import Host
from grader.vgpu.frontends.cudart.runtime import Runtime
from grader.vgpu.frontends.directives import openacc
from grader.vgpu.frontends.directives.mappings import Mappings
from grader.vgpu.frontends.directives.openmp import OpenMp
from grader.vgpu.frontends.directives.regions import Regions, Texts
from grader.vgpu.frontends.directives.tasks import Tasks

NAMES = re.compile(r"(grade_)?(GOACC|GOMP|acc|omp)_")
_WAITS = Path(__file__).with_name("host_waits.c").read_text()
PRELUDE = Path(__file__).with_name("host.c").read_text() + _WAITS
_NAMES_DEVICE = re.compile("GOMP_target_(?!end_data)")  # in the first word, as host.c has it

# The real runtime must not answer these either: it knows nothing of our device.
_UNSUPPORTED = """GOACC_declare acc_hostptr acc_attach_async acc_detach_async acc_detach_finalize
acc_detach_finalize_async acc_get_current_cuda_device acc_get_current_cuda_context
acc_get_cuda_stream acc_set_cuda_stream omp_target_memcpy_rect"""
WRAPPED = (
    *filter(NAMES.match, (*dir(openacc.OpenAcc), *dir(OpenMp), *dir(Regions))),
    *openacc.GENERATED,
    *re.findall(r"(?:\(|__wrap_)(GOMP_\w+)", _WAITS),
    *_UNSUPPORTED.split(),
    "GOMP_offload_unregister_ver",
)


class Directives:
    def __init__(self, gpu: VirtualGpu, runtime: Runtime, host: Host, texts: Texts) -> None:
        mappings = Mappings(gpu, runtime, host)
        self._regions = regions = Regions(gpu, mappings, texts)
        self._openacc = openacc.OpenAcc(gpu, runtime, mappings, regions)
        self._tasks = Tasks(gpu, mappings, regions)
        openmp = OpenMp(gpu, runtime, host, mappings, regions, self._tasks)
        parts = regions, self._openacc, self._openacc.rows, openmp, self._tasks
        self._methods = {
            name: getattr(part, name) for part in parts for name in filter(NAMES.match, dir(part))
        }
        self._has_failed = False

    def answer(self, symbol: str, words: Sequence[int]) -> int:
        """As on a card, a call that fails ends the program."""
        if not (method := self._methods.get(name := symbol.removeprefix("grade_"))):
            raise Unsupported(f"a call of {name}")
        had_failed, self._has_failed = self._has_failed, True
        try:
            if "register" not in name:
                self._regions.prepare()
            if name.startswith("GOACC_"):
                self._regions.use(self._openacc.device)
            elif _NAMES_DEVICE.match(name) and (device := ctypes.c_int(words[0]).value) >= 0:
                self._regions.use(device)
            takes_words = "words" in inspect.signature(method).parameters
            result = method(words) if takes_words else invoke(method, words)
        except Refused as refusal:
            message = f"{name} failed. {refusal}".replace("cudaMalloc", "the device's allocator")
            raise Halt(Finding(code=Code.DATA_CLAUSE, message=message)) from None
        except DeviceError as refusal:
            raise Halt(refusal.finding) from None
        self._has_failed = had_failed
        return int(result or 0)

    def calling(self, outputs: Sequence[range]) -> None:
        self._has_failed = False
        self._regions.calling(outputs)
        self._openacc.queues.calling()
        self._tasks.calling()

    def returned(self) -> None:
        if not self._has_failed:
            self._regions.returned()
            self._openacc.queues.returned()
            self._tasks.returned()

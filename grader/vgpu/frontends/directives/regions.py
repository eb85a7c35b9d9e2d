"""Launches the kernel of a region, and keeps the data regions that are open."""

import re
import struct
from collections.abc import Sequence
from typing import Protocol

from grader.model.codes import Code
from grader.model.finding import Finding, Location, mention
from grader.model.trace import Dim3
from grader.vgpu.driver.dry_run import EstimateDone
from grader.vgpu.driver.gpu import VirtualGpu
from grader.vgpu.errors import Unsupported
from grader.vgpu.execution.launch import ArrayArgument, LaunchRequest
from grader.vgpu.frontends.cudart.calls import ByThread, Int
from grader.vgpu.frontends.directives import gcc_ptx, reductions
from grader.vgpu.frontends.directives.images import Image, Kernel
from grader.vgpu.frontends.directives.mappings import Mappings
from grader.vgpu.frontends.directives.records import Mapping, Region

_NVIDIA = 5  # GCC's number for that kind of device


class Texts(Protocol):
    @property
    def by_path(self) -> dict[str, str]:
        """The program's sources."""


class Regions:
    def __init__(self, gpu: VirtualGpu, mappings: Mappings, texts: Texts) -> None:
        self.open = ByThread(list[Region])
        self._gpu, self._mappings = gpu, mappings
        self._lines = [line for text in texts.by_path.values() for line in reductions.lines(text)]
        mappings.attaches_rows = bool(self.spelt(r"\[[^]:]*\]\s*\[[^]]*:"))
        self._image: Image | None = None
        self._is_ready = False
        self._device: int | None = None
        self._outputs: Sequence[range] = ()
        self._unreduced = reductions.missing(texts.by_path, gpu.locator)

    def GOMP_offload_register_ver(self, version: Int, host: int, kind: Int, device: int) -> None:
        """As the program is loaded."""
        if kind == _NVIDIA:
            self._image, self._is_ready = Image(self._gpu, version, host, device), False

    def prepare(self) -> None:
        """Before any directive."""
        if self._image and not self._is_ready:
            for host, nbytes, device in self._image.variables:
                self._mappings.add(Mapping(host, nbytes, device, None, entries=1 << 60))
            self._is_ready = True

    def use(self, device: int) -> None:
        """There is one table of mappings, so a process keeps to one GPU, as an MPI rank does."""
        if self._device not in (None, device):
            raise Unsupported("OpenACC or OpenMP offload on several GPUs in one process")
        self._gpu.devices.choose(device)
        self._device = device

    def find(self, function: int) -> tuple[Image, Kernel]:
        if not (self._image and function in self._image.kernels):
            raise Unsupported("a region that runs before `main`, or has no code for the device")
        if self._gpu.estimate:  # the compiler's own loops reach every cell
            raise EstimateDone
        return self._image, self._image.kernels[function]

    def spelt(self, pattern: str) -> list[str]:
        """What the program's directives say."""
        return [found for line in self._lines for found in re.findall(pattern, line)]

    def launch(
        self,
        function: int,
        region: Region,
        shape: tuple[Dim3, Dim3],
        library: str,
        more: Sequence[int] = (),
    ) -> None:
        """`more` are the arguments behind the table. The first of them are the threads' stacks."""
        gpu, (image, kernel) = self._gpu, self.find(function)
        name = f"the region at line {region.where.line}" if region.where else kernel.symbol
        program = image.module.kernel(kernel.symbol, name)
        words = [word % 2**64 for word in region.addresses] + [0] * gcc_ptx.SHOWN_WORDS
        table = struct.pack(f"{len(words)}Q", *words)
        region.private.append(gpu.memory.allocate_filled(table, len(table)))
        arguments = (region.private[-1].address, *more, *words[: gcc_ptx.SHOWN_WORDS])
        arrays = [ArrayArgument(_name(m, region.where), m.device) for m in region.mappings]
        arrays += [ArrayArgument("the region's own variables", stacks) for stacks in more[:1]]
        self._advise(region)
        queue = self._mappings.stream
        request = LaunchRequest(
            program,
            *shape,
            arguments=[struct.pack("Q", word) for word in arguments],
            arrays=arrays,
            library=library,
            stream=gpu.streams.known(queue or 0),
            reaches=self._mappings.reached(region) if gpu.ordering.queues else (),
        )
        gpu.streams.submit(queue or 0, "kernel", lambda _: self._run(request, region))
        if not queue:
            gpu.streams.synchronise(request.stream)
        self._mappings.results.launched(region.mappings)

    def calling(self, outputs: Sequence[range]) -> None:
        self._outputs, self.open = outputs, ByThread(list[Region])
        self._mappings.forget()

    def returned(self) -> None:
        self._mappings.results.judge(self._outputs, self._mappings.is_alive)

    def _run(self, request: LaunchRequest, region: Region) -> None:
        step = self._gpu.launch(request)
        if footprint := self._mappings.footprint:
            mappings = self._mappings.by_allocation()
            used = {each: mappings.get(each) for each in self._gpu.ordering.busy}
            footprint.note_kernel(step, request.program, region, used)

    def _advise(self, region: Region) -> None:
        for finding in self._unreduced:
            self._gpu.report(finding)
        for mapping in filter(self._mappings.has_changed_on_host, region.mappings):
            finding = Finding(
                code=Code.DATA_CLAUSE,
                severity="advice",
                message=f"The host has changed {_name(mapping, region.where)} since it was "
                "copied. This region sees the old values.",
                hint="Data that is on the device already is not copied again. Is an `update` "
                "missing?",
            )
            self._gpu.report(finding.at(region.where))


def _name(mapping: Mapping, here: Location | None) -> str:
    return f"the data mapped at {mention(mapping.where, here)}" if mapping.where else "a variable"

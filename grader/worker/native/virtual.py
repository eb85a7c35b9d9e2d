"""Native code on the virtual GPU."""

from collections.abc import Callable

from grader.model import poison
from grader.model.finding import Finding
from grader.model.toolchain import Toolchain
from grader.model.trace import Launch
from grader.vgpu.cudart import device
from grader.vgpu.cudart.runtime import Runtime
from grader.vgpu.driver.memory import whole_words
from grader.worker.locator import StudentFiles
from grader.worker.native import linking, stand_in
from grader.worker.native.build import Target
from grader.worker.native.grounds import Ground
from grader.worker.native.harness import ALLOCATORS, Harness, Words
from grader.worker.native.oclgrind import Oclgrind
from grader.worker.virtual import VirtualDevice

_CLOCKS = (
    *("clock", "clock_gettime", "gettimeofday", "timespec_get", "omp_get_wtime"),
    *("_ZNSt6chrono3_V212steady_clock3nowEv", "_ZNSt6chrono3_V212system_clock3nowEv"),
)


class Virtual(Ground):
    is_fenced = True
    runtime: Runtime

    def __init__(
        self, virtual: VirtualDevice, files: StudentFiles, *, hides_pending: bool = False
    ) -> None:
        """With `hides_pending`, the host may not touch an array that a kernel has yet to fill."""
        self._virtual = virtual
        self._files = files
        self._hides_pending = hides_pending
        self._hidden: list[int] = []
        self._answer = virtual.guarded(self._answer_unguarded)

    def target(self, toolchain: Toolchain) -> Target:
        prelude = device.prelude() if toolchain.runtime == "cuda" else ""
        taken = [name for name in linking.real_runtime() if "GetDeviceProperties" not in name]
        self._toolchain = toolchain
        heard = Oclgrind.noted if toolchain.runtime == "oclgrind" else ()
        # Another model's library may free what the submission has allocated.
        fenced = () if toolchain.is_opaque else ALLOCATORS
        noted = dict.fromkeys((*_CLOCKS, *toolchain.launches, *toolchain.skippable, *heard))
        return Target(None, prelude, (*fenced, *taken), tuple(noted))

    def attach(self, harness: Harness, parameter_names: Callable[[str], list[str]]) -> None:
        self._harness = harness
        self.runtime = Runtime(self._virtual.gpu, harness, parameter_names)
        self._stand_in = stand_in.StandIn(self._toolchain)
        if self._toolchain.runtime == "oclgrind":
            grant = self._virtual.deadline.extend
            self._stand_in = Oclgrind(self._toolchain, self._files, harness, grant)

    def answer(self, name: str, words: Words) -> int:
        if name in stand_in.ANSWERED:
            self._stand_in.answer(name, words, self._files.here())
            return 0
        result: int = self._answer(name, words)
        return result

    def note(self, name: str, words: Words) -> None:
        where = self._files.here()
        if name in self._stand_in.noted:
            self._stand_in.note(name, words, where)
        elif name in self._toolchain.launches:
            self._stand_in.launching(name, words, where)
            launch = Launch(name=name, grid=(1, 1, 1), block=(1, 1, 1), where=where)
            self._virtual.guarded(self._virtual.gpu.timeline.enqueue)(launch)
        elif where and name in _CLOCKS:
            self._virtual.note_clock(where)

    def skip(self, name: str, words: Words) -> None:
        self._stand_in.skipping(name, words)

    def report(self, finding: Finding) -> None:
        self._virtual.gpu.report(finding)

    def returned(self) -> None:
        self._reveal()
        self.runtime.pointers.forget_freed()
        for finding in self._stand_in.findings():
            self.report(finding)

    def _answer_unguarded(self, name: str, words: Words) -> int:
        self._reveal()
        self.runtime.pointers.forget_freed()
        with self._files.pinned(self.runtime.kernels.take_launch_line()):
            result = self.runtime.answer(name, words)
        if self._hides_pending:
            self._hide()
        return result

    def _hide(self) -> None:
        for pointer, allocation in self.runtime.pointers.allocated.items():
            assert allocation.host is not None
            words = whole_words(allocation.host)
            if words.size and words[0] == poison.PENDING and (words == poison.PENDING).all():
                self._hidden.append(pointer)
                self._harness.protect(pointer, read=False, write=False)

    def _reveal(self) -> None:
        while self._hidden:
            self._harness.protect(self._hidden.pop())

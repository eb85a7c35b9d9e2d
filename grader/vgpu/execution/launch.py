"""A request to run a kernel, and the limits that hardware puts on one."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from grader.model.codes import Code
from grader.model.finding import Finding, Location
from grader.model.trace import Dim3, spell
from grader.vgpu.card import MAX_BLOCK, MAX_GRID, MAX_SHARED_BYTES, most_resident_blocks
from grader.vgpu.errors import DeviceError, TooManyRegisters, Unsupported
from grader.vgpu.execution.program import Program
from grader.vgpu.execution.registers import ALWAYS_FIT
from grader.vgpu.execution.runtime.layout import LAUNCH_ARRAY_REGIONS, MAX_THREADS, block_address


class ArrayArgument(NamedTuple):
    name: str
    address: int
    axes: int = 1


@dataclass(frozen=True)
class LaunchRequest:
    program: Program
    grid: Dim3
    block: Dim3
    arguments: list[bytes]
    shared_bytes: int = 0
    stream: int = 0
    arrays: list[ArrayArgument] = field(default_factory=list)  # for messages
    is_cooperative: bool = False
    shared_limit: int = MAX_SHARED_BYTES
    shared_arrays: tuple[int, ...] = ()  # in bytes; see shared_array_address
    by_library: bool = False
    library: str = ""

    @property
    def threads(self) -> int:
        return math.prod(self.block)

    @property
    def all_shared_bytes(self) -> int:
        return self.shared_bytes + sum(self.shared_arrays) + self.program.static_bytes("shared")

    def validate(self, where: Location | None) -> None:
        if problem := self._problem():
            finding = Finding(code=Code.INVALID_LAUNCH, message=problem[0], hint=problem[1])
            raise DeviceError(finding.at(where))
        if self.threads > ALWAYS_FIT and self.threads > self.program.max_threads:
            finding = Finding(
                code=Code.INVALID_LAUNCH,
                message=f"You launched blocks of {spell(self.block)} threads. This kernel takes so "
                f"many registers that no GPU takes over {self.program.max_threads} in a block.",
                hint="Use smaller blocks, or keep fewer values in variables and small arrays.",
            )
            raise TooManyRegisters(finding.at(where))

    def _problem(self) -> tuple[str, str] | None:
        grid, block = spell(self.grid), spell(self.block)
        shared = self.all_shared_bytes
        if min(*self.grid, *self.block) < 1:
            return (
                f"You launched {grid} blocks of {block} threads. Every size must be at least 1.",
                "Does your division round down when the input is smaller than a block?",
            )
        if self.threads > MAX_THREADS or _exceeds(self.block, MAX_BLOCK):
            return (
                f"You launched blocks of {block} threads. A block holds at most {MAX_THREADS}, "
                f"and at most {MAX_BLOCK[2]} along z.",
                "A launch names the number of blocks first, then the threads in each block.",
            )
        if self.threads > (self.program.launch_bound or MAX_THREADS):
            return (
                f"You launched blocks of {block} threads, but the kernel's launch bounds allow "
                f"{self.program.launch_bound}.",
                "Launch bounds are a promise to the compiler. Raise them, or use smaller blocks.",
            )
        if _exceeds(self.grid, MAX_GRID):
            return (
                f"You launched {grid} blocks. A grid holds at most {spell(MAX_GRID)}.",
                "Put the long axis along x, or give each block more work.",
            )
        if self.shared_bytes < 0 or shared > self.shared_limit:
            return (
                f"Each block needs {shared:,} bytes of shared memory, "
                f"and the limit is {self.shared_limit:,}.",
                "Shared memory holds one tile at a time, never a whole input.",
            )
        if self.is_cooperative and math.prod(self.grid) > most_resident_blocks(
            self.threads, shared
        ):
            return (
                f"You launched {grid} blocks that wait for each other. No GPU holds that many.",
                "All blocks must run at once. Launch fewer, and give each thread a loop.",
            )
        return None


def shared_array_address(number: int) -> int:
    """Of a shared array whose size is given at the launch."""
    if number >= len(LAUNCH_ARRAY_REGIONS):
        raise Unsupported(f"over {len(LAUNCH_ARRAY_REGIONS)} shared arrays among the arguments")
    return block_address(LAUNCH_ARRAY_REGIONS[number])


def _exceeds(size: Dim3, limit: Dim3) -> bool:
    return any(extent > most for extent, most in zip(size, limit, strict=True))

"""Refuses a launch that a card would refuse."""

import math

from grader.model.codes import Code
from grader.model.finding import Finding, Location
from grader.model.trace import Dim3, format_size
from grader.vgpu.card import MAX_BLOCK, MAX_GRID, most_resident_blocks
from grader.vgpu.checkers import hooks
from grader.vgpu.errors import DeviceError, TooManyRegisters
from grader.vgpu.execution.launch import LaunchRequest
from grader.vgpu.execution.registers import ALWAYS_FIT
from grader.vgpu.execution.runtime.layout import MAX_THREADS


@hooks.on_launch
def refuse_impossible(request: LaunchRequest, where: Location | None) -> None:
    if problem := _problem(request):
        finding = Finding(code=Code.INVALID_LAUNCH, message=problem[0], hint=problem[1])
        raise DeviceError(finding.at(where))
    if request.threads > ALWAYS_FIT and request.threads > request.program.max_threads:
        finding = Finding(
            code=Code.INVALID_LAUNCH,
            message=f"You launched blocks of {format_size(request.block)} threads. This kernel "
            f"takes so many registers that no GPU takes over {request.program.max_threads} in a "
            "block.",
            hint="Use smaller blocks, or keep fewer values in variables and small arrays.",
        )
        raise TooManyRegisters(finding.at(where))


def _problem(request: LaunchRequest) -> tuple[str, str] | None:
    """A message and a hint."""
    grid, block = format_size(request.grid), format_size(request.block)
    shared = request.all_shared_bytes
    if min(*request.grid, *request.block) < 1:
        return (
            f"You launched {grid} blocks of {block} threads. Every size must be at least 1.",
            "Does your division round down when the input is smaller than a block?",
        )
    if request.threads > MAX_THREADS or _exceeds(request.block, MAX_BLOCK):
        return (
            f"You launched blocks of {block} threads. A block holds at most {MAX_THREADS}, "
            f"and at most {MAX_BLOCK[2]} along z.",
            "A launch names the number of blocks first, then the threads in each block.",
        )
    if request.threads > (request.program.launch_bound or MAX_THREADS):
        return (
            f"You launched blocks of {block} threads, but the kernel's launch bounds allow "
            f"{request.program.launch_bound}.",
            "Launch bounds are a promise to the compiler. Raise them, or use smaller blocks.",
        )
    if _exceeds(request.grid, MAX_GRID):
        return (
            f"You launched {grid} blocks. A grid holds at most {format_size(MAX_GRID)}.",
            "Put the long axis along x, or give each block more work.",
        )
    if request.shared_bytes < 0 or shared > request.shared_limit:
        return (
            f"Each block needs {shared:,} bytes of shared memory, "
            f"and the limit is {request.shared_limit:,}.",
            "Shared memory holds one tile at a time, never a whole input.",
        )
    if request.is_cooperative and math.prod(request.grid) > most_resident_blocks(
        request.threads, shared
    ):
        return (
            f"You launched {grid} blocks that wait for each other. No GPU holds that many.",
            "All blocks must run at once. Launch fewer, and give each thread a loop.",
        )
    return None


def _exceeds(size: Dim3, limit: Dim3) -> bool:
    return any(extent > most for extent, most in zip(size, limit, strict=True))

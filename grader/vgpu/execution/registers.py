"""Asks NVIDIA's assembler how many threads of a kernel fit into a block's registers."""

import re
from collections.abc import Sequence
from contextlib import suppress

from grader.vgpu import card
from grader.vgpu.errors import Unsupported
from grader.vgpu.execution.runtime.layout import MAX_THREADS
from grader.vgpu.forking import in_a_child

ALWAYS_FIT = 256  # threads, at the 255 registers that one can have

_ARCHITECTURES = (90, 80, 89, 100, 75)  # a launch is refused only if it fits none of them
# The assembler seldom takes more than this many registers for each value that is alive at once.
_MOST_GROWTH = 1.7
_INDEX_CHECK = re.compile(r"stray_index\.u64 (\S+),[^;]*;")  # ours, which a card would not run


def most_threads(ptx: Sequence[str], entry: str, live_registers: int) -> int:
    most = _threads_with(int(live_registers * _MOST_GROWTH))
    if most == MAX_THREADS:
        return most
    with suppress(Unsupported):
        return int(in_a_child(lambda: _assembled(ptx, entry), "this kernel"))
    return MAX_THREADS


def _threads_with(registers: int) -> int:
    """A thread gets registers in eights, and a block for four warps at a time."""
    fitting = card.ATTRIBUTES["MAX_REGISTERS_PER_BLOCK"] // max(-(-registers // 8) * 8, 8)
    return min(fitting // 128 * 128, MAX_THREADS)


def _assembled(ptx: Sequence[str], entry: str) -> int:
    most = 0
    for architecture in _ARCHITECTURES:
        if most < MAX_THREADS and (registers := _registers(ptx, entry, architecture)):
            most = max(most, _threads_with(registers))
    return most or MAX_THREADS


def _registers(ptx: Sequence[str], entry: str, architecture: int) -> int:
    """0 if the kernel cannot be built for such a card."""
    from cuda.bindings import nvjitlink

    options = [f"-arch=sm_{architecture}", "-verbose", "-no-cache", f"-kernels-used={entry}"]
    linker = nvjitlink.create(len(options), options)
    try:
        for text in ptx:
            text = re.sub(r"\.target sm_\w+", f".target sm_{architecture}", text)
            code = _INDEX_CHECK.sub(r"mov.u64 \1, 0;", text).encode()
            nvjitlink.add_data(linker, nvjitlink.InputType.PTX, code, len(code), "kernel")
        nvjitlink.complete(linker)
    except nvjitlink.nvJitLinkError:
        return 0
    nvjitlink.get_info_log(linker, log := bytearray(nvjitlink.get_info_log_size(linker)))
    used = re.search(rf"'{re.escape(entry)}':\s+info\s*: used (\d+) registers", log.decode())
    return int(used[1]) if used else 0

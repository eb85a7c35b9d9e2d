"""A kernel's PTX, compiled for the host."""

from dataclasses import dataclass

import numpy as np

from grader.vgpu.errors import Unsupported
from grader.vgpu.lowering.kernel import lower
from grader.vgpu.memory import Memory
from grader.vgpu.ptx.flatten import flatten
from grader.vgpu.ptx.parser import parse
from grader.vgpu.ptx.syntax import Instruction, Variable
from grader.vgpu.runtime import layout
from grader.vgpu.runtime.jit import jit
from grader.vgpu.sites import MARK_HOST, Sites

DYNAMIC_SHARED_REGION = 1  # 0 is where null points


@dataclass(frozen=True)
class Program:
    name: str
    entry: int  # the address of the machine code
    parameters: list[Variable]
    frame_bytes: int
    smallest_access: int
    block_variables: dict[int, Variable]  # static shared and local memory, by region
    has_own_locks: bool  # orders its blocks with fences and atomics

    def static_bytes(self, space: str) -> int:
        return sum(item.nbytes for item in self.block_variables.values() if item.space == space)


def build(ptx: str, entry: str, name: str, memory: Memory, sites: Sites) -> Program:
    kernel = flatten(parse(ptx), entry)
    addresses: dict[str, int] = {}
    block_variables: dict[int, Variable] = {}
    for variable in kernel.variables.values():
        if variable.space in ("global", "const"):
            addresses[variable.name] = _place_on_device(variable, memory)
        elif variable.is_extern:
            addresses[variable.name] = layout.block_address(DYNAMIC_SHARED_REGION)
        else:
            region = DYNAMIC_SHARED_REGION + 1 + len(block_variables)
            if region == layout.BLOCK_REGIONS:
                raise Unsupported(f"a kernel with {region} shared and local arrays")
            block_variables[region] = variable
            addresses[variable.name] = layout.block_address(region)
    symbol = jit().fresh_symbol()
    lowered = lower(kernel, symbol, addresses, sites)
    jit().add(lowered.ir)
    opcodes = {item.opcode for item in kernel.body if isinstance(item, Instruction)}
    return Program(
        name=name,
        entry=jit().function(symbol),
        parameters=kernel.parameters,
        frame_bytes=lowered.frame_bytes,
        smallest_access=lowered.smallest_access,
        block_variables=block_variables,
        has_own_locks="atom" in opcodes and bool(opcodes & {"membar", "fence"}),
    )


def _place_on_device(variable: Variable, memory: Memory) -> int:
    if variable.initial is None or variable.is_extern:
        raise Unsupported(f"the module variable {variable.name}, which a linker must fill in")
    # Whole words, and a zero after a string.
    allocation = memory.allocate((variable.nbytes // 4 + 1) * 4, "device")
    allocation.data[:] = 0
    allocation.data[: len(variable.initial)] = np.frombuffer(variable.initial, np.uint8)
    allocation.marks[:] = MARK_HOST
    return allocation.address

"""PTX's special registers, each as an i64."""

from typing import Protocol

from grader.vgpu.card import MULTIPROCESSORS
from grader.vgpu.errors import Unsupported
from grader.vgpu.execution.runtime.layout import RESERVED_REGION, block_address

_VARIABLES = {
    f"%{register}.{axis}": f"@{variable}_{axis}"
    for register, variable in (("ntid", "block_dim"), ("ctaid", "block"), ("nctaid", "grid_dim"))
    for axis in "xyz"
} | {"%dynamic_smem_size": "@dynamic_shared_bytes", "%envreg2": "@grid_workspace"}
_CONSTANTS = {"WARP_SZ": 32, "%nwarpid": 64, "%nsmid": MULTIPROCESSORS, "%gridid": 1}
_CONSTANTS["%reserved_smem_offset_1"] = block_address(RESERVED_REGION)
_CLOCKS = ("%clock", "%clock64", "%globaltimer", "%globaltimer_lo")
# Each as (own lane's bit) * factor + addend.
_LANE_MASKS = {"eq": (1, 0), "lt": (1, -1), "le": (2, -1), "ge": (-1, 0), "gt": (-2, 0)}


class _Writer(Protocol):
    """The part of the emitter that these need."""

    def value(self, text: str, /) -> str: ...

    def binary(self, operation: str, kind: str, a: str, b: str | int, /) -> str: ...

    def runtime_variable(self, name: str, /) -> str: ...


def special(out: _Writer, name: str) -> str:
    if name in _VARIABLES:
        return out.runtime_variable(_VARIABLES[name])
    if name in _CONSTANTS:
        return str(_CONSTANTS[name])
    if name in ("%tid.x", "%tid.y", "%tid.z"):
        return f"%thread_{name[-1]}"
    if name in _CLOCKS:  # steps, so that a program that waits on the clock repeats
        own = out.value("load i64, ptr %steps")
        return out.binary("add", "u64", out.runtime_variable("@steps"), own)
    if name == "%envreg1":
        return out.binary("lshr", "u64", out.runtime_variable("@grid_workspace"), 32)
    if name == "%smid":
        return out.binary("urem", "u64", out.runtime_variable("@block_x"), MULTIPROCESSORS)
    if name == "%warpid":
        return out.binary("lshr", "u64", "%thread", 5)
    lane = out.binary("and", "u64", "%thread", 31)
    if name == "%laneid":
        return lane
    if mask := _LANE_MASKS.get(name.removeprefix("%lanemask_")):
        return out.binary("add", "u64", out.binary("shl", "u64", str(mask[0]), lane), mask[1])
    raise Unsupported(f"the PTX operand {name}")

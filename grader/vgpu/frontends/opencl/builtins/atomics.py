"""The atomic functions of OpenCL 1.2, in LLVM IR: for SPIR, Clang has no way to write them."""

import re

from grader.vgpu.frontends.opencl.builtins.mangling import SPACES, Builtin

_NAME = re.compile(r"atom(?:ic)?_(add|sub|min|max|and|or|xor|inc|dec|xchg|cmpxchg)")
_ORDER = 'syncscope("device") monotonic'


def definition(symbol: str, builtin: Builtin) -> str | None:
    name = _NAME.fullmatch(builtin.name)
    if name is None:
        return None
    target, *operands = builtin.parameters
    type_ = target.scalar if target.is_float else f"i{target.bits}"
    cell = f"ptr addrspace({SPACES.index(target.space)}) %cell"
    values = [f"{type_} %v{index}" for index in range(len(operands))]
    if name[1] == "cmpxchg":
        work = (
            f"%pair = cmpxchg {cell}, {', '.join(values)} {_ORDER} monotonic\n"
            f"%old = extractvalue {{{type_}, i1}} %pair, 0"
        )
    else:
        operation = {"inc": "add", "dec": "sub"}.get(name[1], name[1])
        if operation in ("min", "max") and not target.is_signed:
            operation = f"u{operation}"
        work = f"%old = atomicrmw {operation} {cell}, {''.join(values) or f'{type_} 1'} {_ORDER}"
    return (
        f"define {type_} @{symbol}({', '.join([cell, *values])}) {{\n{work}\nret {type_} %old\n}}"
    )

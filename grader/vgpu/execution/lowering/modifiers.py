"""The modifiers that the lowerings know. Any other would change an instruction unnoticed."""

from grader.vgpu.execution.lowering import asynchronous, textures
from grader.vgpu.execution.ptx.syntax import TYPE_BITS

MODIFIERS = TYPE_BITS.keys() | {
    *asynchronous.MODIFIERS,
    *textures.MODIFIERS,
    *("rn", "rz", "rm", "rp", "rni", "rzi", "rmi", "rpi", "ftz", "noftz", "sat", "relu", "NaN"),
    *("approx", "full", "lo", "hi", "wide", "cc", "l", "r", "clamp", "wrap", "shiftamt", "to"),
    *("eq", "ne", "lt", "le", "gt", "ge", "ls", "hs", "num", "nan"),
    *("equ", "neu", "ltu", "leu", "gtu", "geu", "and", "or", "xor"),
    *("finite", "infinite", "number", "notanumber", "normal", "subnormal"),
    *("global", "shared", "local", "const", "param", "v2", "v4", "v8", "weak", "volatile"),
    *("relaxed", "acquire", "release", "acq_rel", "sc", "cta", "gpu", "gl", "sys"),
    *("nc", "ca", "cg", "cs", "lu", "cv", "wb", "wt", "L1", "L2"),
    *("add", "min", "max", "inc", "dec", "exch", "cas", "rna", "tf32"),
}

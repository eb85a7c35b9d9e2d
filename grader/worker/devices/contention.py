"""Sees whether another program is using the card.

A card serves its programs in turns. A thread that does nothing but read the card's clock sees a
jump whenever it was another's turn. That works in any container, where lists of processes do not.
"""

from typing import Any

from llvmlite import ir
from numba import cuda, types
from numba.cuda.extending import intrinsic

WATCH_NS = 12_000_000  # several turns
_JUMP_NS = 20_000  # well above the step of any card's clock


@intrinsic  # type: ignore[untyped-decorator]
def _now_ns(typing_context: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.IntType(64), [])
        return builder.asm(kind, "mov.u64 $0, %globaltimer;", "=l", [], side_effect=True)

    return types.int64(), generate


@cuda.jit  # type: ignore[untyped-decorator]
def _watch(share: Any) -> None:
    start = before = _now_ns()
    lost = 0
    while before - start < WATCH_NS:
        now = _now_ns()
        if now - before > _JUMP_NS:
            lost += now - before
        before = now
    share[0] = lost / (before - start)


def others_share() -> float:
    """Of the card's time, just now."""
    share = cuda.device_array(1)
    _watch[1, 1](share)
    return float(share.copy_to_host()[0])

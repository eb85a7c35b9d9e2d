"""Tells whether the bits that an instruction moves are a float or an integer.

A load or a store need not say, so the instructions that compute with its register are asked.
"""

from collections.abc import Collection
from typing import Any

import numpy as np

from grader.model import poison
from grader.model.explanation import number_text
from grader.vgpu.execution.lowering.recording import moved
from grader.vgpu.execution.ptx.syntax import TYPE_BITS, Function, Instruction, names_in

_MOVES = ("mov", "selp", "shfl")
_KINDS = {"f": "f", "s": "i", "u": "u"}
_USUAL = 1e-15, 1e15  # for a float. Small integers lie far outside


class ValueTypes:
    def __init__(self, kernel: Function, known: Collection[np.dtype[Any]]) -> None:
        """`known` are the types of the call's arrays."""
        self._known = known
        self._kinds: dict[str, str] = {}
        moves = []
        for _, op in kernel.instructions:
            if op.opcode in _MOVES:
                names = [*op.written[:1], *op.read[: 1 + (op.opcode == "selp")]]
                if op.opcode != "mov" or len(op.written) == len(op.read) == 1:
                    moves.append([name for name in names if name in kernel.registers])
            elif op.types and not op.is_access and op.opcode != "ld":
                for names, type_ in ((op.written, op.types[0]), (op.read, op.types[-1])):
                    if kind := _kind(type_):
                        self._kinds |= {
                            name: kind for name in names if self._kinds.get(name) != "f"
                        }
        for names in (*moves, *reversed(moves)):
            if kind := next(filter(None, map(self._kinds.get, names)), ""):
                self._kinds = dict.fromkeys(names, kind) | self._kinds

    def moved(self, op: Instruction, bits: int) -> str:
        """The value that an access, a shuffle or a texture moves."""
        type_ = "b32" if op.opcode == "shfl" else op.type
        width, kind = TYPE_BITS[type_] // 8, _kind(type_)
        if op.opcode not in ("atom", "red") and kind not in ("f", "bf"):
            used = next(filter(None, map(self._kinds.get, names_in(moved(op)))), "")
            kind = used or self._guess(bits, width)
            if kind in ("i", "u") and width < 4:  # it is widened before it is used
                kind = "i" if type_[0] == "s" or np.dtype(f"i{width}") in self._known else "u"
        return value_text(bits, kind or "i", width)

    def joined(self, register: str, low: int, high: int) -> str:
        """The value that two shuffles have brought to this register."""
        bits = high << 32 | low
        return value_text(bits, self._kinds.get(register) or self._guess(bits, 8), 8)

    def _guess(self, bits: int, width: int) -> str:
        """For bits that are only moved: by the call's arrays, or else by their look."""
        kinds = {dtype.kind for dtype in self._known if dtype.itemsize == width} & set("fiu")
        if width < 4 or (len(kinds) == 1 and kinds != {"f"}):
            return kinds.pop() if len(kinds) == 1 else "u"
        size = abs(float(as_number(bits, "f", width)))
        if kinds == {"f"}:  # but a small index looks like a subnormal number
            return "i" if 0 < size < np.finfo(f"f{width}").tiny else "f"
        return "f" if _USUAL[0] < size < _USUAL[1] else "i"


def halves(kernel: Function) -> dict[str, tuple[str, bool]]:
    """64 bits are shuffled as two words. For each word's register, the one in which the two are
    joined, and whether it is the high word."""
    words: dict[str, str] = {}  # the shuffle's own register, for each that holds what it gave
    found: dict[str, tuple[str, bool]] = {}
    for _, op in kernel.instructions:
        sources = [words.get(name, "") for name in op.read[:2]]
        if op.opcode == "shfl":
            words[op.written[0]] = op.written[0]
        elif op.opcode in ("cvt", "mov") and len(sources) == 1 and sources[0]:
            words[op.written[0]] = sources[0]
        elif op.opcode in ("mov", "bfi") and op.type == "b64" and len(sources) == 2:
            low, high = sources if op.opcode == "mov" else reversed(sources)
            if low and high:
                found |= {low: (op.written[0], False), high: (op.written[0], True)}
    return found


def as_number(bits: int, kind: str, width: int) -> Any:
    if kind == "bf":
        bits, kind, width = (bits & 0xFFFF) << 16, "f", 4
    kind = "u" if width == 1 and kind == "f" else kind
    return np.frombuffer(bits.to_bytes(8, "little"), f"{kind}{width}", 1)[0]


def value_text(bits: int, kind: str, width: int) -> str:
    if width >= 4 and bits & 0xFFFFFFFF in (poison.UNSET, poison.SPOILT, poison.VARIABLE):
        return "garbage"
    return number_text(as_number(bits, kind, width))


def compared(op: Instruction, first: int, second: int) -> str:
    """What holds of the two sides of a `setp`, in its own terms."""
    kind, width = _kind(op.type) or "i", TYPE_BITS[op.type] // 8
    a, b = (as_number(bits, kind, width) for bits in (first, second))
    test = op.modifiers[0][:2]
    if a != a or b != b:
        sign = "cannot be compared with"
    elif test in ("lt", "ge", "lo", "hs"):
        sign = "<" if a < b else "≥"
    elif test in ("gt", "le", "hi", "ls"):
        sign = ">" if a > b else "≤"
    else:
        sign = "=" if a == b else "≠"
    return f"{value_text(first, kind, width)} {sign} {value_text(second, kind, width)}"


def _kind(type_: str) -> str:
    """Nothing for plain bits, or for a pair of halves."""
    if type_.endswith("x2"):
        return ""
    return "bf" if type_ == "bf16" else _KINDS.get(type_[0], "")

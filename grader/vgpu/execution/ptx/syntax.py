"""The parts of a PTX module."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

# Source positions as (path, line), from the innermost inlined function outwards.
Origin = tuple[tuple[str, int], ...]

HALF_TYPES = {"f16": 16, "bf16": 16, "f16x2": 32, "bf16x2": 32}
TYPE_BITS = (
    {"pred": 1, "f32": 32, "f64": 64}
    | {f"{kind}{bits}": bits for kind in "bsu" for bits in (8, 16, 32, 64)}
    | HALF_TYPES
)
# Instructions of our own, for calls into the driver. The first operand is the result, or `_`.
SYSTEM_OPCODES = {"printf", "malloc", "free", "assertfail", "grid_handle", "grid_barrier"}
SYSTEM_OPCODES |= {"device_call"}
# The runtime's functions for kernels, with the bytes that each stores through its first argument.
DEVICE_CALLS = {
    **dict.fromkeys(("GetParameterBufferV2", "LaunchDeviceV2", "MemcpyAsync", "MemsetAsync"), 0),
    **dict.fromkeys(("GetLastError", "PeekAtLastError", "GetErrorName", "GetErrorString"), 0),
    **dict.fromkeys(("StreamDestroy", "StreamWaitEvent", "EventDestroy", "Free"), 0),
    **dict.fromkeys(("EventRecord", "EventRecordWithFlags"), 0),
    **dict.fromkeys(("StreamCreateWithFlags", "EventCreateWithFlags", "Malloc"), 8),
    **dict.fromkeys(("GetDevice", "GetDeviceCount"), 4),
}
# Those of expansion.py.
EXPANDED_OPCODES = {"arrive_at_part", "passes_part", "grid_wait"}
MATRIX_OPCODES = ("wmma", "mma", "ldmatrix", "stmatrix")


class Name(NamedTuple):
    """A register, a special register, a variable or a label."""

    text: str
    negated: bool = False


class Immediate(NamedTuple):
    value: int | float
    bits: int = 0  # 32 or 64 when `value` is the bit pattern of a float


class Address(NamedTuple):
    base: Name | Immediate
    offset: int


class Group(NamedTuple):
    """A vector `{a, b}`, a pair `a|b`, a call's list `(a, b)` or a texel's `[a, {x, y}]`."""

    items: tuple["Operand", ...]


Operand = Name | Immediate | Address | Group

_WITHOUT_RESULT = {"st", "red", "membar", "fence", "nanosleep", "prefetch", "prefetchu"}
_WITHOUT_RESULT |= {"sust", "bra", "ret", "exit", "trap", "descend", "ascend", "stmatrix"}
_WITHOUT_RESULT |= {"cp", "arrive_at_part"}
_ATOMIC_MODIFIERS = {"volatile", "relaxed", "acquire", "release"}


@dataclass(frozen=True)
class Instruction:
    opcode: str
    modifiers: tuple[str, ...] = ()
    operands: tuple[Operand, ...] = ()
    guard: Name | None = None
    origin: Origin = ()

    def __str__(self) -> str:
        return ".".join((self.opcode, *self.modifiers))

    @property
    def types(self) -> list[str]:
        return [modifier for modifier in self.modifiers if modifier in TYPE_BITS]

    @property
    def type(self) -> str:
        return self.types[0]

    @property
    def is_access(self) -> bool:
        return self.opcode in ("ld", "ldu", "st", "atom", "red") and "param" not in self.modifiers

    @property
    def is_texture_access(self) -> bool:
        return self.opcode in ("tex", "suld", "sust")

    @property
    def is_matrix(self) -> bool:
        return self.opcode in MATRIX_OPCODES

    @property
    def is_atomic(self) -> bool:
        is_marked = self.opcode in ("atom", "red") or _ATOMIC_MODIFIERS.intersection(self.modifiers)
        return bool(is_marked) and self.is_access

    @property
    def has_result(self) -> bool:
        if self.opcode in ("bar", "barrier"):
            return "red" in self.modifiers
        if self.opcode == "wmma":
            return "store" not in self.modifiers
        if self.opcode == "mbarrier":
            return not isinstance(self.operands[0], Address)
        return self.opcode not in _WITHOUT_RESULT

    @property
    def written(self) -> list[str]:
        return names_in(self.operands[:1]) if self.has_result else []

    @property
    def read(self) -> list[str]:
        return names_in(self.operands[1:] if self.has_result else self.operands)


@dataclass(frozen=True)
class Label:
    name: str


class Pointer(NamedTuple):
    """Part of an initial value: these bytes of another variable's address."""

    offset: int
    target: str
    addend: int
    part: slice


@dataclass(frozen=True)
class Variable:
    name: str
    space: str
    nbytes: int
    is_extern: bool = False
    initial: bytes = b""
    pointers: tuple[Pointer, ...] = ()
    is_stacked: bool = False  # a recursive function's: there is one for each depth
    alignment: int = 1


@dataclass
class Function:
    name: str
    parameters: list[Variable] = field(default_factory=list)
    results: list[Variable] = field(default_factory=list)
    registers: dict[str, str] = field(default_factory=dict)  # name to type
    variables: dict[str, Variable] = field(default_factory=dict)
    body: list[Instruction | Label] = field(default_factory=list)
    is_kernel: bool = False
    max_threads: int | None = None  # from its launch bounds

    @property
    def instructions(self) -> Iterator[tuple[int, Instruction]]:
        return ((n, item) for n, item in enumerate(self.body) if isinstance(item, Instruction))


@dataclass
class Module:
    functions: dict[str, Function] = field(default_factory=dict)
    variables: dict[str, Variable] = field(default_factory=dict)

    @cached_property
    def function_addresses(self) -> dict[str, int]:
        """For the functions that something points at. No memory lies at these addresses."""
        named = {item.target for variable in self.variables.values() for item in variable.pointers}
        for function in self.functions.values():
            named.update(
                n for _, op in function.instructions if op.opcode == "mov" for n in op.read
            )
        return {name: 16 * n for n, name in enumerate(sorted(named & self.functions.keys()), 1)}


def names_in(operands: tuple[Operand, ...]) -> list[str]:
    names: list[str] = []
    for operand in operands:
        if isinstance(operand, Name):
            names.append(operand.text)
        elif isinstance(operand, Address):
            names += names_in((operand.base,))
        elif isinstance(operand, Group):
            names += names_in(operand.items)
    return names

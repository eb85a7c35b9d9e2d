"""The parts of a PTX module."""

from dataclasses import dataclass, field
from typing import NamedTuple

# Source positions as (path, line), from the innermost inlined function outwards.
Origin = tuple[tuple[str, int], ...]

TYPE_BITS = {"pred": 1, "f32": 32, "f64": 64, "f16": 16} | {
    f"{kind}{bits}": bits for kind in "bsu" for bits in (8, 16, 32, 64)
}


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
    """A vector `{a, b}`, a pair `a|b` or a call's list `(a, b)`."""

    items: tuple["Operand", ...]


Operand = Name | Immediate | Address | Group

_WITHOUT_RESULT = {"st", "red", "bra", "ret", "exit", "trap", "membar", "fence", "nanosleep"}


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
    def has_result(self) -> bool:
        if self.opcode in ("bar", "barrier"):
            return "red" in self.modifiers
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


@dataclass(frozen=True)
class Variable:
    name: str
    space: str
    nbytes: int
    is_extern: bool = False
    initial: bytes | None = b""  # None when it holds addresses


@dataclass
class Function:
    name: str
    parameters: list[Variable] = field(default_factory=list)
    results: list[Variable] = field(default_factory=list)
    registers: dict[str, str] = field(default_factory=dict)  # name to type
    variables: dict[str, Variable] = field(default_factory=dict)
    body: list[Instruction | Label] = field(default_factory=list)


@dataclass
class Module:
    functions: dict[str, Function] = field(default_factory=dict)
    variables: dict[str, Variable] = field(default_factory=dict)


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

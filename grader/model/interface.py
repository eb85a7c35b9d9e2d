"""The C function of an assignment, and how a check's arguments and answer map onto it."""

import re
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np

from grader.model import c_types, extents
from grader.model.extents import RETURNED

ANY_SHAPE = ("...",)  # the extents of an array that the settings do not describe

_SIGNATURE = re.compile(
    r'\s*(?:extern\s+"C"\s+)?(?:__host__\s+)?([\w: ]+?)\s+(\w+)\s*\((.*)\)\s*;?\s*', re.DOTALL
)
_PARAMETER = re.compile(r"\s*([\w:\s]+?)\s*(?:([*&])[\w\s]*?)?\b(\w+)\s*(\[\w*\])?\s*")
_PART = re.compile(r"\s*(\w+)\s*(?:\[([^\[\]]*)\]|\{([\w\s,]+)\})?\s*")


class Parameter(NamedTuple):
    name: str
    type: str
    is_pointer: bool
    can_change: bool  # it is a pointer or a reference, to something that is not const


class Part(NamedTuple):
    """One argument of a check's call, or one item of its answer."""

    name: str
    extents: tuple[str, ...] | None  # see extents.py; None for a scalar
    keys: tuple[str, ...] = ()  # if the cells come back as a dict


class Interface(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    signature: str  # behind the structures that it uses
    arguments: tuple[str, ...] | None = None  # by default, each parameter that is no answer
    answer: tuple[str, ...] | None = None  # by default, the arguments afterwards
    memory: Literal["host", "device"] = "host"  # that the pointers point into
    on_host: tuple[str, ...] = ()  # those that do not, where the others are the device's

    def __post_init__(self) -> None:
        parameters = {parameter.name: parameter for parameter in self.parameters}
        outputs = {part.name for part in self.outputs}
        if not outputs or (RETURNED in outputs) == (self.result == "void"):
            raise ValueError(f'answer must have "{RETURNED}" just if the function returns a value')
        parts = [*self.inputs, *(part for part in self.outputs if part.name != RETURNED)]
        for name in (*(part.name for part in parts), *self.on_host):
            if name not in parameters:
                raise ValueError(f"the signature has no parameter {name}")
        for part in parts:
            if parameters[part.name].is_pointer == (part.extents is None):
                raise ValueError(f"{part.name} needs its extents, as in a[n], just if a pointer")
        known = {name for part in self.inputs for name in _names_in(part) or [part.name]}
        for part in self.outputs:
            for name in sorted(_names_in(part) - known - outputs):
                raise ValueError(f"no argument gives {name}, an extent of {part.name}")
        for name in parameters.keys() - known - {part.name for part in parts}:
            raise ValueError(f"neither arguments nor answer gives the parameter {name}")

    @property
    def result(self) -> str:
        return c_types.plain_name(self._pieces[1])

    @property
    def function(self) -> str:
        return self._pieces[2]

    @property
    def declaration(self) -> str:
        return " ".join(self._pieces[0].split())

    @property
    def parameters(self) -> list[Parameter]:
        listed = self._pieces[3].strip()
        return [] if listed in ("", "void") else list(map(_parameter, listed.split(",")))

    @property
    def struct_names(self) -> list[str]:
        """Of the types that the signature uses."""
        names = dict.fromkeys((*(each.type for each in self.parameters), self.result))
        return [name for name in names if name != "void" and not c_types.is_built_in(name)]

    @property
    def inputs(self) -> list[Part]:
        if self.arguments is not None:
            return list(map(_part, self.arguments))
        answers = {_part(text).name for text in self.answer or ()}
        given = (each for each in self.parameters if each.name not in answers)
        return [Part(each.name, ANY_SHAPE if each.is_pointer else None) for each in given]

    @property
    def outputs(self) -> list[Part]:
        if self.answer is not None:
            return list(map(_part, self.answer))
        return self.inputs + [Part(RETURNED, None)] * (self.result != "void")

    @property
    def updated(self) -> set[str]:
        """The arguments that are part of the answer too, and so may be changed."""
        changing = {each.name for each in self.parameters if each.can_change}
        return changing & {part.name for part in self.inputs} & {part.name for part in self.outputs}

    def dtype_of(self, type_: str) -> np.dtype[Any]:
        """Raises ValueError if the type is not known."""
        return c_types.dtype_of(type_, c_types.structs_in(self.signature))

    def is_on_device(self, parameter: Parameter) -> bool:
        is_device = self.memory == "device" and parameter.name not in self.on_host
        return is_device and parameter.is_pointer

    @property
    def _pieces(self) -> re.Match[str]:
        if match := _SIGNATURE.fullmatch(c_types.without_structs(self.signature)):
            return match
        raise ValueError("signature must be a C declaration, such as void f(float *x, int n)")


def _parameter(text: str) -> Parameter:
    match = _PARAMETER.fullmatch(text)
    if not match or not c_types.plain_name(match[1]) or (match[2] and match[4]):
        raise ValueError(f"`{text.strip()}` needs a type and a name, with at most one * or &")
    words, sign, name, brackets = match.groups()
    can_change = bool(sign or brackets) and not re.search(r"\bconst\b", words)
    return Parameter(name, c_types.plain_name(words), sign == "*" or bool(brackets), can_change)


def _part(text: str) -> Part:
    if not (match := _PART.fullmatch(text)):
        raise ValueError(f"`{text}` should look like x, a[m, n] or times{{first, second}}")
    if keys := tuple(re.findall(r"\w+", match[3] or "")):
        return Part(match[1], (str(len(keys)),), keys)
    sizes = None if match[2] is None else map(str.strip, match[2].split(","))
    return Part(match[1], None if sizes is None else tuple(filter(None, sizes)))


def _names_in(part: Part) -> set[str]:
    sizes = () if part.extents == ANY_SHAPE else part.extents or ()
    return {name for extent in sizes for name in extents.names_in(extent)}

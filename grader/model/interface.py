"""The C function of an assignment, and how a check's arguments and answer map onto it."""

import re
from typing import NamedTuple

import msgspec

RETURNED = "return"
# Each C type, with NumPy's name for it.
TYPES = {
    "float": "float32",
    "double": "float64",
    "int": "int32",
    "long": "int64",
    "long long": "int64",
    "short": "int16",
    "signed char": "int8",
    "unsigned": "uint32",
    "unsigned int": "uint32",
    "unsigned long": "uint64",
    "unsigned long long": "uint64",
    "unsigned short": "uint16",
    "unsigned char": "uint8",
}

_SIGNATURE = re.compile(r"\s*([\w ]+?)\s+(\w+)\s*\((.*)\)\s*;?\s*", re.DOTALL)
_PARAMETER = re.compile(r"\s*(?:const\s+)?([\w ]+?)(\s*\*\s*|\s+)(\w+)\s*")
_PART = re.compile(r"\s*(\w+)\s*(?:\[([\w\s,]*)\]|\{([\w\s,]+)\})?\s*")


class Parameter(NamedTuple):
    name: str
    type: str
    is_pointer: bool


class Part(NamedTuple):
    """One argument of a check's call, or one item of its answer."""

    name: str
    extents: tuple[str, ...] | None  # names and numbers; None for a scalar
    keys: tuple[str, ...] = ()  # if the cells come back as a dict


class Interface(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    signature: str
    arguments: tuple[str, ...]
    answer: tuple[str, ...]

    def __post_init__(self) -> None:
        parameters = {parameter.name: parameter for parameter in self.parameters}
        if self.result not in ("void", *TYPES):
            raise ValueError(f"the function must return void or one of: {', '.join(TYPES)}")
        if not self.answer or (RETURNED in self.answer) == (self.result == "void"):
            raise ValueError(f'answer must have "{RETURNED}" just if the function returns a value')
        parts = [*self.inputs, *(part for part in self.outputs if part.name != RETURNED)]
        for part in parts:
            if part.name not in parameters:
                raise ValueError(f"the signature has no parameter {part.name}")
            if parameters[part.name].is_pointer == (part.extents is None):
                raise ValueError(f"{part.name} needs its extents, as in a[n], just if a pointer")
        known = {name for part in self.inputs for name in part.extents or (part.name,)}
        for part in self.outputs:
            for name in (n for n in part.extents or () if n not in known and not n.isdecimal()):
                raise ValueError(f"no argument gives {name}, an extent of {part.name}")
        pointers = {part.name for part in parts if part.extents is not None}
        for name, parameter in parameters.items():
            if name not in (pointers if parameter.is_pointer else known):
                raise ValueError(f"neither arguments nor answer gives the parameter {name}")

    @property
    def result(self) -> str:
        return self._pieces[1]

    @property
    def function(self) -> str:
        return self._pieces[2]

    @property
    def parameters(self) -> list[Parameter]:
        listed = self._pieces[3].strip()
        return [] if listed in ("", "void") else list(map(_parameter, listed.split(",")))

    @property
    def inputs(self) -> list[Part]:
        return list(map(_part, self.arguments))

    @property
    def outputs(self) -> list[Part]:
        return list(map(_part, self.answer))

    @property
    def _pieces(self) -> re.Match[str]:
        if match := _SIGNATURE.fullmatch(self.signature):
            return match
        raise ValueError("signature must be a C declaration, such as void f(float *x, int n)")


def _parameter(text: str) -> Parameter:
    match = _PARAMETER.fullmatch(text)
    if not match or match[1] not in TYPES:
        raise ValueError(f"`{text.strip()}` needs a name, and a type from: {', '.join(TYPES)}")
    return Parameter(match[3], match[1], "*" in match[2])


def _part(text: str) -> Part:
    if not (match := _PART.fullmatch(text)):
        raise ValueError(f"`{text}` should look like x, a[m, n] or times{{first, second}}")
    if keys := tuple(re.findall(r"\w+", match[3] or "")):
        return Part(match[1], (str(len(keys)),), keys)
    return Part(match[1], None if match[2] is None else tuple(re.findall(r"\w+", match[2])))

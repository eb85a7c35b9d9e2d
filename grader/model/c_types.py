"""The C types that a signature may use, each as a NumPy type with the same layout."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from grader.model import c_text

SCALARS = {
    "float": "f4",
    "double": "f8",
    "__half": "f2",
    "bool": "?",
    "char": "i1",
    "signed char": "i1",
    "unsigned char": "u1",
    "short": "i2",
    "unsigned short": "u2",
    "int": "i4",
    "unsigned int": "u4",
    "long": "i8",
    "unsigned long": "u8",
    "long long": "i8",
    "unsigned long long": "u8",
}
# Spelt out, so that our call of the function needs no header that the student left out.
_ALIASES = {
    "half": "__half",
    "half2": "__half2",
    "_Bool": "bool",
    "unsigned": "unsigned int",
    "uint": "unsigned int",
    "uchar": "unsigned char",
    "ushort": "unsigned short",
    "size_t": "unsigned long",
    "ssize_t": "long",
    "ptrdiff_t": "long",
    "int8_t": "signed char",
    "int16_t": "short",
    "int32_t": "int",
    "int64_t": "long",
    "uint8_t": "unsigned char",
    "uint16_t": "unsigned short",
    "uint32_t": "unsigned int",
    "uint64_t": "unsigned long",
}
_LANES = {
    "char": "i1",
    "uchar": "u1",
    "short": "i2",
    "ushort": "u2",
    "int": "i4",
    "uint": "u4",
    "long": "i8",
    "ulong": "u8",
    "longlong": "i8",
    "ulonglong": "u8",
    "float": "f4",
    "double": "f8",
    "__half": "f2",
}
_QUALIFIERS = re.compile(r"\b(const|volatile|struct|(__)?restrict(__)?)\b|std::")
_STRUCT = re.compile(r"(?:typedef\s+)?\bstruct\s*(\w*)\s*\{([^{}]*)\}\s*(\w*)\s*;")
_MEMBER = re.compile(r"\s*([\w: ]*?)\s*\b(\w+)\s*((?:\[\s*\d+\s*\]\s*)*)")
_MAX_ALIGNMENT = 16

Structs = Mapping[str, str]  # the text of each one's members, by its name


def plain_name(words: str) -> str:
    """Without qualifiers, and by one spelling."""
    name = " ".join(_QUALIFIERS.sub(" ", words).split())
    name = re.sub(r"(?<=long) int$|(?<=short) int$|^signed (?!char)", "", name)
    return _ALIASES.get(name, name)


def structs_in(text: str) -> dict[str, str]:
    found = _STRUCT.findall(c_text.without_comments(text))
    return {name: body for tag, body, alias in found for name in (tag, alias) if name}


def without_structs(text: str) -> str:
    return _STRUCT.sub("", c_text.without_comments(text))


def is_built_in(name: str) -> bool:
    return name in SCALARS or _vector(name) is not None


def dtype_of(name: str, structs: Structs) -> np.dtype[Any]:
    """A vector type such as float4 adds a last axis to an array. A structure has named fields."""
    return _layout(name, structs)[0]


def _vector(name: str) -> np.dtype[Any] | None:
    lane, lanes = _LANES.get(name[:-1]), name[-1:]
    return np.dtype((lane, (int(lanes),))) if lane and lanes in "1234" else None


def _layout(name: str, structs: Structs) -> tuple[np.dtype[Any], int]:
    """With its alignment."""
    if name in SCALARS:
        return np.dtype(SCALARS[name]), np.dtype(SCALARS[name]).itemsize
    if (vector := _vector(name)) is not None:
        whole = min(vector.itemsize, _MAX_ALIGNMENT)
        return vector, vector.base.itemsize if vector.shape == (3,) else whole
    if name not in structs:
        raise ValueError(
            f"`{name}` is no number, vector type or structure that is known. "
            f"If it is a structure, write `struct {name} {{ ... }};` in front of the signature"
        )
    others = {other: body for other, body in structs.items() if other != name}
    fields: dict[str, tuple[np.dtype[Any], int]] = {}
    end, widest = 0, 1
    for declaration in filter(str.strip, structs[name].split(";")):
        kind = ""
        for text in declaration.split(","):
            if not (member := _MEMBER.fullmatch(text)):
                raise ValueError(f"{name} can hold only numbers and arrays, not `{text.strip()}`")
            kind = plain_name(member[1]) or kind
            dtype, alignment = _layout(kind, others)
            if shape := tuple(map(int, re.findall(r"\d+", member[3]))):
                dtype = np.dtype((dtype.base, shape + dtype.shape))
            start = end + -end % alignment
            fields[member[2]] = dtype, start
            end, widest = start + dtype.itemsize, max(widest, alignment)
    formats, offsets = ([field[n] for field in fields.values()] for n in (0, 1))
    layout: Any = {"names": list(fields), "formats": formats, "offsets": offsets}
    return np.dtype(layout | {"itemsize": end + -end % widest}), widest

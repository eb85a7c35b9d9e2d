"""What a kernel's mangled name tells."""

import re

_LIBRARY_NAMESPACE = re.compile(r"_ZN(3cub|6thrust|7cutlass|8internal)\d")


def function_name(symbol: str) -> str:
    """The last name in a mangled one: `_ZN4heat4stepB2v1...` gives `step`."""
    symbol = _unprefixed(symbol)
    name, rest = symbol, re.sub(r"^_ZN?", "", symbol) if symbol.startswith("_Z") else ""
    while length := re.match(r"L?(\d+)", rest):
        end = length.end() + int(length[1])
        # Only a nested name has several parts. After a plain one come its parameters' types.
        name, rest = rest[length.end() : end], rest[end:] if symbol.startswith("_ZN") else ""
    return name


def is_in_library(symbol: str) -> bool:
    return bool(_LIBRARY_NAMESPACE.match(_unprefixed(symbol)))


def _unprefixed(symbol: str) -> str:
    """In relocatable code, a static kernel's name begins with a tag of its file's."""
    tag = re.match(r"__nv_static_(\d+)_", symbol)
    return symbol[tag.end() + int(tag[1]) + 1 :] if tag else symbol

"""What checks can call in code that has no `main`: its outermost functions, or else its kernels."""

import ast
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from grader.authoring.c_functions import Function, functions_in
from grader.model import c_text, c_types
from grader.model.interface import Interface

_LINKAGE = re.compile(
    r"\b(extern|inline|static|__host__|__global__|__kernel|kernel(?= void)|__global|__constant"
    r"|global(?=\s+\w))\b|__launch_bounds__\s*\([^()]*\)"
)
_BLOCK_SIZE = re.compile(
    r"(?:#\s*define\s+|\bint\s+)(\w*(?:block|tile|thread|tpb|section)\w*)[\s=(]+(\d+)\b",
    re.IGNORECASE,
)


class Entry(NamedTuple):
    name: str
    is_kernel: bool
    parameters: str  # as written
    interface: Interface | None = None  # with only its signature, if that can be read
    code: str = ""  # its body, with those of the functions that it calls
    block_sizes: tuple[int, ...] = ()  # that the file names

    @property
    def memories(self) -> tuple[str, ...]:
        """That a function's pointers may point into, the likelier first."""
        names = (
            "|".join(each.name for each in self.interface.parameters if each.is_pointer)
            if self.interface
            else ""
        )
        is_copied = re.search(
            rf"cudaMemcpy\w*\([^,;]*,[^,;]*\b({names})\b[^;]*HostToDevice", self.code
        )
        is_on_host = is_copied or not re.search(r"<<<|\bcu[a-z]+[A-Z]|device_ptr", self.code)
        return ("host", "device") if is_on_host else ("device", "host")


def entries_in(solved: Mapping[str, str], starter: Mapping[str, str], code: str) -> list[Entry]:
    """Those that the starter has too, and that the solution changes. `code` is all there is."""
    if any(name.endswith(".py") for name in solved):
        return [
            entry
            for name, text in solved.items()
            if name.endswith(".py")
            for entry in _in_python(text, starter[name])
        ]
    functions = {each.name: each for text in solved.values() for each in functions_in(text)}
    blank = {
        each.name: each.body.split() for text in starter.values() for each in functions_in(text)
    }
    reached = {name: _reached(each, functions) for name, each in functions.items()}
    called = {other.name for name in functions for other in reached[name][1:]}
    changed = [
        each
        for name, each in functions.items()
        if name in blank and any(f.body.split() != blank.get(f.name) for f in reached[name])
    ]
    hosts = [
        f for f in changed if not f.is_on_device and f.name not in called and "static" not in f.head
    ]
    constants = _BLOCK_SIZE.findall(c_text.without_comments(code))
    entries = []
    for function in hosts or [each for each in changed if each.is_kernel]:
        body = "\n".join(each.body for each in reached[function.name])
        used = [int(size) for name, size in constants if re.search(rf"\b{name}\b", body)]
        parameters, sizes = " ".join(function.parameters.split()), tuple(dict.fromkeys(used))
        interface = _interface(function, code)
        entries.append(Entry(function.name, function.is_kernel, parameters, interface, body, sizes))
    return entries


def _reached(start: Function, functions: Mapping[str, Function]) -> list[Function]:
    found = [start]
    for function in found:  # which grows
        names = dict.fromkeys(re.findall(r"\w+", function.body))
        found += [functions[n] for n in names if n in functions and functions[n] not in found]
    return found


def _interface(function: Function, code: str) -> Interface | None:
    text = _LINKAGE.sub("", f"{function.head} @({function.parameters})").replace("@", function.name)
    signature, structs = (
        " ".join(text.split()).replace("( ", "(").replace(" )", ")"),
        c_types.structs_in(code),
    )
    with suppress(ValueError):
        interface = Interface(signature)
        for name in interface.struct_names:
            c_types.dtype_of(name, structs)
        return interface
    return None


def _in_python(solved: str, starter: str) -> Iterator[Entry]:
    try:
        functions = [each for each in ast.parse(solved).body if isinstance(each, ast.FunctionDef)]
    except (SyntaxError, ValueError):
        return
    used = {
        n.id for f in functions for n in ast.walk(f) if isinstance(n, ast.Name) and n.id != f.name
    }
    for function in functions:
        text = ast.unparse(function)
        is_offered = re.search(rf"\bdef {function.name}\b", starter)
        if is_offered and function.name not in used and "device=True" not in text:
            is_kernel = bool(re.search(r"cuda\.(jit|grid|threadIdx)", text))
            yield Entry(function.name, is_kernel, ast.unparse(function.args))

"""`printf` in a kernel."""

import ctypes
import re
import struct
import sys

from grader.vgpu.memory import Memory
from grader.vgpu.runtime.jit import jit

_MAX_TEXT_BYTES = 4096
_CONVERSION = re.compile(r"%([-+ #0]*\d{0,3}(?:\.\d{1,3})?)(h*|l*)([diuxXofFeEgGcsp%])")


def print_from_kernel(memory: Memory, thread: int, format_address: int, values: int) -> None:
    def read(address: int, nbytes: int) -> bytes:
        start, available = memory.raw_bytes(address, thread)
        return ctypes.string_at(start, min(nbytes, available)) if available else b""

    def text(address: int) -> str:
        return read(address, _MAX_TEXT_BYTES).partition(b"\0")[0].decode(errors="replace")

    offset = 0

    def convert(match: re.Match[str]) -> str:
        nonlocal offset
        flags, length, letter = match.groups()
        if letter == "%":
            return "%"
        if letter in "fFeEgG":
            code = "d"
        else:
            code = "q" if length.startswith("l") or letter in "sp" else "i"
            code = code if letter in "di" else code.upper()
        width = struct.calcsize(code)
        offset += -offset % width + width
        (value,) = struct.unpack(code, read(values + offset - width, width).ljust(width, b"\0"))
        if letter in "sc":
            return f"%{flags}s" % (text(value) if letter == "s" else chr(value % 256))
        return str(f"%{flags}{letter.replace('p', 'x')}" % value)

    written = sys.stdout.write(_CONVERSION.sub(convert, text(format_address)))
    jit().set(printed_characters=jit()["printed_characters"] + max(written or 0, 1))

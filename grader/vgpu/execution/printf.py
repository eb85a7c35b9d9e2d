"""`printf` in a kernel."""

import re
import struct
import sys

from grader.vgpu.execution.core import Core

_MAX_TEXT_BYTES = 4096
_CONVERSION = re.compile(r"%([-+ #0]*\d{0,3}(?:\.\d{1,3})?)(h*|l*|z)([diuxXofFeEgGcsp%])")


def text_at(core: Core, address: int) -> str:
    return core.read(address, _MAX_TEXT_BYTES).partition(b"\0")[0].decode(errors="replace")


def print_from_kernel(core: Core, format_address: int, values: int) -> None:
    offset = 0

    def convert(match: re.Match[str]) -> str:
        nonlocal offset
        flags, length, letter = match.groups()
        if letter == "%":
            return "%"
        if letter in "fFeEgG":
            code = "d"
        else:
            code = "q" if length[:1] in ("l", "z") or letter in "sp" else "i"
            code = code if letter in "di" else code.upper()
        width = struct.calcsize(code)
        offset += -offset % width + width
        packed = core.read(values + offset - width, width).ljust(width, b"\0")
        (value,) = struct.unpack(code, packed)
        if letter in "sc":
            return f"%{flags}s" % (text_at(core, value) if letter == "s" else chr(value % 256))
        return f"{value:#x}" if letter == "p" else str(f"%{flags}{letter}" % value)

    written = sys.stdout.write(_CONVERSION.sub(convert, text_at(core, format_address)))
    core.set(characters_left=core["characters_left"] - max(written or 0, 1))

"""Finds the PTX in what a compiler has made."""

import ctypes
import struct

from grader.vgpu.errors import Unsupported
from grader.vgpu.frontends.cudart.calls import Error, Refused, read

SEPARATOR = "\n// the next file\n"  # between the texts that a linker has been given

_FAT_MAGIC = b"\x50\xed\x55\xba"
_PTX_ENTRY = 1


def ptx_at(address: int) -> str:
    if read("4s", address) != (_FAT_MAGIC,):
        return ptx_of(ctypes.string_at(address))
    return ptx_of(ctypes.string_at(address, sum(read("6xHQ", address))))


def ptx_of(image: bytes) -> str:
    """A fat binary is a header, and then entries that each begin with their kind and sizes."""
    if not image.startswith((_FAT_MAGIC, b"\x7fELF", b"!<arch>")):
        if b".target" not in image:
            raise Refused(Error.InvalidKernelImage, "That is neither PTX nor compiled code.")
        return image.partition(b"\0")[0].decode(errors="replace")
    offset = struct.unpack_from("6xH", image)[0] if image.startswith(_FAT_MAGIC) else len(image)
    while offset + 16 <= len(image):
        kind, _, header_bytes, entry_bytes = struct.unpack_from("HHIQ", image, offset)
        offset += max(header_bytes + entry_bytes, 16)
        text = image[offset - entry_bytes : offset].partition(b"\0")[0]
        if kind == _PTX_ENTRY and b"\n.target " in text:
            return text.decode(errors="replace")
    raise Unsupported("a program that was compiled without uncompressed PTX")

"""The numbers that Python, the lowered kernels and the .ll files agree on.

A pointer carries its region, so a stray access cannot land in a neighbour. The offset is biased
by half its range, so that a negative index keeps the region too.

    device memory     tag:8   region:16   offset:40
    shared and local          region:8    offset:24      (compilers keep these in 32 bits)

A tag other than 0 says that an index was outside its axis, and selects a note about it.

Each cell of memory has a mark (sites.py) and two stamps, of its last write and of a read:

    tick:37   atomic:1   thread:10   site:16
"""

from enum import IntEnum

from grader.model import poison
from grader.vgpu import sites

REGIONS = 1 << 16
BLOCK_REGIONS = 1 << 8
OFFSET_BITS = 40
BLOCK_OFFSET_BITS = 24
TAG_SHIFT = 56
TAGS = 127

THREAD_SHIFT = 16
ATOMIC_BIT = 1 << 26
TICK = 1 << 27
MAX_THREADS = 1024

# An instruction is one step. An access or a pause costs the host about this many more.
HEAVY_STEPS = 24
MAX_PRINTED = 256 << 10  # characters from kernels; more than any report keeps


class State(IntEnum):
    READY = 0
    DONE = 1
    AT_BARRIER = 2
    AT_WARP_BARRIER = 3
    OUT_OF_FUEL = 4
    TRAPPED = 5


class Event(IntEnum):
    """What the runtime tells Python. The comments give the two details."""

    STRAY_READ = 0  # address, width
    STRAY_WRITE = 1  # address, width
    READ_AFTER_WRITE = 2  # address, the other stamp
    WRITE_AFTER_READ = 3
    WRITE_AFTER_WRITE = 4
    DIVERGENCE = 5  # the two threads
    UNSET_USE = 6
    UNSET_LOAD = 7  # address
    PRINT = 8  # the addresses of the format and of the values


def device_address(region: int) -> int:
    return (2 * region + 1) << (OFFSET_BITS - 1)


def block_address(region: int) -> int:
    return (2 * region + 1) << (BLOCK_OFFSET_BITS - 1)


def split(address: int) -> tuple[int, int]:
    """An address's region and offset, whatever its tag."""
    address %= 1 << TAG_SHIFT
    if address < 1 << 32:
        region = address >> BLOCK_OFFSET_BITS
        return region, address - block_address(region)
    region = address >> OFFSET_BITS
    return region, address - device_address(region)


# Substituted for $NAME in the .ll files.
CONSTANTS = (
    {member.name: int(member) for member in (*State, *Event)}
    | {name: value for name, value in globals().items() if name.isupper()}
    | {
        "MARK_UNSET": sites.MARK_UNSET,
        "MARK_KERNEL": sites.MARK_KERNEL,
        "FIRST_SITE": sites.FIRST_SITE,
        "SITE_LIMIT": sites.SITE_LIMIT,
        "UNSET_WORD": poison.UNSET,
        "SPOILT_WORDS": poison.SPOILT << 32 | poison.SPOILT,
    }
)

"""The Python side of harness.c: the calls that cross, the stack, and fenced memory."""

import ctypes
import hashlib
import mmap
import re
from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from grader.model import poison
from grader.worker.compilers import commands, stubs

Words = Sequence[int]
Handler = Callable[[str, Words], int]

# What harness.c takes over from the C and C++ libraries, to fence the submission's arrays.
ALLOCATORS = (
    *("malloc", "calloc", "realloc", "free", "getline", "getdelim", "__getdelim"),
    *("_Znam", "_Znwm", "_ZdaPv", "_ZdaPvm", "_ZdlPv", "_ZdlPvm"),
)
# And what accesses.c adds.
COPIERS = ("memcpy", "memmove")
UNSET_MARKER = "grade_unset_on_host"
WRAPPED = "__wrap_"

_SOURCES = [Path(__file__).with_name(name) for name in ("harness.c", "accesses.c", "leaks.c")]
_PATTERNS = ("UNSET", "PENDING", "VARIABLE")
_FRAMES = 96  # Thrust is deep
_Word = ctypes.c_uint64
_Callback = ctypes.CFUNCTYPE(_Word, ctypes.c_char_p, ctypes.POINTER(_Word))


class AccessFault(IntEnum):
    OVERRUN = 1
    FREED = 2
    TOUCHED = 3


class BadAccess(NamedTuple):
    fault: AccessFault
    start: int
    size: int
    frames: tuple[int, ...]


class Harness:
    """One a process. It defines the submission's missing symbols, and sends them to `handler`."""

    def __init__(
        self, core: Path, answered: Iterable[str], noted: Iterable[str], handler: Handler
    ) -> None:
        """`core` comes from `compiled_core`."""
        lines = [f'ANSWERED({name}, "{name.removeprefix(WRAPPED)}")' for name in answered]
        lines += [f'NOTED({name}, "{name.removeprefix(WRAPPED)}")' for name in noted]
        self.library = library = ctypes.CDLL(str(_linked(core, lines)), ctypes.RTLD_GLOBAL)
        library.grade_allocate.restype = library.grade_real.restype = _Word
        library.grade_room.restype = ctypes.c_int64
        self._folder = core.parent
        self._real: dict[str, int] = {}
        self._bad_access = (_Word * (4 + _FRAMES)).in_dll(library, "grade_bad_access")
        self._must_leave = ctypes.c_int.in_dll(library, "grade_must_leave")
        self.polls_fail_until = ctypes.c_double.in_dll(library, "grade_polls_fail_until")
        self._callback = _Callback(lambda name, words: handler(name.decode(), words))
        library.grade_start(self._callback, commands.find("addr2line").encode())

    def load(self, path: Path) -> ctypes.CDLL:
        """From now on, the submission's frames are those of this library."""
        self._must_leave.value = 0
        self._submission = path
        self.library.grade_load(bytes(path))
        return ctypes.CDLL(str(path))

    def real(self, name: str) -> int:
        """The address of a noted function."""
        if name not in self._real:
            self._real[name] = self.library.grade_real(name.encode())
        return self._real[name]

    def library_of(self, names: re.Pattern[bytes]) -> Path:
        """For dlopen. It sends the handler every such function that the submission spells out."""
        found = sorted({name.decode() for name in names.findall(self._submission.read_bytes())})
        return self.library_with(found, "opened.so")

    def library_with(self, names: Iterable[str], soname: str, versions: Iterable[str] = ()) -> Path:
        """It sends these functions to the handler, whichever of the versions a caller asks for."""
        return stubs.library(names, self._folder, soname, versions)

    def call(self, entry: object, slots: Words) -> None:
        self._must_leave.value = 0
        self.library.grade_call(entry, (_Word * (len(slots) + 1))(*slots))

    def leave(self) -> None:
        """The call ends as soon as the handler returns."""
        self._must_leave.value = 1

    def frames(self) -> tuple[int, ...]:
        offsets = (_Word * _FRAMES)()
        return tuple(offsets[: self.library.grade_frames(offsets, _FRAMES)])

    def allocate(self, nbytes: int, alignment: int = 64) -> int:
        if address := self.library.grade_allocate(_Word(nbytes), _Word(alignment), 0):
            return int(address)
        raise MemoryError(f"There is no room for {nbytes:,} bytes.")

    def release(self, address: int) -> None:
        self.library.grade_release(_Word(address))

    def room(self, address: int) -> int | None:
        """How many bytes from here on belong to the array, if it is a fenced one."""
        room: int = self.library.grade_room(_Word(address))
        return None if room < 0 else room

    def forbid_writes(self, address: int) -> None:
        self.library.grade_protect(_Word(address), mmap.PROT_READ)

    def take_bad_access(self) -> BadAccess | None:
        if not self._bad_access[0]:
            return None
        fault, start, size, depth, *frames = self._bad_access
        self._bad_access[0] = 0
        return BadAccess(AccessFault(fault), start, size, tuple(frames[:depth]))


def compiled_core(folder: Path) -> Path:
    """The part that every submission shares, in a new folder. It can be made beside the build."""
    patterns = (f"#define {name} {getattr(poison, name)}u" for name in _PATTERNS)
    folder.mkdir()
    text = "\n".join([*patterns, *map(Path.read_text, [*_SOURCES, stubs.POLLS])])
    return stubs.compiled(text, folder, "harness.o", ["-O1", "-c"])


def _linked(core: Path, lines: list[str]) -> Path:
    identity = f"// {hashlib.sha256(core.read_bytes()).hexdigest()}"  # for the cache
    text = "\n".join([identity, stubs.SOURCE.read_text(), *lines, ""])
    return stubs.compiled(
        text, core.parent, "harness.so", ["-shared", core.name, "-ldl", "-pthread"]
    )

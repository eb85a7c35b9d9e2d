"""Turns offsets in a compiled submission into the student's lines."""

import re
import subprocess
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from grader.model.finding import Location
from grader.worker.compilers import commands
from grader.worker.lines.locator import StudentFiles

_PLACE = re.compile(r"(/.+):(\d+)(?: \(discriminator \d+\))?")
_NOWHERE = 1 << 47


class Lines:
    """Keeps addr2line running, since it takes long to read a large library."""

    def __init__(self, library: Path, files: StudentFiles) -> None:
        self._files = files
        self._known: dict[int, list[Location | None]] = {}
        self._lock = threading.Lock()
        command = [commands.find("addr2line"), "--addresses", "--inlines", "-e", str(library)]
        pipe = subprocess.PIPE
        self._resolver = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
        )
        with suppress(BrokenPipeError):
            self._places(_NOWHERE)
            return
        raise commands.missing("The program addr2line does not work here.", "Reinstall binutils.")

    def innermost(self, offsets: Iterable[int]) -> Location | None:
        return self._files.first_own(where for offset in offsets for where in self._at(offset))

    def _at(self, offset: int) -> list[Location | None]:
        if offset not in self._known:
            with self._lock:
                self._known[offset] = self._places(offset)
        return self._known[offset]

    def _places(self, offset: int) -> list[Location | None]:
        """An answer has a line for each inlined call, so a second question marks its end."""
        assert self._resolver.stdin and self._resolver.stdout
        self._resolver.stdin.write(b"%x\n%x\n" % (offset, _NOWHERE))
        self._resolver.stdin.flush()
        places: list[Location | None] = []
        addresses = 0
        for line in self._resolver.stdout:
            addresses += line.startswith(b"0x")
            if addresses == 2:
                self._resolver.stdout.readline()
                return [where for where in places if where and where.line]
            if match := _PLACE.fullmatch(line.decode(errors="replace").rstrip()):
                places.append(self._files.resolve(match[1], int(match[2])))
        raise BrokenPipeError("addr2line has ended")

"""Reads what a worker prints, keeping the start for the report and the end to explain a crash."""

import codecs
import contextlib
import threading
from typing import IO, Any

from grader.model.text import plain

_TAIL_BYTES = 64 << 10


class Output:
    def __init__(self, stream: IO[bytes], limit: int, echo: IO[str] | None = None) -> None:
        self._echo = echo
        self.total = 0
        self._limit = limit
        self._head = b""
        self._tail = b""
        self._reader = threading.Thread(target=self._drain, args=(stream,), daemon=True)
        self._reader.start()

    @property
    def head(self) -> str:
        return self._head.decode(errors="replace")

    def tail(self) -> str:
        """Call this once the worker has ended."""
        self._reader.join(5)
        return self._tail.decode(errors="replace")

    def _drain(self, stream: Any) -> None:
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        with stream:
            while chunk := stream.read1(_TAIL_BYTES):
                if self._echo:
                    text = decoder.decode(chunk)
                    with contextlib.suppress(OSError):  # its reader has gone
                        print(plain(text, 10 * len(text)), end="", file=self._echo, flush=True)
                self.total += len(chunk)
                self._head += chunk[: self._limit - len(self._head)]
                self._tail = (self._tail + chunk)[-_TAIL_BYTES:]

"""Machine code from earlier workers, by a digest of all that went into it."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from grader.model.messages import MAX_BUILT, MAX_BUILT_BYTES

_DIGEST_BYTES = 32


class CodeCache:
    def __init__(self) -> None:
        self.folder: Path | None = None
        self._new: dict[str, bytes] = {}

    def get(self, recipe: bytes, build: Callable[[], bytes]) -> bytes:
        if self.folder is None:
            return build()
        name = hashlib.sha256(recipe).hexdigest()
        path = self.folder / name
        entry = path.read_bytes() if path.is_file() else b""
        code = entry[_DIGEST_BYTES:]
        if entry != _with_checksum(code):  # absent, or damaged
            code = build()
            if len(self._new) < MAX_BUILT and len(_with_checksum(code)) <= MAX_BUILT_BYTES:
                self._new[name] = _with_checksum(code)
        return code

    def take_new(self) -> dict[str, bytes]:
        new, self._new = self._new, {}
        return new


def _with_checksum(code: bytes) -> bytes:
    return hashlib.sha256(code).digest() + code


CODE_CACHE = CodeCache()

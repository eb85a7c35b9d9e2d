"""Text as any editor, spreadsheet or archiver may have saved it.

chardet names the encoding. It is asked only about text that is not UTF-8 and declares nothing, as
it takes 0.1 s to start and reads only the beginning of a file.
"""

import os
import re
from collections.abc import Sequence
from contextlib import suppress

# With more to choose from, a class list's few names are often misread.
_WINDOWS = ("cp1252", "cp1251", "gb18030")
IN_ZIPS = ("cp437", "cp866", "cp1251", "gb18030")
_WIDE = ("utf-16", "utf-16-le", "utf-16-be", "utf-32")
_NOT_LATIN = re.compile(rb"[\x80-\xff]{3}")
_DECLARATION = re.compile(r"\A((?:[ \t\f]*(?:#.*)?\n)??[ \t\f]*#.*?coding[:=][ \t]*)([-\w.]+)")


def decoded(content: bytes) -> str:
    """With plain line feeds. Never fails."""
    if b"\0" in content:  # which would pass for UTF-8
        return _as_text(content, _detected(content, _WIDE) or "utf-8", "replace")
    with suppress(ValueError):
        return _as_text(content, "utf-8")
    with suppress(ValueError, LookupError):
        if declared := _DECLARATION.match(_as_text(content[:400], "latin-1")):
            return _as_text(content, declared[2])
    return _as_text(content, code_page(content), "replace")


def file_name(name: str) -> str:
    """Python keeps the bytes of a name that is not UTF-8 as surrogates, which cannot be shown."""
    return decoded(os.fsencode(name))


def code_page(content: bytes, among: Sequence[str] = _WINDOWS) -> str:
    """Judged by the lines in another script alone: amid much ASCII, chardet says cp1252."""
    sample = b"\n".join(filter(_NOT_LATIN.search, content.splitlines()))
    return _detected(sample, among) or among[0]


def as_utf8(text: str) -> bytes:
    """A declaration of another encoding would now be wrong, so it is changed too."""
    return _DECLARATION.sub(r"\1utf-8", text).encode(errors="replace")


def _detected(content: bytes, among: Sequence[str]) -> str | None:
    import chardet

    found = chardet.detect(
        content, include_encodings=among, no_match_encoding=None, empty_input_encoding=None
    )
    return found["encoding"]


def _as_text(content: bytes, encoding: str, errors: str = "strict") -> str:
    text = content.decode(encoding, errors).lstrip("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n")

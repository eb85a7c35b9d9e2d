"""Text as any editor, spreadsheet or archiver may have saved it."""

import re
from collections.abc import Sequence
from contextlib import suppress

# With more to choose from, a class list's few names are often misread.
_WINDOWS = ("cp1252", "cp1251", "gb18030")
IN_ZIPS = ("cp437", "cp866", "cp1251", "gb18030")
_WIDE = ("utf-16", "utf-16-le", "utf-16-be", "utf-32")
_OTHER_SCRIPT = re.compile(rb"[\x80-\xff]{3}")
_DECLARATION = re.compile(r"\A((?:[ \t\f]*(?:#.*)?\n)??[ \t\f]*#.*?coding[:=][ \t]*)([-\w.]+)")


def decoded(content: bytes) -> str:
    """With plain line feeds. Never fails."""
    if b"\0" in content:
        return _as_text(content, _detected(content, _WIDE) or "utf-8", "replace")
    declared = _DECLARATION.match(_as_text(content[:400], "latin-1"))
    for encoding in ("utf-8", *([declared[2]] if declared else [])):  # Python's own rule
        with suppress(ValueError, LookupError):
            return _as_text(content, encoding)
    return _as_text(content, code_page(content), "replace")


def code_page(content: bytes, among: Sequence[str] = _WINDOWS) -> str:
    """Of text that is not UTF-8. A lone accent tells nothing, and ASCII drowns what does."""
    telling = b"\n".join(filter(_OTHER_SCRIPT.search, content.splitlines()))
    return _detected(telling, among) or among[0]


def as_utf8(text: str) -> bytes:
    """A declaration of another encoding would now be wrong, so it is changed too."""
    return _DECLARATION.sub(r"\1utf-8", text).encode(errors="replace")


def _detected(content: bytes, among: Sequence[str]) -> str | None:
    import chardet  # slow, and nearly all text is UTF-8

    found = chardet.detect(
        content, include_encodings=among, no_match_encoding=None, empty_input_encoding=None
    )
    return found["encoding"]


def _as_text(content: bytes, encoding: str, errors: str = "strict") -> str:
    text = content.decode(encoding, errors).lstrip("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n")

"""Text as any editor may have saved it."""

import codecs
import re

# UTF-32 first: its little-endian mark begins with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_DECLARATION = re.compile(r"\A((?:[ \t\f]*(?:#.*)?\n)??[ \t\f]*#.*?coding[:=][ \t]*)([-\w.]+)")


def decoded(content: bytes) -> str:
    """With plain line feeds. Never fails, since Latin-1 reads any bytes."""
    for encoding in _candidates(content):
        try:
            return _with_line_feeds(content.decode(encoding).lstrip("\ufeff"))
        except (ValueError, LookupError):
            continue
    return _with_line_feeds(content.decode("latin-1"))


def as_utf8(text: str) -> bytes:
    """A declaration of another encoding would now be wrong, so it is changed too."""
    return _DECLARATION.sub(r"\1utf-8", text).encode(errors="replace")


def _candidates(content: bytes) -> list[str]:
    marked = [encoding for mark, encoding in _MARKS.items() if content.startswith(mark)]
    # Code is mostly ASCII, so UTF-16 with no mark has a zero in every other byte.
    even, odd = content[0:400:2], content[1:400:2]
    if odd.count(0) > len(odd) / 2 > even.count(0):
        marked.append("utf-16-le")
    elif even.count(0) > len(even) / 2 > odd.count(0):
        marked.append("utf-16-be")
    declared = _DECLARATION.match(_with_line_feeds(content[:400].decode("latin-1")))
    return [*marked, "utf-8", *([declared[2]] if declared else []), "cp1252"]


def _with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")

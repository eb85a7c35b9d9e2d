"""Makes untrusted text safe to store and to show."""

import re
import unicodedata

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
# Controls, invisible formatting (bidirectional overrides) and lone surrogates.
_HIDDEN_CATEGORIES = ("Cc", "Cf", "Cs", "Zl", "Zp")


def plain(text: str, limit: int = 2000) -> str:
    """At most `limit` characters, with anything that a terminal would obey spelt out."""
    text = _COLOUR.sub("", text[: limit * 2]).replace("\r\n", "\n").expandtabs(4)
    shown = "".join(map(_visible, text))
    return shown if len(shown) <= limit else shown[: limit - 1] + "…"


def _visible(character: str) -> str:
    if character != "\n" and unicodedata.category(character) in _HIDDEN_CATEGORIES:
        return ascii(character)[1:-1]
    return character


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"

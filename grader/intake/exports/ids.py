"""Makes ids that can name files, on any file system."""

import hashlib
import re
import unicodedata
from collections import Counter

from grader.intake.exports.attempts import StudentWork

_MAX_BYTES = 120
_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)  # by Windows


def make_safe_and_unique(students: list[StudentWork]) -> None:
    """An id depends on no other entry, unless the two would be the same."""
    for work in students:
        work.entry.id = _safe(work.entry.id)
    uses = Counter(_folded(work.entry.id) for work in students)
    for work in students:
        if uses[_folded(work.entry.id)] > 1:
            work.entry.notes.append(f"Another entry has an id like {work.entry.id}.")
            work.entry.id += _hash_suffix(min(work.export_names))


def _safe(wanted: str) -> str:
    seen = "".join(letter if letter.isprintable() else "_" for letter in wanted)
    safe = re.sub(r'[<>:"/\\|?*]', "_", seen).encode()[:_MAX_BYTES].decode(errors="ignore")
    safe = safe.strip(". ")
    if safe == wanted and safe and not _RESERVED.match(safe):
        return safe
    return safe.replace(".", "_") + _hash_suffix(wanted)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text.upper().casefold())


def _hash_suffix(text: str) -> str:
    return "_" + hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]

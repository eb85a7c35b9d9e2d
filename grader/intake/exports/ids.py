"""Makes ids that can name files, on any file system."""

import hashlib
import re
import unicodedata
from collections import Counter

from grader.intake.exports.attempts import Parcel

_MAX_BYTES = 120
_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)  # by Windows


def settle(parcels: list[Parcel]) -> None:
    """An id depends on no other entry, unless the two would be the same."""
    for parcel in parcels:
        parcel.entry.id = _safe(parcel.entry.id)
    uses = Counter(_folded(parcel.entry.id) for parcel in parcels)
    for parcel in parcels:
        if uses[_folded(parcel.entry.id)] > 1:
            parcel.entry.notes.append(f"Another entry has an id like {parcel.entry.id}.")
            parcel.entry.id += _mark(min(parcel.tops))


def _safe(wish: str) -> str:
    seen = "".join(letter if letter.isprintable() else "_" for letter in wish)
    safe = re.sub(r'[<>:"/\\|?*]', "_", seen).encode()[:_MAX_BYTES].decode(errors="ignore")
    safe = safe.strip(". ")
    if safe == wish and safe and not _RESERVED.match(safe):
        return safe
    return safe.replace(".", "_") + _mark(wish)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text.upper().casefold())


def _mark(text: str) -> str:
    return "_" + hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]

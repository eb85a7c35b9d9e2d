"""Keeps the files that staff mark by hand, in files/ID/.

A browser goes by a file's suffix, so only suffixes under which nothing runs are kept. A page, a
drawing or a script becomes text, and anything else goes into a zip.
"""

import re
from pathlib import PurePosixPath

from grader.batch import file_bundle
from grader.batch.folder import BatchFolder
from grader.intake import file_tree, own_files
from grader.intake.exports.chosen_attempt import ChosenAttempt
from grader.intake.exports.named_files import suffix_of
from grader.intake.file_tree import Member
from grader.model.atomic_write import write_atomically
from grader.model.batch import Document
from grader.model.errors import UsageError
from grader.model.text import plain
from grader.report import output_folder

MAX_BYTES = own_files.MAX_PACKED_BYTES
MAX_FILES = 10  # that may be meant by one name
_INERT = {".pdf", ".txt", ".png", ".jpg", ".jpeg", ".gif", ".mp4", ".zip"}
_INERT |= {".docx", ".xlsx", ".pptx"}  # these cannot hold macros


def store(folder: BatchFolder, chosen: ChosenAttempt) -> None:
    """And lists them in the attempt's entry."""
    entry, (found, are_all) = chosen.entry, chosen.documents()
    for wanted, (members, is_guess, _) in sorted(found.items()):
        if len(members) > MAX_FILES:
            entry.notes.append(f"Of the files that may be {wanted}, only {MAX_FILES} are kept.")
        for member in members[:MAX_FILES]:
            name = plain(member.path, 200)
            try:
                file, content = _harmless(wanted, suffix_of(member.path), _read(member))
            except (UsageError, *file_tree.READ_ERRORS) as error:
                entry.notes.append(f"{name} is not kept. {plain(str(error), 300)}")
                continue
            if suffix_of(member.path) != suffix_of(wanted):
                entry.notes.append(f"{name} is kept for {wanted}, but is another kind of file.")
            document = Document(wanted=wanted, name=name, file=file, is_guess=is_guess)
            path = folder.document_file(entry, document)
            output_folder.prepare(path.parent)
            if not (path.exists() and path.read_bytes() == content):
                write_atomically(path, content)
            entry.documents.append(document)
    entry.has_only_documents = are_all and bool(entry.documents)


def _read(member: Member) -> bytes:
    if member.size > MAX_BYTES:
        raise UsageError(f"It is over the limit of {MAX_BYTES >> 20} MB.")
    return member.read()


def _harmless(wanted: str, suffix: str, content: bytes) -> tuple[str, bytes]:
    """The name and the content to store. The suffix is the wanted one, or of a known kind."""
    path = PurePosixPath(wanted)
    name = f"{path.stem[:40]}-{file_bundle.sha256(content)[:8]}{suffix[:16]}"
    name = re.sub(r"[^\w.-]|^\.", "_", name)
    if suffix in _INERT:
        return name, content
    if b"\0" not in content:
        return f"{name}.txt", content
    return f"{name}.zip", file_bundle.pack({path.stem + suffix: content})

"""What the columns of a roster or a sheet hold."""

import re

from grader.batch.gradebook.identity import compact
from grader.batch.gradebook.table import Record

# Matched against a whole heading, in lower case and with no spaces, accents or punctuation.
_ROLES = {
    "email": r"(student|user|primary|campus)?e?mail(address|adresse)?|courriel"
    r"|adressede(courriel|messagerie)|(direccionde)?correo(electronico)?"
    r"|(адрес)?(электронн(ая|ои))?почт[аы]|(电子)?邮(箱|件)(地址)?",
    "number": r"sis(user)?id|orgdefinedid|idnumber|idnummer|matrikel(nummer|nr)"
    r"|(student|matriculation|registration|roll)(number|num|no|nr)|学号|индивидуальныиномер",
    "login": r"(sis)?login(id|name)?|user(name)?|netid|uni|(github|gitlab)(user(name)?|login)?"
    r"|логин|用户名",
    "id": r"(student|user|canvas|lms|campus|university)?id|sid|uid|identifier|identifiant",
    "first": r"(first|given|fore)names?|first|vorname|prenom|имя",
    "last": r"(last|family|sur)name|last|nachname|nom|apellidos?|фамилия",
    "name": r"(student|full|sortable|display)?name|student|vollstandigername|nomcomplet"
    r"|nombre(completo)?|фио|полноеимя|студент|姓名|全名",
    "group": r"(group|team)(s|name|id|number)?|gruppe|groupe|grupo|группа|小组",
    "time": r"lastmodifiedsubmission",
    "status": r"status",
}
ID_ROLES = ("id", "number", "login", "email")
# Moodle translates both the heading and the word, which need not end in a space.
_PARTICIPANT = re.compile(r"(?:participant|\D*[^\d!-.:-~])\s*(\d+)", re.IGNORECASE)


def role_of(heading: str) -> str:
    text = compact(heading)
    return next((role for role, pattern in _ROLES.items() if re.fullmatch(pattern, text)), "")


def participant_id(cell: str) -> str:
    found = _PARTICIPANT.fullmatch(cell)
    return found[1] if found else ""


def is_worksheet(header: Record, first_row: Record) -> bool:
    """Moodle's, in any language."""
    if compact(header[0]) == "identifier":
        return bool(participant_id(first_row[0]))
    is_wide = min(header.width, len(first_row.cells)) >= 6 and not participant_id(header[0])
    return is_wide and role_of(header[0]) in ("", "id") and bool(participant_id(first_row[0]))


def header_score(record: Record, following: Record) -> int:
    roles = {role_of(text) for text in record.texts} - {"", "group", "time", "status"}
    return len(roles) + is_worksheet(record, following)

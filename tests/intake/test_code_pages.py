"""Names as Windows saves them, in rosters, sheets, zips and source files."""

import pytest

from gradebooks import Class, entry
from grader.batch.gradebook import students
from grader.intake import encoding, submission
from lms_exports import CODE, read, zipped

NAMES = {
    "cp1251": ["Иванов Иван", "Петрова Мария", "Ким Юлия"],
    "gbk": ["张伟", "王芳", "杨秀英"],
    "cp1252": ["José García", "Jörg Müller", "Søren Kjær"],
}


@pytest.mark.parametrize("others", [0, 200])
@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("page", NAMES)
def test_a_roster_gives_its_names(tmp_path, page, count, others):
    names = NAMES[page][:count] + [f"Student {n}" for n in range(others)]
    rows = "".join(f"{n},{name},user{n}@example.edu\r\n" for n, name in enumerate(names, 1))
    (tmp_path / "roster.csv").write_bytes(f"ID,Name,Email\r\n{rows}".encode(page))
    assert [each.name for each in students.read(tmp_path / "roster.csv")[1]] == names


@pytest.mark.parametrize(("page", "header"), [("cp1251", "ФИО;Логин"), ("gbk", "姓名;学号")])
def test_a_rosters_headings_may_be_in_its_language(tmp_path, page, header):
    (tmp_path / "roster.csv").write_bytes(f"{header}\n{NAMES[page][0]};u17\n".encode(page))
    (student,) = students.read(tmp_path / "roster.csv")[1]
    assert (student.name, student.ids[0].value) == (NAMES[page][0], "u17")


@pytest.mark.parametrize("page", NAMES)
def test_a_sheet_is_matched_by_name_and_written_back_as_it_came(tmp_path, page):
    def sheet(*grades):
        rows = (f"#S{n},{name},{grades[n]},#\n" for n, name in enumerate(NAMES[page]))
        header = "OrgDefinedId,Name,Timing Points Grade,End-of-Line Indicator\n"
        return (header + "".join(rows)).encode(page)

    batch = Class(tmp_path, "brightspace", [(entry("11-5", NAMES[page][1]), 80)])
    assert batch.export("brightspace", sheet("", "", "")) == sheet("", "80.00", "")


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("cp1251", NAMES["cp1251"]),
        ("cp866", NAMES["cp1251"]),
        ("gbk", NAMES["gbk"]),
        ("cp437", NAMES["cp1252"][:2]),
    ],
)
def test_a_zip_made_on_windows_gives_its_names(tmp_path, page, names):
    raw = [name.encode(page) for name in names]
    stand_ins = [letter * len(name) for letter, name in zip("XYZ", raw, strict=False)]
    content = zipped({f"{name}/task.py": CODE for name in stand_ins})
    for stand_in, name in zip(stand_ins, raw, strict=True):
        content = content.replace(stand_in.encode(), name)
    (tmp_path / "class.zip").write_bytes(content)
    assert set(read(tmp_path / "class.zip").entries) == set(names)
    found = submission.read(tmp_path / "class.zip", "task.py", function="solve")
    assert set(found.files) == {f"{name}/task.py" for name in names}


@pytest.mark.parametrize("page", NAMES)
def test_a_comment_in_a_source_file_is_read(page):
    text = f"# {NAMES[page][0]}\n" + CODE * 50
    assert encoding.decoded(text.encode(page)) == text

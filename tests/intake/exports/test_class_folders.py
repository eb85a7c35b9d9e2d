"""Folders of folders and of clones, and what is wrong with one student's part of an export."""

import os
import shutil
import stat
import struct
import subprocess
import unicodedata
import zipfile
from datetime import UTC, datetime

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.intake.exports import chosen_attempt, ids
from grader.intake.exports.attempts import StudentWork
from grader.intake.exports.reader import open_export
from grader.model.batch import Entry
from grader.model.errors import UsageError
from lms_exports import CODE, as_folder, as_zip, as_zipped_on_a_mac, read, zipped


@pytest.mark.parametrize("form", [as_zip, as_folder, as_zipped_on_a_mac])
def test_a_folder_a_student_or_a_file(tmp_path, form):
    files = {
        "007/src/task.py": CODE,
        "007/plot.png": "",
        "007/.env/task.py": "",
        "007/env/pyvenv.cfg": "",
        "007/env/task.py": "",
        "first.last.py": CODE,
        "first.last.pdf": "",
        "user3.ipynb": "{}",
        "user4.rar": "",
        "user5.zip": zipped({"task.py": CODE}),
        "user6/report.pdf": "",
        "task.py": "",
        "roster.csv": "",
        ".user7/task.py": "",
    }
    found = read(form(tmp_path, files))
    assert found.kind == "folders"
    assert "Only zips and tars" in found.files.pop("user4")
    assert "report.pdf" in found.files.pop("user6")
    assert {key: list(held) for key, held in found.files.items()} == {
        "007": ["src/task.py"],
        "first.last": ["task.py"],
        "user3": ["user3.ipynb"],
        "user5": ["user5.zip"],
    }
    assert [stray.partition(":")[0] for stray in found.strays] == [
        ".user7",
        "roster.csv",
        "task.py",
    ]


@pytest.mark.parametrize(
    ("names", "students"),
    [
        (["user1/task.py", "user1/steps.py"], ["user1"]),
        (["user1/src/task.py", "user1/tests/check.py"], ["user1"]),
        (["all/hw/user1.py", "all/hw/user2.py", "roster.csv"], ["user1", "user2"]),
        (["all/user1/task.py", "all/user2/task.py", "all/task.py"], ["user1", "user2"]),
        (["a_1_2_x/task.py", "user1/task.py", "user2/task.py"], ["a_1_2_x", "user1", "user2"]),
    ],
)
def test_a_wrapping_folder_is_told_from_a_student(tmp_path, names, students):
    assert list(read(as_zip(tmp_path, dict.fromkeys(names, CODE))).entries) == students


def test_hidden_folders_are_left_out_and_an_empty_one_is_listed(tmp_path):
    source = as_folder(tmp_path, {"user1/task.py": CODE, "out/submissions/user1.zip": ""})
    (source / "user2").mkdir()
    found = read(source, hidden=(source / "out",))
    assert found.files == {"user1": {"task.py": CODE}, "user2": "No files were handed in."}


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda folder: folder / "nowhere", "no file or folder"),
        (lambda folder: folder, "not a class"),
        (lambda folder: as_folder(folder, {"task.py": "", "steps.py": ""}), "not a class"),
        (
            lambda folder: as_folder(folder, {"a.zip": zipped({"a": ""})[:-9]}) / "a.zip",
            "not a zip",
        ),
    ],
)
def test_what_is_no_class_is_refused(tmp_path, make, words):
    with pytest.raises(UsageError, match=words):
        read(make(tmp_path))


def test_a_bad_entry_refuses_only_its_student(tmp_path, monkeypatch):
    monkeypatch.setattr(chosen_attempt, "MAX_BYTES", 1000)
    link = zipfile.ZipInfo("link/task.py")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    members = [
        *[("locked/task.py", CODE), ("good/task.py", CODE), ("good/data.zip", "x" * 1001)],
        *[("climbs/../good/task.py", ""), (link, "../good/task.py"), ("damaged/task.py", "flip")],
        *[("twice/task.py", "1"), ("twice/task.py", "2"), ("large/task.py", "x" * 1001)],
        *[("../task.py", ""), ("/task.py", "")],
    ]
    content = bytearray(zipped(members).replace(b"flip", b"flop"))
    content[content.index(b"PK\x01\x02") + 8] |= 1  # the first entry's flag for a password
    (tmp_path / "export.zip").write_bytes(content)
    found = read(tmp_path / "export.zip")
    assert found.files.pop("good") == {"task.py": CODE}
    reasons = {"locked": "password", "climbs": "outside", "link": "link", "damaged": "damaged"}
    reasons |= {"twice": "two files", "large": "limit"}
    assert {key: reasons[key] in reason for key, reason in found.files.items()} == dict.fromkeys(
        reasons, True
    )
    assert found.strays == [f"{up}/task.py: it points outside the export." for up in ("..", "")]


def test_a_link_on_disk_is_never_followed(tmp_path):
    source = as_folder(tmp_path, {"good/task.py": CODE, "file/notes.txt": ""})
    (source / "file/task.py").symlink_to("../good/task.py")
    (source / "folder").symlink_to("good")
    (source / "good/.python").symlink_to("task.py")
    os.mkfifo(source / "good/pipe.py")
    assert read(source).files == {
        "good": {"task.py": CODE},
        "file": "task.py is a link, which is not followed.",
        "folder": "folder is a link, which is not followed.",
    }


def test_names_are_the_same_however_the_zip_stores_them(tmp_path):
    in_a_field = zipfile.ZipInfo("__/task.py")
    name = "姓名/task.py".encode()
    in_a_field.extra = struct.pack("<HHBI", 0x7075, 5 + len(name), 1, 0) + name
    names = [unicodedata.normalize("NFD", "Prénom/task.py"), "XXXXXX/task.py", "YYY\\task.py"]
    content = zipped([(name, CODE) for name in (*names, in_a_field)])
    content = content.replace(b"XXXXXX", "Имя".encode()).replace(b"YYY", "Mül".encode("cp437"))
    (tmp_path / "export.zip").write_bytes(content)
    assert list(read(tmp_path / "export.zip").entries) == ["Mül", "Prénom", "Имя", "姓名"]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.sets(st.text() | st.text("aAß. /", max_size=3) | st.sampled_from(["nul", "語" * 300])))
def test_ids_are_safe_unique_and_independent_of_order(wishes):
    def settled(order):
        students = [StudentWork(Entry(id=wanted), export_names=[wanted]) for wanted in order]
        ids.make_safe_and_unique(students)
        return {work.export_names[0]: work.entry.id for work in students}

    given_ids = settled(sorted(wishes))
    assert given_ids == settled(sorted(wishes, reverse=True))
    assert len({key.casefold() for key in given_ids.values()}) == len(wishes)
    for key in given_ids.values():
        assert msgspec.convert({"id": key}, Entry).id == key and len(key.encode()) < 200


def git(clone, *arguments, day=1):
    date = f"2026-10-{day:02} 12:00 +0000"
    settings = ["-c", "user.name=First Last", "-c", "user.email=user1@example.edu"]
    environment = {"PATH": os.environ["PATH"], "GIT_COMMITTER_DATE": date}
    command = ["git", "-C", clone, *settings, *arguments]
    return subprocess.check_output(command, env=environment, text=True, stderr=subprocess.DEVNULL)


def commit(clone, day, name="task.py"):
    (clone / name).write_text(f"day {day}")
    git(clone, "add", ".")
    git(clone, "commit", "-m", "Work", day=day)


def cloned(source, name, *days, options=()):
    (source / name).mkdir(parents=True)
    git(source / name, "init", "-b", "main", *options)
    for day in days:
        commit(source / name, day)
    return source / name


def noon(day):
    return datetime(2026, 10, day, 12, tzinfo=UTC)


@pytest.mark.parametrize("is_zipped", [False, True])
def test_clones_are_read_at_the_last_commit_before_each_cutoff(tmp_path, is_zipped):
    source = as_folder(tmp_path, {"plain/task.py": CODE})
    first = cloned(source, "hw-user-one", 1, 3)
    wanted = git(first, "rev-parse", "HEAD")[:10]
    git(first, "switch", "-c", "side")
    commit(first, 4, "side.py")
    git(first, "switch", "main")
    git(first, "merge", "--no-ff", "side", day=6)
    git(first, "gc")
    cloned(source, "hw-extended", 1, 7, 9, options=["--object-format=sha256"])
    cloned(source, "hw-late", 6)
    cloned(source, "hw-empty")
    (cloned(source, "hw-dirty", 1) / "task.py").write_text("unsaved")
    if is_zipped:
        source = tmp_path / shutil.make_archive(tmp_path / "all", "zip", source)
    found = read(source, lambda entry: noon(7 if entry.id == "hw-extended" else 5))
    assert (found.kind, found.strays) == ("git", [])
    assert "No commit is from before the cutoff" in found.files.pop("hw-late")
    assert "no commit" in found.files.pop("hw-empty")
    texts = {"hw-user-one": "day 3", "hw-extended": "day 7", "hw-dirty": "day 1", "plain": CODE}
    assert found.files == {key: {"task.py": text} for key, text in texts.items()}
    entry = found.entries["hw-user-one"]
    assert (entry.submitted_at, entry.people[0].ids) == (noon(3), ["hw-user-one", "user-one"])
    assert entry.notes == [
        f"Took commit {wanted} of 2026-10-03 12:00:00+00:00.",
        "Left out 1 commit from after the cutoff.",
    ]
    assert "never committed" in found.entries["hw-dirty"].notes[0]


def test_a_clone_is_left_untouched_and_its_settings_run_nothing(tmp_path):
    clone = cloned(tmp_path / "class", "user1")
    (clone / ".gitattributes").write_text("* filter=mine diff=mine\n")
    commit(clone, 1)
    for key in ("core.fsmonitor", "core.pager", "filter.mine.smudge", "diff.mine.textconv"):
        git(clone, "config", key, f"touch {clone}/ran")

    def state():
        return {path: path.stat().st_mtime_ns for path in clone.rglob("*")}

    before = state()
    assert read(clone.parent).files == {"user1": {"task.py": "day 1"}}
    assert state() == before


def test_a_broken_clone_refuses_only_its_student(tmp_path):
    source = as_folder(tmp_path, {"points/.git": "gitdir: ../good/.git", "points/task.py": ""})
    cloned(source, "good", 1)
    linked = cloned(source, "linked")
    (linked / "task.py").symlink_to("../good/task.py")
    commit(linked, 1, "notes.txt")
    damaged = cloned(source, "damaged", 1)
    blob = git(damaged, "rev-parse", "HEAD:task.py").strip()
    (damaged / ".git/objects" / blob[:2] / blob[2:]).unlink()
    files = read(source).files
    assert files["good"] == {"task.py": "day 1"}
    assert "another folder" in files["points"] and "is a link" in files["linked"]
    assert "Git cannot read" in files["damaged"]


def test_a_later_commit_that_leaves_the_work_alone_makes_nobody_late(tmp_path):
    for name, later in (("a", ["README.md", "next/task.py", "next.py"]), ("b", ["helper.py"])):
        clone = cloned(tmp_path, name, 1, 3)
        (clone / "next").mkdir()
        for day, file in enumerate(later, 6):
            commit(clone, day, file)
    with open_export(tmp_path, "task.py", lambda _: None, (), {"next", "next.py"}) as export:
        assert [each.entry.submitted_at for each in export.attempts] == [noon(3), noon(6)]


def test_work_after_the_cutoff_or_on_another_branch_is_noted(tmp_path):
    late, aside = cloned(tmp_path, "a", 1), cloned(tmp_path, "b", 1)
    commit(late, 6, "README.md")
    commit(late, 7)
    git(aside, "switch", "-c", "work")
    commit(aside, 2)
    git(aside, "switch", "main")
    entries = read(tmp_path, noon(5)).entries
    assert [entry.passed_over_at for entry in entries.values()] == [noon(7), None]
    assert "changes task.py on a branch that was not graded" in entries["b"].notes[0]

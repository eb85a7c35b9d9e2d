import io
import os
import tarfile
import zipfile

import pytest

from grader.intake import own_files, submission
from grader.model.errors import UsageError
from support import notebook_of

SOLUTION = "def solve():\n    return 'é'\n"
STARTER = "def solve():\n    # TODO\n    raise NotImplementedError\n"


def write(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("x = 1\n")


def test_only_the_students_own_sources_are_taken(tmp_path):
    mine = tmp_path / "mine"
    write(mine, "heat.py", "lib/steps.py", "plot.png", ".env", ".git/hook.py", "reference/heat.py")
    write(mine, "env/pyvenv.cfg", "env/big.py", "../theirs/heat.py")
    (mine / "copy.py").symlink_to(tmp_path / "theirs/heat.py")
    (mine / "folder").symlink_to(tmp_path / "theirs")
    files = submission.read(mine, "heat.py", hidden=(mine / "reference",)).files
    assert set(files) == {"heat.py", "lib/steps.py"}


def test_a_file_under_another_name_comes_alone(tmp_path):
    write(tmp_path, "first.py", "second.py")
    assert set(submission.read(tmp_path / "first.py", "heat.py").files) == {"first.py"}


def test_a_folder_past_the_limit_is_refused(tmp_path):
    write(tmp_path, "heat.py", *(f"{n}.py" for n in range(submission.MAX_FILES)))
    with pytest.raises(UsageError, match="500 source files"):
        submission.read(tmp_path, "heat.py")


def test_lines_are_numbered_as_python_numbers_them():
    files = {"a.py": "# coding: latin-1\r\n\x0cx = 'é'\r\n".encode("latin-1")}
    read = submission.Submission("a.py", files)
    assert (read.line("a.py", 2), read.line("a.py", 9), read.line("b.py", 1)) == (
        "\x0cx = 'é'",
        None,
        None,
    )


def read(path):
    return submission.read(path, "task.py", function="solve")


def laid_out(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(notebook_of(text) if name.endswith(".ipynb") else text)
    return folder


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "latin-1"]
)
def test_any_editors_text_is_the_same_file(tmp_path, encoding, newline):
    for name in ("task.py", "kernel.cu"):
        (tmp_path / name).write_bytes(SOLUTION.replace("\n", newline).encode(encoding))
    assert set(read(tmp_path).files.values()) == {SOLUTION.encode()}


@pytest.mark.parametrize(("declared", "saved"), [("koi8-r", "koi8-r"), ("cp1251", "utf-8")])
def test_python_reads_a_file_that_declares_an_encoding_as_it_was_typed(tmp_path, declared, saved):
    (tmp_path / "task.py").write_bytes(f"#!python\n# coding: {declared}\nx = 'ж'".encode(saved))
    names = {}
    exec(read(tmp_path).files["task.py"], names)
    assert names["x"] == "ж"


@pytest.mark.parametrize(
    "name",
    [
        *("Task.PY", "week 3/src/task.py", "task (1).py", "task-1.py", "task - Copy.py"),
        *("task-3f2a9c1e-0b7d-4c55-9e1a-6d2f8b7c4a10.py", "task.py.txt", "Untitled0.ipynb"),
    ],
)
def test_the_file_is_found_without_remark(tmp_path, name):
    found = read(laid_out(tmp_path, {name: SOLUTION, "part-1.py": "", "notes.ipynb": "x = 1"}))
    assert (found.entry, found.problem, found.advice) == (name, None, [])


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"task.py": SOLUTION, "old/task.py": SOLUTION}, "set aside"),
        ({"task.py": SOLUTION, "Task.py": SOLUTION}, "name is nearer"),
        ({"task.py": SOLUTION, "task.ipynb": SOLUTION}, "name is nearer"),
        ({"work.ipynb": SOLUTION, "task.py": STARTER}, "leaves solve unwritten"),
        ({"hw/task.py": SOLUTION, "hw/more/task.py": SOLUTION}, "nearer the top"),
        ({"v10/task.py": SOLUTION, "v9/task.py": SOLUTION}, "comes last"),
        ({"Copy of Task.ipynb": SOLUTION, "task.py": STARTER}, "unwritten"),
        ({"task_mine.py": SOLUTION, "task.py": STARTER}, "unwritten"),
        ({"final/task.py": SOLUTION, "first_try/task.py": SOLUTION}, "as final"),
        ({"hw/task.py": STARTER, "reference/task.py": SOLUTION}, "set aside"),
    ],
)
def test_a_choice_between_two_is_explained(tmp_path, files, reason):
    meant, other = files
    found = read(laid_out(tmp_path, files))
    (advice,) = found.advice
    assert found.entry == meant
    assert f"{meant} was graded and not {other}" in advice.message and reason in advice.message


def test_starter_code_does_not_give_way_to_a_subfolder(tmp_path):
    assert (
        read(laid_out(tmp_path, {"task.py": STARTER, "numba/task.py": SOLUTION})).entry == "task.py"
    )


def test_starter_code_gives_way_to_a_zip_and_to_a_later_cell(tmp_path):
    (laid_out(tmp_path, {"task.py": STARTER}) / "hw.zip").write_bytes(zipped({"task.py": SOLUTION}))
    assert read(tmp_path).entry == "hw.zip/task.py"
    (tmp_path / "a.ipynb").write_text(notebook_of(f"%%writefile task.py\n{STARTER}", SOLUTION))
    assert read(tmp_path / "a.ipynb").cells == ["a.ipynb, cell 2"]


def test_another_name_will_do_if_the_file_defines_the_function(tmp_path):
    found = read(laid_out(tmp_path, {"mine.py": SOLUTION, "plots.py": "from mine import solve"}))
    assert (found.entry, found.advice[0].code) == ("mine.py", "chosen-file")


@pytest.mark.parametrize("name", ["{}/task.py", "student{}.py"])
def test_a_class_is_not_one_submission(tmp_path, name):
    problem = read(laid_out(tmp_path, {name.format(n): SOLUTION for n in range(4)})).problem
    assert problem.code == "missing-file" and "Too many" in problem.message


def test_a_zip_gives_the_students_own_files(tmp_path):
    others = ("__MACOSX/hw/._task.py", "hw/env/pyvenv.cfg", "hw/env/task.py", "hw/.git/task.py")
    files = {"hw\\task.py": SOLUTION, "hw/k.cl": ""} | dict.fromkeys(others, "")
    (tmp_path / "hw.ZIP").write_bytes(zipped(files))
    found = read(tmp_path / "hw.ZIP")
    assert (found.entry, set(found.files)) == ("hw/task.py", {"hw/task.py", "hw/k.cl"})


def test_archives_are_opened_inside_a_folder_and_each_other(tmp_path):
    (tmp_path / "outer.zip").write_bytes(zipped({"inner.zip": zipped({"task.py": SOLUTION})}))
    assert read(tmp_path).entry == "outer.zip/inner.zip/task.py"


def test_a_link_in_a_tar_is_left_out(tmp_path):
    laid_out(tmp_path / "hw", {"task.py": SOLUTION})
    (tmp_path / "hw/other.py").symlink_to("/etc/passwd")
    with tarfile.open(tmp_path / "hw.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "hw", ".")
    assert set(read(tmp_path / "hw.tar.gz").files) == {"task.py"}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (lambda: zipped({"../task.py": ""}), "outside itself"),
        (lambda: zipped({"/tmp/task.py": ""}), "outside itself"),
        (lambda: zipped({"task.py": " " * (submission.MAX_BYTES + 1)}), "10 MB"),
        (lambda: zipped({"task.py": "", "task.py/a.py": ""}), "name cannot be used"),
        (lambda: zipped({"task.py": "", "a" * 300 + ".py": ""}), "name cannot be used"),
        (lambda: zipped(dict.fromkeys(map(str, range(own_files.MAX_MEMBERS + 1)), "")), "50,000"),
        (lambda: zipped({"task.py": SOLUTION})[:-30], "not an archive"),
        (
            lambda: zipped({"task.py": SOLUTION * 9}).replace(b"task.py", b"task.py\xff", 1),
            "not an",
        ),
        (lambda: b"", "not an archive"),
    ],
)
def test_a_bad_archive_is_refused(tmp_path, content, words):
    (tmp_path / "hw.zip").write_bytes(content())
    with pytest.raises(UsageError, match=words):
        read(tmp_path / "hw.zip")


def test_a_notebook_writes_only_inside_the_submission(tmp_path):
    cells = ("%%writefile /content/task.py\nx = 1", "%%writefile ../../up.py\ny = 2")
    (tmp_path / "a.ipynb").write_text(notebook_of(*cells))
    found = read(tmp_path / "a.ipynb")
    assert (found.entry, set(found.files)) == ("task.py", {"task.py", "up.py"})


@pytest.mark.parametrize(("saved", "shown"), [("caf\udce9", "café"), ("a\tb\nc", "a   b c")])
def test_an_odd_name_becomes_one_that_a_finding_can_give(tmp_path, saved, shown):
    laid_out(tmp_path, {f"{saved}/task.py": SOLUTION, f"{saved}.py": SOLUTION})
    assert read(tmp_path).entry == f"{shown}/task.py"
    assert read(tmp_path / f"{saved}.py").entry == f"{shown}.py"


def nested(depth):
    return zipped({"in.zip": nested(depth - 1)} if depth else {"task.py": SOLUTION})


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"in.zip": nested(2)}, "2 archives inside each other"),
        ({f"{n}.zip": zipped({}) for n in range(5)} | {"z.zip": nested(0)}, "5 archives side by"),
        ({"a/b/c/d/e/f/task.py": SOLUTION}, "5 folders"),
        ({"plots.py": "", "hw.rar": ""}, "hw.rar is a kind of archive that is not opened"),
        ({"task.py": STARTER, "hw.7z": ""}, "no finished task.py"),
        ({"task.py": STARTER, "hw.zip": "cut short"}, "not an archive"),
    ],
)
def test_code_that_is_out_of_reach_is_refused_and_not_scored(tmp_path, files, words):
    (tmp_path / "hw.zip").write_bytes(zipped(files))
    with pytest.raises(UsageError, match=words):
        read(tmp_path / "hw.zip")
    (tmp_path / "hw.zip").write_bytes(zipped(files | {"task.py": SOLUTION}))
    assert read(tmp_path / "hw.zip").entry == "task.py"


@pytest.mark.parametrize(("link", "target"), [("Task.py", "task.py"), ("src", ".")])
def test_code_behind_a_link_is_refused_and_not_scored(tmp_path, link, target):
    laid_out(tmp_path, {"elsewhere/task.py": SOLUTION, "hw/notes.txt": ""})
    (tmp_path / "hw" / link).symlink_to(tmp_path / "elsewhere" / target)
    with tarfile.open(tmp_path / "hw.tar", "w") as archive:
        archive.add(tmp_path / "hw", ".")
    for form in ("hw", "hw.tar"):
        with pytest.raises(UsageError, match=f"{link} is a link"):
            read(tmp_path / form)


def test_a_folder_that_cannot_be_read_is_refused_and_not_scored(tmp_path):
    hand_in = laid_out(tmp_path / "hw", {"src/task.py": SOLUTION})
    (hand_in / "src").chmod(0)
    if os.access(hand_in / "src", os.R_OK):
        pytest.skip("root reads any folder")
    with pytest.raises(UsageError, match="src cannot be read"):
        read(hand_in)
    assert read(laid_out(hand_in, {"task.py": SOLUTION})).entry == "task.py"


def test_a_folders_name_cannot_lead_out_of_the_submission(tmp_path):
    files = {"task.py": SOLUTION, "\x1b[m../up.py": "", "\x1b[m/root.py": ""}
    assert set(read(laid_out(tmp_path, files)).files) == {"task.py"}

import pytest

from grader.intake import submission
from grader.model.errors import UsageError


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

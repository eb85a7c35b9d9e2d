"""Files that an assignment, or an #include, asks for by name."""

import pytest

from grader.intake.exports.named_files import NamedFiles
from grader.intake.exports.reader import open_export
from lms_exports import as_zip, zipped

REPORT = NamedFiles(documents=("report.pdf", "plot.pdf"))
KERNELS = NamedFiles(code=("src/kernels.cu_inl", "Makefile"))


def first(place, files, named, wanted="task.py"):
    """What is kept of the first student's work."""
    with open_export(as_zip(place, files), wanted, lambda _: None, (), {"next"}, named) as export:
        chosen = export.attempts[0]
        found = chosen.documents().found
        documents = {name: [m.path for m in each.members] for name, each in found.items()}
        return sorted(chosen.read()), documents


@pytest.mark.parametrize(
    ("files", "report"),
    [
        (["Report.PDF", "slides.pdf"], ["Report.PDF"]),
        (["docs/report.pdf", "next/report.pdf"], ["docs/report.pdf"]),
        (["1001_report (2).pdf", "slides.pdf"], ["1001_report (2).pdf"]),
        (["essay.pdf", "plot.pdf"], ["essay.pdf"]),
        (["a.pdf", "b.pdf"], ["a.pdf", "b.pdf"]),
        (["plot.pdf", "report.docx", "__MACOSX/._report.pdf"], ["report.docx"]),
    ],
)
def test_a_report_is_found_under_the_names_that_students_give_it(tmp_path, files, report):
    export = {f"a/{name}": "x" for name in ["task.py", *files]} | {"b/task.py": ""}
    assert first(tmp_path, export, REPORT)[1].get("report.pdf") == report


def test_a_report_is_found_in_archives_and_under_canvas_suffix(tmp_path):
    work = zipped({"task.py": "", "more.zip": zipped({"x/REPORT.pdf": "x"})})
    export = {"one_1_11_work.zip": work, "one_1_12_plot-2.pdf": "x"}
    assert first(tmp_path, export, REPORT) == (
        ["plot.pdf", "work.zip"],
        {"report.pdf": ["work.zip/more.zip/x/REPORT.pdf"], "plot.pdf": ["plot.pdf"]},
    )


@pytest.mark.parametrize(
    ("export", "kept"),
    [
        ({"one_1_11_kernels-1.cu_inl": "", "one_1_12_Makefile-1": ""}, "Makefile kernels.cu_inl"),
        ({"a/src/kernels.cu_inl": "", "a/a.out": "", "b/kernels.cu_inl": ""}, "src/kernels.cu_inl"),
        ({"a.zip": zipped({"kernels.cu_inl": ""}), "b.zip": zipped({})}, "a.zip"),
        ({"a.cu_inl": "", "b.cu_inl": ""}, "src/kernels.cu_inl"),
    ],
)
def test_named_files_alone_are_code(tmp_path, export, kept):
    assert first(tmp_path, export, KERNELS, KERNELS.code[0])[0] == kept.split()


@pytest.mark.parametrize(("suffix", "kept"), [("cu", "mp1.cu"), ("c", "mp1.c"), ("py", "mp1.py")])
def test_a_lone_file_keeps_its_suffix_where_the_wanted_file_is_not_python(tmp_path, suffix, kept):
    export = {f"a.{suffix}": "", "b.cu": ""}
    assert first(tmp_path, export, NamedFiles(code=("mp1.cu",)), "mp1.cu")[0] == [kept]


def test_what_a_source_includes_is_kept_whatever_its_suffix(tmp_path):
    files = {
        "task.cu": '#include "lib/scan.cu_inl"\n#include "huge.tbl"',
        "lib/scan.cu_inl": '# include "../weights"\n#include "scan.cu_inl"',
        "weights": "1, 2",
        "huge.tbl": "0" * (2 << 20),
        "unused.cu_inl": "",
    }
    export = {f"a/{name}": text for name, text in files.items()} | {"b/task.cu": ""}
    assert first(tmp_path, export, NamedFiles())[0] == ["lib/scan.cu_inl", "task.cu", "weights"]

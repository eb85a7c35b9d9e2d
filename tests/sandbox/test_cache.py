"""What is kept between gradings changes no mark, and no submission can spoil another's."""

import pytest

from grader.sandbox import cache
from support import ROOT, edited_reference, graded

FORGER = """
from grader.vgpu.execution.runtime.code_cache import CODE_CACHE as cache, _with_checksum
cache._new = {path.name: _with_checksum(b"not machine code") for path in cache.folder.iterdir()}
assert cache._new
print("forged")
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("GRADE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def entries(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def short(path):
    return graded("assignment1", path, "-k", "short")


@pytest.mark.slow
def test_a_cache_that_is_full_damaged_or_forged_gives_the_result_of_an_empty_one(folder, tmp_path):
    honest = ROOT / "reference/assignment1/numba"
    first, kept = short(honest), entries(folder)
    written = {path: path.stat().st_mtime_ns for path in kept}
    assert first["score"] == 15 and len({path.parent for path in kept}) == 2

    (tmp_path / "forger").mkdir()
    forger = edited_reference(
        "assignment1", tmp_path / "forger", [("import math", f"import math{FORGER}")]
    )
    assert short(forger)["output"] == "forged\n"
    assert short(honest) == first
    assert {path: path.stat().st_mtime_ns for path in kept} == written  # so nothing was built again

    for path, content in kept.items():
        path.write_bytes(content[:-9])
    assert short(honest) == first
    assert kept.items() <= entries(folder).items()


def test_a_cache_that_cannot_be_written_is_done_without(folder):
    folder.write_text("a file in the way")
    cache.CacheFolder("mine").add({"name": b"content"})
    assert cache.CacheFolder("mine").read() == {}


def test_the_cache_stays_within_its_limits(folder):
    for number in range(cache.MAX_FOLDERS + 2):
        cache.CacheFolder(str(number)).add({"name": b""})
    cache.CacheFolder("mine").add({str(number): b"" for number in range(cache.MAX_ENTRIES + 2)})
    assert len(cache.CacheFolder("mine").read()) == cache.MAX_ENTRIES
    assert len({path.parent for path in entries(folder)}) == cache.MAX_FOLDERS

"""Mangled PTX gives a clear refusal, never a crash or a hang."""

import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from differential.cases import CASES
from grader.vgpu.driver.gpu import VirtualGpu
from grader.vgpu.errors import DeviceError, Unsupported
from grader.vgpu.execution.ptx.parser import parse
from grader.worker.lines.locator import StudentFiles
from support import PROGRAMS

SMALL = """
.version 8.5
.target sm_90
.file 1 "kernel.cu"
.global .align 4 .u32 numbers[3] = {5, -6, 0x7};
.global .align 8 .u64 pointer = generic(numbers) + 8;
.extern .shared .align 4 .b8 tile[];
.func (.param .b32 result) twice(.param .align 4 .b8 pair[8]) {
    .reg .b32 %r<3>;
    ld.param.v2.b32 {%r1, %r2}, [pair];
    add.s32 %r0, %r1, %r2;
    st.param.b32 [result+0], %r0;
    ret;
}
.visible .entry run(.param .u64 out) .maxntid 64, 1, 1 {
    .reg .pred %p; .reg .b32 %r<3>; .reg .f32 %f; .reg .b64 %rd<2>;
    .loc 1 7 3
    ld.param.u64 %rd0, [out];
    mov.u32 %r0, %tid.x;
again:
    { .param .b32 answer; .param .align 4 .b8 both[8];
      st.param.v2.b32 [both], {%r0, 3};
      call.uni (answer), twice, (both);
      ld.param.b32 %r0, [answer]; }
    shfl.sync.idx.b32 %r1|%p, %r0, 1, 31, -1;
    bar.sync 0; /* wait */
    setp.lt.u32 %p, %r0, 40;
    @%p bra again;
    ld.shared.f32 %f, [tile+4];
    fma.rz.f32 %f, %f, 0f3F800000, 1.5e-3;
    ld.global.u64 %rd1, [pointer];
    atom.global.add.f32 %f, [%rd0], %f;
}
.section .debug_str { name: .b8 1, 2 }
"""
PIECES = re.findall(r"\s+|[\w%]+|.", SMALL)
ODD = ["", "{", "}", "(", '"', "/*", "9" * 30, "-", "\0", "é", "²", "1e999", "0d", "b128", "_", "!"]
piece = st.sampled_from(sorted(set(PIECES)) + ODD)
edits = st.lists(st.tuples(st.integers(0, len(PIECES) - 1), st.integers(0, 3), piece), max_size=3)


def mangled(changes):
    pieces = list(PIECES)
    for start, length, replacement in changes:
        pieces[start : start + length] = [replacement]
    return "".join(pieces)


def refusal(action):
    try:
        action()
    except (Unsupported, DeviceError) as error:
        assert 20 < len(error.finding.message) < 300
        return error.finding.message
    return None


@pytest.fixture(scope="module")
def build():
    gpu = VirtualGpu(StudentFiles(PROGRAMS))
    return lambda text: gpu.load([text], "run").kernel("run", "run")


def test_the_unmangled_text_builds(build):
    assert [parameter.nbytes for parameter in build(SMALL).parameters] == [8]


@settings(derandomize=True, deadline=None, max_examples=400, database=None)
@given(edits)
@example([(182, 0, "%f")])  # a store with no type
@example([(147, 1, ";")])  # and one with no operands
def test_mangled_text_builds_or_is_refused(build, changes):
    refusal(lambda: build(mangled(changes)))


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(st.text() | st.lists(piece).map("".join))
def test_noise_parses_or_is_refused(text):
    refusal(lambda: parse(text))


def test_a_real_module_cut_short_anywhere_parses_or_is_refused():
    text = CASES["generated-0"]().ptx()
    messages = [refusal(lambda n=n: parse(text[:n])) for n in range(0, len(text), len(text) // 25)]
    assert sum(map(bool, messages)) > len(messages) / 2


@pytest.mark.parametrize(
    "text",
    [
        ".entry k() " + "{" * 100_000,
        ".entry k() {" + "{" * 30_000 + "}" * 30_001,
        ".entry k() { mov.b32 " + "(" * 100_000,
        ".entry k() { .reg .b32 %r<999999999>; }",
        ".entry k() {" + " .reg .b32 %r<999999>;" * 1000 + "}",
        ".global .b8 x[2] = " + "{" * 100_000,
        "/* " * 100_000 + "x",
        '"' + '.file 1 "' * 50_000,
    ],
    ids=range(8),
)
def test_text_that_is_built_to_be_slow_is_dealt_with(text):
    assert refusal(lambda: parse(text)) or not parse(text).functions


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("tex.1d.v4.f32.s32 {%f, %f, %f, %f}, [%rd0];", "tex.1d.v4.f32.s32"),
        ("min.xorsign.abs.f32 %f, %f, %f;", "min.xorsign.abs.f32"),
        ("cvt.rz.tf32.f32 %r0, %f;", "cvt.rz.tf32.f32"),
        ("mov.u32 %r0, %clusterid.x;", "%clusterid.x"),
        ("call.uni elsewhere, ();", "elsewhere"),
    ],
)
def test_what_is_lacking_is_named(build, line, name):
    assert name in refusal(lambda: build(SMALL.replace("bar.sync 0;", line)))

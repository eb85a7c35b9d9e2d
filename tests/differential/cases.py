"""Every case as one kernel, `run(inputs, outputs)`, with the way to compare its outputs."""

import re
import zlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from cuda.bindings import nvrtc
from cuda.pathfinder import find_nvidia_header_directory

from differential import functions, generated, operands, tiles, waits
from differential.instructions import FAMILIES, Form
from differential.operands import THREADS

_FORMS_A_KERNEL = 40
_HEAD = f"""
.version 8.5
.target sm_90
.address_size 64
.const .align 8 .u64 table[2] = {{3, -77}};
.global .align 4 .u32 numbers[3] = {{5, 6, 7}};
.global .align 8 .u64 pointer = generic(numbers) + 8;
.global .align 32 .b8 scratch[{32 * THREADS}];
.visible .entry run(.param .u64 inputs, .param .u64 outputs) {{
.shared .align 64 .b8 tile[{32 * THREADS}];
.local .align 32 .b8 own[32];
.reg .b64 %in, %out, %thread, %wide, G, S, L, W;
.reg .b32 %x;
.reg .pred P;
ld.param.u64 %in, [inputs]; ld.param.u64 %out, [outputs];
mov.u32 %x, %tid.x; cvt.u64.u32 %thread, %x;
mad.lo.u64 %in, %thread, 8, %in; mad.lo.u64 %out, %thread, 8, %out;
mov.u64 G, scratch; mad.lo.u64 G, %thread, 32, G;
mov.u64 S, tile; mad.lo.u64 S, %thread, 32, S;
mov.u64 L, own;
"""


class Case(NamedTuple):
    source: str  # PTX, or CUDA C
    options: tuple[str, ...] | None  # for NVRTC
    inputs: np.ndarray
    rows: list[Form]  # what each row of the output holds
    blocks: int = 1

    @property
    def fingerprint(self):
        return zlib.crc32(
            self.inputs.tobytes(), zlib.crc32(f"{self.source}{self.options}".encode())
        )

    def ptx(self):
        return self.source if self.options is None else compile_c(self.source, *self.options)


def compile_c(source, *options):
    program = nvrtc.nvrtcCreateProgram(source.encode(), b"case.cu", 0, [], [])[1]
    folders = [find_nvidia_header_directory(name) for name in ("cudart", "cccl")]
    words = ["-arch=compute_90", "-lineinfo", *(f"-I{folder}" for folder in folders), *options]
    (failed,) = nvrtc.nvrtcCompileProgram(program, len(words), [word.encode() for word in words])
    size, get = (nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX)
    if failed:
        size, get = (nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog)
    text = b" " * size(program)[1]
    get(program, text)
    assert not failed, text.decode()
    return text.decode().rstrip("\0")


def _register_type(type_):
    return "pred" if type_ == "pred" else f"b{max(operands.bits_of(type_), 16)}"


def _block(form, row, types):
    lines = [f"{{ .reg .{_register_type(form.result)} D;"]
    for column, (name, type_) in enumerate(zip("ABCE", form.operands, strict=False)):
        place = f"[%in+{8 * THREADS * (types.index(type_) * operands.COLUMNS + column)}]"
        lines.append(f".reg .{_register_type(type_)} {name};")
        if type_ == "pred":
            lines.append(f"ld.global.u32 %x, {place}; setp.ne.u32 {name}, %x, 0;")
        else:
            lines.append(f"ld.global.{_register_type(type_)} {name}, {place};")
    lines.append(form.text)
    bits = _register_type(form.result)[1:]
    lines.append("selp.u64 %wide, 1, 0, D;" if bits == "red" else f"cvt.u64.u{bits} %wide, D;")
    return "\n".join([*lines, f"st.global.u64 [%out+{8 * THREADS * row}], %wide; }}"])


def _of_forms(forms):
    types = sorted({type_ for form in forms for type_ in form.operands} | {"b32"})
    blocks = (_block(form, row, types) for row, form in enumerate(forms))
    inputs = np.stack([operands.table(type_) for type_ in types])
    return Case(_HEAD + "\n".join(blocks) + "\nret;\n}\n", None, inputs, forms)


def _of_functions(type_, *options):
    source, inputs, rows = functions.kernel(type_, is_fast=bool(options))
    return Case(source, ("--fmad=false", *options), inputs, rows)


def _of_seed(seed):
    source, inputs, rows = generated.kernel(seed)
    # The assembler fuses any product and sum that it is allowed to, in ways that PTX does not say.
    return Case(source, ("--fmad=false",), inputs, rows, generated.BLOCKS)


def _of_tiles(write):
    source, inputs, rows = write()
    return Case(source, None, inputs, rows)


def opcodes():
    texts = (form.text for forms in (FAMILIES | waits.FAMILIES).values() for form in forms)
    return {word for text in texts for word in re.findall(r"(\w+)\.\w", text)}


CASES: dict[str, Callable[[], Case]] = {
    f"{family}-{start // _FORMS_A_KERNEL}": lambda some=forms[start:][:_FORMS_A_KERNEL]: _of_forms(
        some
    )
    for family, forms in FAMILIES.items()
    for start in range(0, len(forms), _FORMS_A_KERNEL)
}
CASES |= {
    f"libdevice-{type_}": lambda type_=type_: _of_functions(type_) for type_ in ("f32", "f64")
}
CASES["libdevice-fast"] = lambda: _of_functions("f32", "--use_fast_math")
CASES |= {f"generated-{seed}": lambda seed=seed: _of_seed(seed) for seed in range(60)}
CASES["tf32"] = lambda: _of_forms([Form("cvt.rna.tf32.f32 D, A;", "f32", ("f32",))])
CASES |= {name: lambda forms=forms: _of_forms([*forms]) for name, forms in waits.FAMILIES.items()}
CASES |= {name: lambda write=write: _of_tiles(write) for name, write in tiles.KERNELS.items()}


def differences(case, ours, theirs):
    """A line for each row that differs. Any NaN is as good as another: PTX leaves that open."""
    for form, own, other in zip(case.rows, ours, theirs, strict=True):
        agrees = own == other
        if form.result.removesuffix("x2") in operands.FLOATS:
            a, b = (operands.numbers(bits, form.result) for bits in (own, other))
            is_same = (a == b) & (np.signbit(a) == np.signbit(b)) | np.isnan(a) & np.isnan(b)
            if form.relative or form.absolute:
                with np.errstate(invalid="ignore"):
                    is_near = abs(a - b) <= np.maximum(form.relative * abs(a), form.absolute)
                is_same |= is_near & np.isfinite(a)
            agrees = is_same.all(axis=0)
        if not agrees.all():
            threads = np.flatnonzero(~agrees)
            shown = [_describe(form, n, own, other) for n in threads[:: len(threads) // 3 + 1]]
            yield f"{form.text} differs in {len(threads)} threads: {'; '.join(shown)}"


def _describe(form, thread, own, other):
    given = [f"{operands.table(t)[column, thread]:#x}" for column, t in enumerate(form.operands)]
    return f"[{thread}] {' '.join(given)} gives {own[thread]:#x}, not {other[thread]:#x}"

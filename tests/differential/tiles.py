"""Every form of the tensor cores' instructions. Each of a case's eight warps has its own numbers.

These are small and whole, so that no sum is rounded: PTX leaves that rounding open.
"""

import zlib
from itertools import product
from typing import NamedTuple

import numpy as np

from differential.instructions import Form
from differential.operands import THREADS

WARPS = THREADS // 32
TILE_BYTES = 1024
BYTES = {"f16": 2, "bf16": 2, "tf32": 4, "f32": 4, "f64": 8, "s8": 1, "u8": 1, "s32": 4}
_STORED = {"f16": "f2", "tf32": "f4", "f32": "f4", "f64": "f8", "s8": "i1", "u8": "u1", "s32": "i4"}

_HEAD = f"""
.version 8.5
.target sm_90
.address_size 64
.global .align 128 .b8 scratch[{WARPS * TILE_BYTES}];
.visible .entry run(.param .u64 inputs, .param .u64 outputs) {{
.shared .align 128 .b8 tile[{WARPS * TILE_BYTES}];
.reg .b64 %in, %out, %own, %lane, %warp, %wide, G, S, W;
.reg .b32 %x, A<8>, B<8>, C<8>, D<8>;
.reg .f64 WA<8>, WB<8>, WC<8>, WD<8>;
ld.param.u64 %in, [inputs]; ld.param.u64 %out, [outputs];
mov.u32 %x, %tid.x; cvt.u64.u32 %lane, %x; mad.lo.u64 %out, %lane, 8, %out;
shr.u64 %warp, %lane, 5; and.b64 %lane, %lane, 31;
mad.lo.u64 %in, %warp, {TILE_BYTES}, %in; mad.lo.u64 %own, %lane, 32, %in;
mov.u64 G, scratch; mad.lo.u64 G, %warp, {TILE_BYTES}, G;
mov.u64 S, tile; mad.lo.u64 S, %warp, {TILE_BYTES}, S;
"""


class Product(NamedTuple):
    m: int
    n: int
    k: int
    factors: str
    sums: str
    layouts: tuple[str, str, str] = ("row", "col", "row")

    @property
    def shape(self):
        return f"m{self.m}n{self.n}k{self.k}"

    @property
    def parts(self):
        """Of A, B and C: the letter, the type, the size and the layout."""
        sizes = (self.m, self.k), (self.k, self.n), (self.m, self.n)
        return zip("ABC", (self.factors, self.factors, self.sums), sizes, self.layouts, strict=True)


_WIDE = (16, 16, 16), (32, 8, 16), (8, 32, 16)
_TYPES = ("f16", "f32"), ("f16", "f16"), ("bf16", "f32"), ("s8", "s32"), ("u8", "s32")
WMMA = [
    Product(*kind, layouts)
    for kind in (
        *((*shape, *types) for shape, types in product(_WIDE, _TYPES)),
        *((16, 16, 8, "tf32", "f32"), (8, 8, 4, "f64", "f64")),
    )
    for layouts in (("row", "col", "row"), ("col", "row", "col"))
    # Their lines would not be multiples of 16 bytes.
    if not (layouts[0] == "col" and BYTES[kind[3]] == 1 and kind[0] != 16)
]
MMA = [
    *(Product(16, 8, k, *types) for k, types in product((8, 16), _TYPES[:3])),
    *(Product(16, 8, k, "tf32", "f32") for k in (4, 8)),
    *(Product(m, 8, k, *types) for m, k in ((8, 16), (16, 16), (16, 32)) for types in _TYPES[3:]),
    *(Product(m, 8, k, "f64", "f64") for m, k in ((8, 4), (16, 4), (16, 8), (16, 16))),
]


def encoded(values, type_):
    if type_ == "bf16":
        return (values.astype("f4").view("u4") >> 16).astype("u2")
    return values.astype(_STORED[type_])


def numbers(type_, name):
    """By warp, as many as fill a tile's bytes."""
    rng = np.random.default_rng(zlib.crc32(f"{type_} {name}".encode()))
    low, high = {"s8": (-128, 128), "u8": (0, 256)}.get(type_, (-9, 10))
    return rng.integers(low, high, (WARPS, TILE_BYTES // BYTES[type_]))


def register_count(type_, size):
    return size[0] * size[1] * BYTES[type_] // (32 * max(BYTES[type_], 4))


class Writer:
    def __init__(self):
        self.lines, self.inputs, self.rows = [], [], []

    def place(self, type_, name):
        """The offset of new numbers in the input."""
        self.inputs.append(encoded(numbers(type_, name), type_).view(np.uint8))
        return (len(self.inputs) - 1) * WARPS * TILE_BYTES

    def show(self, text, registers):
        for register in registers:
            move = "mov.b64" if register[0] == "W" else "cvt.u64.u32"
            place = f"[%out+{8 * THREADS * len(self.rows)}]"
            self.lines.append(f"{move} %wide, {register}; st.global.u64 {place}, %wide;")
            self.rows.append(Form(f"{text} {register}", "b64", ()))

    def show_memory(self, text, space, start, nbytes):
        """256 bytes to a row."""
        self.lines.append(f"bar.sync 0; mad.lo.u64 W, %lane, 8, {start};")
        for offset in range(0, nbytes, 256):
            self.lines.append(f"ld.{space}.f64 WA0, [W+{offset}];")
            self.show(f"{text} +{offset}", ["WA0"])
        self.lines.append("bar.sync 0;")

    def finished(self):
        return _HEAD + "\n".join(self.lines) + "\nret;\n}\n", np.stack(self.inputs), self.rows


def _registers(letter, type_, count):
    return [f"{'W' * (type_ == 'f64')}{letter}{n}" for n in range(count)]


def _listed(*groups):
    return ", ".join("{" + ", ".join(group) + "}" for group in groups)


def wmma(each, *, shows_registers):
    """The product as it is stored, or else the fragments, whose layout PTX leaves open."""
    out, held = Writer(), []
    for letter, type_, size, layout in each.parts:
        count = 8 if type_ == "f16" and letter != "C" else register_count(type_, size)
        held.append(_registers(letter, type_, count))
        stride, form = size[layout == "row"], f"sync.aligned.{layout}.{each.shape}.global.{type_}"
        out.lines.append(f"add.u64 W, %in, {out.place(type_, letter)};")
        out.lines.append(f"wmma.load.{letter.lower()}.{form} {_listed(held[-1])}, [W], {stride};")
    result = _registers("D", each.sums, len(held[2]))
    types = [each.sums, *[each.factors] * 2 * (each.factors != "f16"), each.sums]
    text = ".".join(["wmma.mma.sync.aligned", *each.layouts[:2], each.shape, *types])
    out.lines.append(f"{text} {_listed(result, *held)};")
    if shows_registers:
        out.show(text, [register for group in held for register in group])
    else:
        out.lines.append(f"wmma.store.d.{form} [G], {_listed(result)}, {stride};")
        out.show_memory(text, "global", "G", each.m * each.n * BYTES[each.sums])
    return out.finished()


def mma(each):
    """A lane's registers are the start of its own 32 bytes, or of 64 in two tiles."""
    out, held = Writer(), []
    for letter, type_, size, _ in each.parts:
        held.append(_registers(letter, type_, register_count(type_, size)))
        width, starts = max(BYTES[type_], 4), [out.place(type_, letter + half) for half in "01"]
        for n, register in enumerate(held[-1]):
            offset = starts[n * width // 32] + n * width % 32
            out.lines.append(f"ld.global.b{8 * width} {register}, [%own+{offset}];")
    result = _registers("D", each.sums, len(held[2]))
    types = f"{each.sums}.{each.factors}.{each.factors}.{each.sums}"
    text = f"mma.sync.aligned.{each.shape}.row.col.{types}"
    out.lines.append(f"{text} {_listed(result, *held)};")
    out.show(text, result)
    return out.finished()


SQUARES = list(product((1, 2, 4), ("", ".trans")))


def squares():
    """Lane n gives the address of line 5 n mod 32, of 16 bytes."""
    out = Writer()
    out.lines += [
        f"ld.global.v4.b32 {{A0, A1, A2, A3}}, [%own+{out.place('u8', 'squares')}];",
        "mad.lo.u64 W, %lane, 16, S; st.shared.v4.b32 [W], {A0, A1, A2, A3}; bar.sync 0;",
        "mul.lo.u64 G, %lane, 5; and.b64 G, G, 31; mad.lo.u64 G, G, 16, S;",
    ]
    for verb, (count, turn) in product(("ld", "st"), SQUARES):
        text = f"{verb}matrix.sync.aligned.m8n8.x{count}{turn}.shared.b16"
        registers = _registers("D" if verb == "ld" else "A", "b32", count)
        if verb == "ld":
            out.lines.append(f"{text} {_listed(registers)}, [G];")
            out.show(text, registers)
        else:
            out.lines.append(f"bar.sync 0; {text} [G], {_listed(registers)};")
            out.show_memory(text, "shared", "S", 512)
    return out.finished()


def name_of(each):
    return f"{each.shape}-{each.factors}-{each.sums}-{each.layouts[0]}"


KERNELS = {
    **{f"wmma-{name_of(x)}": lambda x=x: wmma(x, shows_registers=False) for x in WMMA},
    **{f"fragments-{name_of(x)}": lambda x=x: wmma(x, shows_registers=True) for x in WMMA},
    **{f"mma-{name_of(x)}": lambda x=x: mma(x) for x in MMA},
    "ldmatrix": squares,
}

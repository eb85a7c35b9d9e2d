"""One case for each form of each instruction that the virtual GPU runs."""

from itertools import product
from typing import NamedTuple

SIGNED, UNSIGNED = ["s16", "s32", "s64"], ["u16", "u32", "u64"]
INTEGERS, BITS = SIGNED + UNSIGNED, ["b16", "b32", "b64"]
HALVES = ["f16", "f16x2", "bf16", "bf16x2"]
ROUNDINGS = ["rn", "rz", "rm", "rp"]
ORDERS = ["eq", "ne", "lt", "le", "gt", "ge"]
FLOAT_TESTS = [*ORDERS, *(f"{order}u" for order in ORDERS), "num", "nan"]
ALL_LANES = "0xffffffff"


class Form(NamedTuple):
    """`text` computes D from A, B, C and E. G, S and L point at a thread's own 32 bytes."""

    text: str
    result: str
    operands: tuple[str, ...]
    relative: float = 0  # the manual's bounds on an approximate instruction
    absolute: float = 0


def plain(name, result, *operands, **bounds):
    return Form(f"{name} {', '.join('DABCE'[: 1 + len(operands)])};", result, operands, **bounds)


def alike(name, type_, count, **bounds):
    return plain(f"{name}.{type_}", type_, *[type_] * count, **bounds)


def integer_forms():
    for type_ in INTEGERS:
        for name in ("add", "sub", "mul.lo", "mul.hi", "div", "rem", "min", "max"):
            yield alike(name, type_, 2)
        yield from (alike(name, type_, 3) for name in ("mad.lo", "mad.hi", "sad"))
        if "64" not in type_:
            wide = f"{type_[0]}{2 * int(type_[1:])}"
            yield plain(f"mul.wide.{type_}", wide, type_, type_)
            yield plain(f"mad.wide.{type_}", wide, type_, type_, wide)
        yield plain(f"shr.{type_}", type_, type_, "count")
    yield from (alike(name, type_, 1) for name in ("neg", "abs") for type_ in SIGNED)
    yield from (alike(name, "s32", 2) for name in ("add.sat", "sub.sat", "min.relu", "max.relu"))
    yield from (alike(name, "s32", 3) for name in ("mad.hi.sat", "mad24.hi.sat"))
    for type_, half in product(("s32", "u32"), ("lo", "hi")):
        yield from (alike(f"mul24.{half}", type_, 2), alike(f"mad24.{half}", type_, 3))
    for name, left, right in product(("dp4a", "dp2a.lo", "dp2a.hi"), *[("s32", "u32")] * 2):
        yield plain(f"{name}.{left}.{right}", "b32", "b32", "b32", "b32")
    for type_ in ("u32", "s64"):
        for first, second in (
            ("add.cc.T D, A, B", "addc.T D, C, E"),
            ("sub.cc.T D, A, B", "subc.T D, C, E"),
            ("add.cc.T D, A, B", "addc.cc.T D, A, C; addc.T D, D, E"),
            ("mad.lo.cc.T D, A, B, C", "madc.hi.T D, A, B, E"),
        ):
            yield Form(f"{first}; {second};".replace("T", type_), type_, (type_,) * 4)


def bit_forms():
    for type_ in [*BITS, "pred"]:
        yield from (alike(name, type_, 2) for name in ("and", "or", "xor"))
        yield from (alike(name, type_, 1) for name in ("not", "mov"))
    for type_ in BITS:
        yield alike("cnot", type_, 1)
        yield from (plain(f"{name}.{type_}", type_, type_, "count") for name in ("shl", "shr"))
    for type_ in BITS[1:]:
        yield from (plain(f"{name}.{type_}", "u32", type_) for name in ("popc", "clz"))
        yield alike("brev", type_, 1)
        yield plain(f"bfi.{type_}", type_, type_, type_, "count", "count")
    for type_ in ("s32", "u32", "s64", "u64"):
        yield plain(f"bfe.{type_}", type_, type_, "count", "count")
        yield from (plain(f"{name}.{type_}", "u32", type_) for name in ("bfind", "bfind.shiftamt"))
    for way, mode in product("lr", ("clamp", "wrap")):
        yield plain(f"shf.{way}.{mode}.b32", "b32", "b32", "b32", "count")
    for mode in ("clamp", "wrap"):
        yield plain(f"bmsk.{mode}.b32", "b32", "count", "count")
        yield from (plain(f"szext.{mode}.{t}", t, t, "count") for t in ("s32", "u32"))
    yield alike("prmt", "b32", 3)
    yield plain("fns.b32", "b32", "b32", "lane", "offset")
    yield from (Form(f"lop3.b32 D, A, B, C, {n};", "b32", ("b32",) * 3) for n in (0x1A, 0xE8, 0x96))
    yield Form("mov.b64 D, {A, B};", "b64", ("b32", "b32"))
    yield Form("mov.b64 D, {A, B, C, E};", "b64", ("b16",) * 4)
    yield Form("mov.b64 {_, D}, A;", "b32", ("b64",))
    yield Form("mov.b32 {D, B}, A;", "b16", ("b32", "b16"))


def float_forms():
    counts = {"add": 2, "sub": 2, "mul": 2, "div": 2, "fma": 3, "mad": 3, "sqrt": 1, "rcp": 1}
    for name, count in counts.items():
        yield from (alike(f"{name}.{r}", t, count) for r in ROUNDINGS for t in ("f32", "f64"))
        yield alike(f"{name}.rn.ftz", "f32", count)
        if name in ("add", "sub", "mul", "fma"):
            yield alike(f"{name}.rn.sat", "f32", count)
            yield from (alike(f"{name}.rn", type_, count) for type_ in HALVES)
            yield from (alike(f"{name}.rn.{flag}", "f16", count) for flag in ("ftz", "sat"))
    yield from (alike("fma.rn.relu", type_, 3) for type_ in HALVES)
    for type_ in ("f32", "f64", *HALVES):
        yield from (alike(name, type_, 1) for name in ("abs", "neg"))
        yield from (alike(name, type_, 2) for name in ("min", "max"))
        yield from (alike(name, type_, 2) for name in ("min.NaN", "max.NaN") if type_ != "f64")
    yield from (alike(f"{name}.ftz", "f32", 1 + (name == "min")) for name in ("abs", "neg", "min"))
    for type_ in ("f32", "f64"):
        yield alike("copysign", type_, 2)
        for test in ("finite", "infinite", "number", "notanumber", "normal", "subnormal"):
            yield plain(f"testp.{test}.{type_}", "pred", type_)


def approximate_forms():
    tiny = 2.0**-148  # two steps among the subnormals
    for flag in ("", ".ftz"):
        for name, count, relative in (
            ("div.approx", 2, 2**-22),
            ("div.full", 2, 2**-22),
            ("rcp.approx", 1, 2**-23),
            ("sqrt.approx", 1, 2**-23),
            ("rsqrt.approx", 1, 2**-22.9),
            ("ex2.approx", 1, 2**-22),
        ):
            yield alike(name + flag, "f32", count, relative=relative, absolute=tiny)
        yield alike(f"lg2.approx{flag}", "f32", 1, relative=2**-22, absolute=2**-22)
        for name in ("sin", "cos"):
            yield plain(f"{name}.approx{flag}.f32", "f32", "angle", absolute=2**-20.5)
    yield alike("tanh.approx", "f32", 1, relative=2**-11)
    yield alike("rsqrt.approx", "f64", 1, relative=2**-51)
    # These two work on the upper word alone, which has 20 bits of fraction.
    yield from (alike(f"{name}.approx.ftz", "f64", 1, relative=2**-19) for name in ("rcp", "rsqrt"))
    for type_ in HALVES[:2]:
        yield alike("ex2.approx", type_, 1, relative=2**-9.9, absolute=2**-24)
        yield alike("tanh.approx", type_, 1, absolute=2**-10.987)
    for type_ in HALVES[2:]:
        yield alike("ex2.approx.ftz", type_, 1, relative=2**-7)
        yield alike("tanh.approx", type_, 1, absolute=2**-8)


def conversion_forms():
    integers = ["s8", "u8", *INTEGERS]
    for target, source in product(integers, repeat=2):
        yield plain(f"cvt.{target}.{source}", target, source)
        if int(target[1:]) < int(source[1:]) or (target[0], source[0]) == ("u", "s"):
            yield plain(f"cvt.sat.{target}.{source}", target, source)
    floats = ["f16", "bf16", "f32", "f64"]
    for real, whole in product(floats, integers):
        if "8" not in whole or real != "bf16":
            roundings = ROUNDINGS if whole in ("s32", "u64") else ["rn", "rz"]
            yield from (plain(f"cvt.{r}i.{whole}.{real}", whole, real) for r in roundings)
            yield from (plain(f"cvt.{r}.{real}.{whole}", real, whole) for r in roundings)
    for real in floats:
        yield from (plain(f"cvt.{r}i.{real}.{real}", real, real) for r in ROUNDINGS)
    for narrow, wide in (*product(floats[:2], floats[2:]), ("f32", "f64")):
        yield plain(f"cvt.{wide}.{narrow}", wide, narrow)
        yield from (plain(f"cvt.{r}.{narrow}.{wide}", narrow, wide) for r in ROUNDINGS)
    for name in ("rn.f16.bf16", "rn.bf16.f16", "sat.f32.f32", "ftz.f32.f32", "ftz.f64.f32"):
        yield plain(f"cvt.{name}", *name.split(".")[-2:])
    for name in ("rn.ftz.f32.f64", "rn.sat.f16.f32", "rn.relu.f16.f32", "rpi.ftz.s32.f32"):
        yield plain(f"cvt.{name}", *name.split(".")[-2:])
    yield from (plain(f"cvt.rn.{pair}.f32", pair, "f32", "f32") for pair in ("f16x2", "bf16x2"))


def comparison_forms():
    tests = dict.fromkeys(SIGNED, ORDERS) | dict.fromkeys(BITS, ORDERS[:2])
    tests |= dict.fromkeys(UNSIGNED, (*ORDERS, "lo", "ls", "hi", "hs"))
    tests |= dict.fromkeys(("f16", "bf16", "f32", "f64"), FLOAT_TESTS)
    for type_, names in tests.items():
        yield from (plain(f"setp.{name}.{type_}", "pred", type_, type_) for name in names)
        yield plain(f"set.{names[-1]}.u32.{type_}", "u32", type_, type_)
    for logic in ("and", "or", "xor"):
        yield Form(f"setp.lt.{logic}.s32 P|D, A, B, !C;", "pred", ("s32", "s32", "pred"))
        yield plain(f"set.ge.{logic}.f32.f64", "f32", "f64", "f64", "pred")
    yield plain("setp.eq.ftz.f32", "pred", "f32", "f32")
    yield from (plain(f"set.ltu.{type_}.{type_}", type_, type_, type_) for type_ in HALVES[:2])
    yield plain("set.gt.f16.f32", "f16", "f32", "f32")
    for pair in ("f16x2", "bf16x2"):
        yield plain(f"set.le.u32.{pair}", "u32", pair, pair)
        yield Form(f"setp.gt.{pair} P|D, A, B;", "pred", (pair, pair))
    yield from (plain(f"selp.{t}", t, t, t, "pred") for t in (*BITS, "f32", "f64"))
    yield from (plain(f"slct.b64.{t}", "b64", "b64", "b64", t) for t in ("s32", "f32"))


def memory_forms():
    for space, place in (("global", "G"), ("shared", "S"), ("local", "L")):
        stored = f"st.{space}.v2.b64 [{place}], {{A, B}};"
        for type_ in ("s8", "u8", "s16", "u16", "s32", "u32", "b64"):
            yield Form(f"{stored} ld.{space}.{type_} D, [{place}+8];", "b64", ("b64", "b64"))
            narrow = f"st.{space}.{type_} [{place}], B; ld.{space}.b64 D, [{place}];"
            yield Form(f"{stored} {narrow}", "b64", ("b64", "b64"))
        for type_ in ("b16", "f32"):
            vectors = f"st.{space}.v4.{type_} [{place}], {{A, B, C, E}};"
            vectors += f" ld.{space}.v4.{type_} {{A, B, D, C}}, [{place}];"
            yield Form(vectors, type_, (type_,) * 4)
        generic = f"cvta.{space}.u64 W, {place};"
        yield Form(f"{stored} {generic} ld.b64 D, [W+8];", "b64", ("b64", "b64"))
        yield from (Form(f"{generic} isspacep.{s} D, W;", "pred", ()) for s in ("global", "shared"))
    yield Form("ld.const.u64 D, [table+8];", "u64", ())
    yield Form("ld.global.u64 W, [pointer]; ld.u32 D, [W];", "u32", ())
    yield Form("ldu.global.u32 D, [numbers+4];", "u32", ())
    yield Form("ld.global.nc.L1::evict_last.u32 D, [numbers+8];", "u32", ())
    ordered = "st.volatile.global.b32 [G], A; membar.gl; fence.acq_rel.gpu; nanosleep.u32 9;"
    ordered += " prefetch.global.L2 [G]; prefetchu.L1 [G]; ld.acquire.gpu.global.b32 D, [G];"
    yield Form(ordered, "b32", ("b32",))


def atomic_forms():
    kinds = [f"add.{t}" for t in ("u32", "s32", "u64", "f32", "f64")] + ["inc.u32", "dec.u32"]
    kinds += [f"add.noftz.{type_}" for type_ in HALVES]
    kinds += [f"{n}.{t}" for n in ("min", "max") for t in ("u32", "s32", "u64", "s64")]
    kinds += [f"{n}.{t}" for n in ("and", "or", "xor", "exch") for t in BITS[1:]]
    for (space, place), kind in product((("global", "G"), ("shared", "S")), kinds):
        type_ = kind.rpartition(".")[2]
        raw = f"{space}.b{32 if 'x2' in type_ else type_[-2:]}"
        start, end = f"st.{raw} [{place}], A;", f"ld.{raw} D, [{place}];"
        yield Form(f"{start} atom.{space}.{kind} C, [{place}], B; {end}", type_, (type_,) * 3)
        if kind in ("add.u32", "add.f32", "max.s64"):
            yield Form(f"{start} red.{space}.{kind} [{place}], B; {end}", type_, (type_,) * 2)
            yield Form(f"{start} atom.{space}.{kind} D, [{place}], B;", type_, (type_,) * 2)
    for type_ in BITS:
        swap = "st.global.T [G], A; atom.global.cas.T D, [G], B, C; ld.global.T D, [G];"
        yield Form(swap.replace("T", type_), type_, (type_,) * 3)


def cooperation_forms():
    for mode, width in product(("up", "down", "bfly", "idx"), (32, 8)):
        packed = (32 - width) << 8 | (mode != "up") * 31
        shuffle = f"shfl.sync.{mode}.b32 {{}}, A, B, {packed}, {ALL_LANES};"
        yield Form(shuffle.format("D"), "b32", ("b32", "lane"))
        yield Form(shuffle.format("A|D"), "pred", ("b32", "lane"))
    sparse = "setp.lt.u32 P, A, 3;"  # all true in some warps, and all false in others
    for mode in ("all.pred", "any.pred", "uni.pred", "ballot.b32"):
        for predicate in ("P", "!P"):
            vote = f"{sparse} vote.sync.{mode} D, {predicate}, {ALL_LANES};"
            yield Form(vote, mode.rpartition(".")[2], ("b32",))
    for mode, type_ in product(("any", "all"), BITS[1:]):
        match = f"shr.{type_} A, A, 9; match.{mode}.sync.{type_} D, A, {ALL_LANES};"
        yield Form(match, "b32", (type_,))
    yield Form(f"shr.b32 A, A, 9; match.all.sync.b32 A|D, A, {ALL_LANES};", "pred", ("b32",))
    for kind in (
        "add.s32",
        "min.s32",
        "max.s32",
        "min.u32",
        "max.u32",
        "and.b32",
        "or.b32",
        "xor.b32",
    ):
        yield Form(f"redux.sync.{kind} D, A, {ALL_LANES};", "b32", ("b32",))
    some = f"vote.sync.ballot.b32 B, C, {ALL_LANES}; mov.b32 D, 0; @!C bra past;"
    for partial in ("redux.sync.add.s32 D, A, B;", "activemask.b32 D; and.b32 D, D, B;"):
        yield Form(f"{some} {partial} past:", "b32", ("b32", "b32", "pred"))
    for mode in ("popc.u32", "and.pred", "or.pred"):
        yield Form(f"bar.red.{mode} D, 0, A;", mode.rpartition(".")[2], ("pred",))
    for barrier in ("bar.sync 0;", "barrier.sync 1;", f"bar.warp.sync {ALL_LANES};"):
        swap = f"st.shared.b32 [S], A; {barrier} xor.b64 W, S, 32; ld.shared.b32 D, [W]; {barrier}"
        yield Form(swap, "b32", ("b32",))
    masks = (f"lanemask_{name}" for name in ("eq", "lt", "le", "gt", "ge"))
    for name in ("tid.x", "ntid.x", "ctaid.y", "nctaid.z", "laneid", *masks):
        yield Form(f"mov.u32 D, %{name};", "u32", ())
    table = "list: .branchtargets one, two; and.b32 A, A, 1; mov.b32 D, 5; brx.idx A, list;"
    yield Form(f"{table} one: add.s32 D, D, B; two:", "b32", ("b32", "b32"))


FAMILIES = {
    family.__name__.removesuffix("_forms"): list(family())
    for family in (
        *(integer_forms, bit_forms, float_forms, approximate_forms, conversion_forms),
        *(comparison_forms, memory_forms, atomic_forms, cooperation_forms),
    )
}

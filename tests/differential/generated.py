"""Random CUDA C kernels with no undefined behaviour and no race, so they have one right answer."""

import random

import numpy as np

from differential.instructions import Form
from differential.operands import THREADS

BLOCKS = 2
_BLOCK = THREADS // BLOCKS
_INTEGERS = ["u8", "s8", "u16", "s16", "u32", "s32", "u64", "s64"]
_REALS = ["float", "double"]

_PRELUDE = """
typedef unsigned char u8; typedef signed char s8; typedef unsigned short u16; typedef short s16;
typedef unsigned u32; typedef int s32; typedef unsigned long long u64; typedef long long s64;
#define ALL 0xffffffff
struct Mixed { u8 a; float b; s16 c[3]; double d; };
__constant__ u32 weights[8] = {3, 141, 59, 2653, 5, 89, 79, 3238};
__device__ u32 totals[4];
__device__ double tame(double x) { return x == x ? fmin(fmax(x, -1e9), 1e9) : 0.5; }
__device__ __noinline__ Mixed stir(Mixed m, u32 k) {
    m.c[k % 3] ^= m.a; m.b = m.b * 0.5f + m.c[1]; m.d -= m.b; m.a += k; return m;
}
__device__ __noinline__ u32 branching(u32 n, u32 x) {
    u32 kept[2] = {x, ~x};
    return n < 2 ? x : branching(n - 1, x * 3) * kept[x & 1] + branching(n - 2, x ^ n);
}
__device__ __noinline__ void bump(u32 *cell, u32 x) { *cell = *cell * 5 + x; }
"""
# In these, U is an unsigned value, W a wide one, S a signed one, F a float and D a double.
_EXPRESSIONS = {
    "U": [
        *("(U + U)", "(U - U)", "(U * U)", "(U ^ U)", "(U & U)", "(U | U)", "(~U)", "(u32)W"),
        *("(U / (U | 1))", "(U % (U | 1))", "(U / 7)", "(U << (U & 31))", "(U >> (U & 31))"),
        *("min(U, U)", "(u32)__popc(U)", "(u32)__clz(U)", "__brev(U)", "__umulhi(U, U)", "(u32)S"),
        *("__byte_perm(U, U, U & 0x7777)", "__funnelshift_l(U, U, U)", "(B ? U : U)", "(u32)B"),
        *("weights[U & 7]", "own[U % 5]", "__float_as_uint((float)tame(F))", "(u32)__ffs(U)"),
        *("branching(U & 3, U)", "(u32)(u8)U", "__usad(U, U, U)", "__umul24(U, U)"),
    ],
    "W": [
        *("(W + W)", "(W * W)", "(W - U)", "(W / (W | 1))", "(W % 1000003)", "(W >> (U & 63))"),
        *("((u64)U * U)", "(u64)(s64)S", "__umul64hi(W, W)", "max(W, W)", "(W << (U & 63))"),
        *("(u64)(s64)tame(D)", "(u64)__double_as_longlong(tame(D))", "(B ? W : W)"),
    ],
    "S": [
        *("(s32)U", "(S >> (U & 31))", "(S / (s32)((U & 0xffff) + 1))", "(S % 9)", "max(S, S)"),
        *("(s32)(s8)U", "(s32)(s16)U", "(s32)tame(F)", "__mulhi(S, S)", "abs(S / 2)"),
        "__double2int_rn(tame(D))",
    ],
    "F": [
        *("(F + F)", "(F - F)", "(F * F)", "(F / F)", "fmaf(F, F, F)", "sqrtf(fabsf(F))", "(-F)"),
        *(
            "fminf(F, F)",
            "floorf(F)",
            "rintf(F)",
            "(float)S",
            "(float)W",
            "(float)D",
            "(B ? F : F)",
        ),
        *("__fmul_rz(F, F)", "__saturatef(F)", "((float)(U & 255) / 16)"),
    ],
    "D": [
        *("(D + D)", "(D * D)", "(D / D)", "fma(D, D, D)", "sqrt(fabs(D))", "(double)F", "ceil(D)"),
        *("(double)(s64)W", "fmax(D, D)", "sin(tame(D))", "__dadd_ru(D, D)"),
    ],
    "B": [
        *("(U < U)", "(S <= S)", "(F > F)", "(D != D)", "(W >= W)", "((U & 3) == 0)"),
        *("(B && B)", "(B || B)", "(!B)", "((U & 1) != 0)"),
    ],
}
# X is a statement, and N a small number.
_STATEMENTS = [
    *["V = U;", "V ^= W;", "V += (u64)S;", "R = F;", "R = tame(R + D);"] * 2,
    *("own[U % 5] = U;", "bump(own + U % 5, U);", "bump(tile + t, U);", "atomicAdd(&sum, U);"),
    *("atomicXor(totals + (U & 3), U);", "if (B) { X X }", "if (B) { X } else { X }"),
    "for (u32 i = U % N; i > 0; i--) { X if (B) continue; X if (B) break; V += (u64)i; }",
    "switch (U % 6) { case 0: X break; case 1: X case 2: X break; case 4: X default: X }",
    "{ Mixed m = {(u8)U, F, {(s16)S, 2, (s16)U}, D}; m = stir(m, U);"
    " V = m.c[U % 3] + m.a; R = m.d; }",
    "{ uint4 q = ((const uint4 *)in)[U & 127]; V = q.x ^ q.w; own[N] = q.y + q.z; }",
]
_TOGETHER = [
    "{ tile[t] = U; __syncthreads(); u32 got = tile[U % BLOCK]; __syncthreads(); V = got; }",
    "{ wide[t] = W; __syncwarp(); u64 got = wide[t ^ N]; __syncwarp(); V = got; }",
    *("V = __shfl_sync(ALL, W, U & 31);", "R = __shfl_down_sync(ALL, F, N, 16);"),
    *("R = __shfl_xor_sync(ALL, D, N);", "V = __shfl_up_sync(ALL, U, N);"),
    *("V = __ballot_sync(ALL, B);", "V ^= __any_sync(ALL, B);", "V = __syncthreads_count(B);"),
    *("V = __match_any_sync(ALL, U & 3);", "V = __reduce_max_sync(ALL, U);"),
    "for (int turn = 0; turn < N; turn++) { X T }",
]


class _Writer:
    def __init__(self, seed):
        self._rng = random.Random(seed)

    def expand(self, template, depth):
        """Fills in each capital that stands alone."""
        pieces, padded = [], f" {template} "
        for before, letter, after in zip(padded, padded[1:], padded[2:], strict=False):
            is_alone = letter.isupper() and not any(c.isalnum() or c == "_" for c in before + after)
            pieces.append(self._fill(letter, depth) if is_alone else letter)
        return "".join(pieces)

    def _fill(self, letter, depth):
        choose = self._rng.choice
        if letter in "XT":
            choices = _TOGETHER if letter == "T" else _STATEMENTS
            simple = [text for text in choices if " X " not in text]
            return self.expand(choose(choices if depth > 1 else simple), max(depth - 1, 1))
        if letter in "NVR":
            return choose({"N": "1234", "V": _NAMES[:-2], "R": _NAMES[-2:]}[letter])
        if depth > 0 or letter == "B":
            choices = _EXPRESSIONS[letter]
            return self.expand(choose(choices if depth >= 0 else choices[:6]), depth - 1)
        type_ = {"U": "u32", "W": "u64", "S": "s32", "F": "float", "D": "double"}[letter]
        return f"(({type_}){choose(_NAMES[-2:] if letter in 'FD' else _NAMES[:-2])})"


_NAMES = [f"v_{type_}" for type_ in _INTEGERS + _REALS]


def kernel(seed):
    rng = random.Random(seed)
    inputs = np.array([rng.getrandbits(64) for _ in range(THREADS)], np.uint64)
    starts = [f"{t} v_{t} = seed >> {n} ^ seed * {2 * n + 3};" for n, t in enumerate(_INTEGERS)]
    starts += [f"{t} v_{t} = (s16)(seed >> {9 * n}) / ({t})77;" for n, t in enumerate(_REALS)]
    body = "\n".join(_Writer(f"{seed} {n}").expand("X X T", 3) for n in range(5))
    results = {
        "integers": " * 31 + ".join(f"(u64){name}" for name in _NAMES[:-2]),
        "reals": "__double_as_longlong(tame(v_double)) ^ __double_as_longlong(tame(v_float))",
        "memory": "(u64)(own[t % 5] ^ tile[t]) << 32 | sum",
    }
    stores = (f"out[{n * THREADS} + id] = {value};" for n, value in enumerate(results.values()))
    source = f"""{_PRELUDE}
#define BLOCK {_BLOCK}
extern "C" __global__ void run(const u64 *in, u64 *out) {{
    __shared__ u32 tile[BLOCK], sum;
    extern __shared__ u64 wide[];
    u32 t = threadIdx.x, id = blockIdx.x * BLOCK + t, own[5] = {{1, 2, t, 4, id}};
    u64 seed = in[id];
    {" ".join(starts)}
    tile[t] = id;
    if (t == 0) sum = 0;
    __syncthreads();
    {body}
    __syncthreads();
    {" ".join(stores)}
}}"""
    return source, inputs, [Form(name, "u64", ()) for name in results]

"""Operands for each PTX type: every pair of edge values, then seeded random ones."""

import random
import struct

import numpy as np

THREADS = 256
COLUMNS = 4
_EDGES = 13
# Bits of exponent and of fraction.
FLOATS = {"f16": (5, 10), "bf16": (8, 7), "f32": (8, 23), "f64": (11, 52)}


def bits_of(type_):
    if type_ in ("pred", "count", "lane", "angle", "offset"):
        return 1 if type_ == "pred" else 32
    return 32 if type_.endswith("x2") else int(type_.lstrip("bsuf"))


def _float_source(type_):
    exponent_bits, fraction = FLOATS[type_]
    bias, sign = (1 << exponent_bits - 1) - 1, 1 << exponent_bits + fraction
    one, infinity, half = bias << fraction, (2 * bias + 1) << fraction, 1 << fraction - 1
    edges = [0, sign, one, one | sign, 1, (1 << fraction) - 1 | sign, 1 << fraction, one + 1]
    edges += [infinity - 1, infinity, infinity | sign, infinity | half, one + 2 * half + half // 2]

    def draw(rng):
        spread = min(rng.choice([2, 2, 12, 70, bias]), bias)
        # Few significant bits make ties, and exact results.
        kept = rng.choice([3, 8, 11, 24, fraction, fraction])
        mantissa = rng.getrandbits(fraction) >> max(fraction - kept, 0) << max(fraction - kept, 0)
        return (
            rng.getrandbits(1) * sign | bias + rng.randint(-spread, spread) << fraction | mantissa
        )

    return edges, draw


def _source(type_):
    """Edge values, and a function that draws a random one."""
    if type_ in FLOATS:
        return _float_source(type_)
    if type_.endswith("x2"):
        edges, draw = _float_source(type_[:-2])
        pairs = [low | high << 16 for low, high in zip(edges, edges[5:] + edges[:5], strict=True)]
        return pairs, lambda rng: draw(rng) | draw(rng) << 16
    if type_ == "count":
        return [0, 1, 7, 8, 15, 16, 31, 32, 33, 63, 64, 65, 255], lambda rng: rng.randrange(70)
    if type_ == "lane":
        return [], lambda rng: rng.randrange(32)
    if type_ == "offset":
        return [], lambda rng: rng.randint(-5, 5) % 2**32
    if type_ == "angle":
        return [], lambda rng: struct.unpack("I", struct.pack("f", rng.uniform(-6.28, 6.28)))[0]
    if type_ == "pred":
        return [], lambda rng: rng.getrandbits(1)
    bits = bits_of(type_)
    top = 1 << bits - 1
    edges = [0, 1, 2, 7, 127, 128, -1, -2, -129, top - 1, top, top + 1, (1 << bits // 2) + 1]

    def draw(rng):
        return rng.choice([1, -1]) * rng.getrandbits(rng.choice([bits, bits, bits // 2, 5]))

    return [edge % (2 * top) for edge in edges], lambda rng: draw(rng) % (2 * top)


def table(type_):
    """By operand and thread."""
    rng, (edges, draw) = random.Random(type_), _source(type_)
    rows = [[draw(rng) for _ in range(THREADS)] for _ in range(COLUMNS)]
    for n in range(len(edges) ** 2):
        rows[0][n], rows[1][n] = edges[n // _EDGES], edges[n % _EDGES]
        if n % 2:
            rows[2][n] = rng.choice(edges)
    return np.array(rows, np.uint64)


def numbers(bits, type_):
    """The floating-point numbers in these results. A pair gives two rows."""
    if type_.endswith("x2"):
        return np.concatenate([numbers(bits >> n & 0xFFFF, type_[:-2]) for n in (0, 16)])
    if type_ == "bf16":
        return numbers(bits << 16, "f32")
    width = bits_of(type_) // 8
    with np.errstate(invalid="ignore"):
        return bits.astype(f"u{width}").view(f"f{width}").astype(np.float64)[None]

"""Instructions against NumPy. These must pass on a GPU too."""

import math

import numpy as np
from numba import cuda, float32, float64, int32, int64
from numba.cuda import libdevice

N = 256


def on_both(compute, a, b, width):
    """What `compute(a[i], b[i], out[i])` writes on the device, and what it writes in Python."""
    on_device = cuda.jit(device=True)(compute)

    @cuda.jit
    def kernel(a, b, out):
        i = cuda.grid(1)
        on_device(a[i], b[i], out[i])

    actual, expected = np.zeros((2, N, width), a.dtype)
    kernel[2, N // 2](a, b, actual)
    for row in zip(a.tolist(), b.tolist(), expected, strict=True):
        compute(*row)
    return actual, expected


def case_integers():
    def compute(a, b, row):
        row[0], row[1], row[2], row[3], row[4] = a + b, a - b, a * b, a // b, a % b
        row[5], row[6], row[7], row[8], row[9] = a // 7, a % 10, -a, abs(a), min(a, b)
        row[10], row[11], row[12], row[13], row[14] = max(a, b), a & b, a | b, a ^ b, ~a
        row[15], row[16], row[17] = a << 5, a >> (b & 15), (a >> 4) & 63

    rng = np.random.default_rng(1)
    for dtype, top in ((np.int64, 2**31), (np.int64, 100), (np.int32, 2**15)):
        a, b = rng.integers(-top, top, (2, N), dtype)
        b[b == 0] = 1
        np.testing.assert_array_equal(*on_both(compute, a, b, 18))


def case_bit_counts_and_narrow_types():
    @cuda.jit
    def kernel(a, small, out):
        i = cuda.grid(1)
        out[i, 0] = cuda.popc(a[i])
        out[i, 1] = cuda.clz(a[i])
        out[i, 2] = cuda.brev(a[i])
        out[i, 3] = small[i] * 3
        out[i, 4] = libdevice.mulhi(int32(a[i]), int32(-12345))
        out[i, 5] = libdevice.byte_perm(int32(a[i]), int32(0), int32(0x4401))

    a = np.random.default_rng(2).integers(0, 2**31, N, np.uint32)
    small, out = a.astype(np.int8), np.zeros((N, 6), np.int64)
    kernel[1, N](a, small, out)
    for row, x, s in zip(out.tolist(), a.tolist(), small.tolist(), strict=True):
        swapped = (x & 255) << 8 | (x >> 8) & 255
        assert row[:3] == [x.bit_count(), 32 - x.bit_length(), int(f"{x:032b}"[::-1], 2)]
        assert row[3:] == [3 * s, x * -12345 >> 32, swapped]


def case_math_library():
    def compute(x, y, row):
        row[0], row[1], row[2], row[3] = math.sqrt(y), y**0.5, y**x, math.hypot(x, y)
        row[4], row[5], row[6], row[7] = math.exp(x), math.log(y), math.log10(y), x / y
        row[8], row[9], row[10] = math.sin(x), math.cos(x), math.tan(x)
        row[11], row[12], row[13] = math.atan2(x, y), math.tanh(x), math.erf(x)
        row[14], row[15], row[16] = math.fabs(x), math.copysign(y, x), math.fmod(x, y)

    rng = np.random.default_rng(3)
    for dtype, tolerance in ((np.float32, 2e-6), (np.float64, 4e-15)):
        a, b = rng.uniform(-3, 3, N).astype(dtype), rng.uniform(0.1, 9, N).astype(dtype)
        np.testing.assert_allclose(*on_both(compute, a, b, 17), rtol=tolerance)


def case_sine_of_a_huge_angle():
    @cuda.jit
    def kernel(x):
        x[cuda.grid(1)] = math.sin(x[cuda.grid(1)])

    for dtype, tolerance in ((np.float32, 1e-6), (np.float64, 1e-15)):
        x = (1.7 ** np.arange(30, 94)).astype(dtype)
        expected = np.sin(x.astype(np.float64))
        kernel[1, 64](x)
        np.testing.assert_allclose(x, expected, atol=tolerance)


def case_rounding():
    @cuda.jit
    def kernel(x, out):
        i = cuda.grid(1)
        out[i, 0], out[i, 1] = libdevice.double2float_rd(x[i]), libdevice.double2float_ru(x[i])
        out[i, 2], out[i, 3], out[i, 4] = math.floor(x[i]), math.ceil(x[i]), int64(x[i])
        out[i, 5], out[i, 6] = round(x[i]), float64(float32(x[i]))

    x, out = np.random.default_rng(4).uniform(-50, 50, N), np.zeros((N, 7))
    kernel[1, N](x, out)
    down, up = out[:, :2].T
    assert (down < x).all() and (np.nextafter(down.astype(np.float32), np.inf) == up).all()
    expected = np.floor(x), np.ceil(x), np.trunc(x), np.rint(x), x.astype(np.float32)
    assert (expected == out[:, 2:].T).all()


def case_fast_math():
    @cuda.jit(fastmath=True)
    def kernel(x):
        i = cuda.grid(1)
        x[i] = math.cos(x[i]) / math.sqrt(x[i]) + math.exp(x[i]) + math.log(x[i])

    x = np.linspace(0.5, 3, N, dtype=np.float32)
    expected = np.cos(x) / np.sqrt(x) + np.exp(x) + np.log(x)
    kernel[1, N](x)
    np.testing.assert_allclose(x, expected, rtol=1e-5)


def case_atomics():
    @cuda.jit
    def kernel(whole, real, counter):
        i = cuda.grid(1)
        cuda.atomic.add(whole, 0, i)
        cuda.atomic.max(whole, 1, i)
        cuda.atomic.min(whole, 2, -i)
        cuda.atomic.or_(whole, 3, i)
        cuda.atomic.cas(whole, 4, 0, 9)
        cuda.atomic.sub(real, 0, 0.5)
        cuda.atomic.max(real, 1, i)
        cuda.atomic.inc(counter, 0, 99)
        cuda.atomic.dec(counter, 1, 99)

    whole, real, counter = np.zeros(5, np.int32), np.zeros(2, np.float32), np.zeros(2, np.uint32)
    kernel[4, 64](whole, real, counter)
    assert [*whole, *real, *counter] == [255 * 128, 255, -255, 255, 9, -128, 255, 56, 44]


def case_shuffles_and_votes():
    @cuda.jit
    def kernel(out):
        i, everyone = cuda.threadIdx.x, 0xFFFFFFFF
        total = float64(i)
        for distance in (16, 8, 4, 2, 1):
            total += cuda.shfl_xor_sync(everyone, total, distance)
        out[i, 0] = total
        out[i, 1] = cuda.shfl_down_sync(everyone, i, 3)
        out[i, 2] = cuda.shfl_up_sync(everyone, i, 3)
        out[i, 3] = cuda.shfl_sync(everyone, i, 5)
        out[i, 4] = cuda.ballot_sync(everyone, i % 16 == 1)
        out[i, 5] = cuda.any_sync(everyone, i == 40) + 2 * cuda.all_sync(everyone, i < 40)
        if cuda.laneid < 16:
            out[i, 6] = cuda.shfl_xor_sync(0xFFFF, i, 1)
        cuda.syncwarp()
        out[i, 7] = cuda.syncthreads_count(int32(i < 50))

    out = np.zeros((64, 8), np.int64)
    kernel[1, 64](out)
    i = np.arange(64)
    lane, first = i % 32, i // 32 * 32
    expected = [
        32 * first + 496,
        np.where(lane < 29, i + 3, i),
        np.where(lane >= 3, i - 3, i),
        first + 5,
        np.full(64, 0x20002),
        np.where(first, 1, 2),
        np.where(lane < 16, i ^ 1, 0),
        np.full(64, 50),
    ]
    np.testing.assert_array_equal(out.T, expected)


def case_three_dimensions_complex_numbers_and_local_arrays():
    @cuda.jit
    def kernel(out, scale):
        x, y, z = cuda.grid(3)
        kept = cuda.local.array(3, int64)
        for axis, value in enumerate((x, y, z)):
            kept[(axis + x) % 3] = value
        cuda.syncthreads()
        out[x, y, z] = scale * (kept[x % 3] + 10 * kept[(x + 1) % 3] + 100 * kept[(x + 2) % 3])

    out = np.zeros((4, 6, 8), np.complex128)
    kernel[(2, 2, 2), (2, 3, 4)](out, 1 + 2j)
    x, y, z = np.indices(out.shape)
    assert (out == (1 + 2j) * (x + 10 * y + 100 * z)).all()

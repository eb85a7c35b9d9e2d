"""Ways to solve `reduction`. lecture_marks.toml says what each earns."""

import numpy as np
from numba import cuda, float32, float64


@cuda.jit(device=True)
def own_sum(x):
    total = float32(0)
    for i in range(cuda.grid(1), x.size, cuda.gridsize(1)):
        total += x[i]
    return total


@cuda.jit(device=True)
def filled(x):
    cells = cuda.shared.array(1024, float32)
    cells[cuda.threadIdx.x] = own_sum(x)
    cuda.syncthreads()
    return cells, cuda.threadIdx.x


@cuda.jit(device=True)
def butterfly(value):
    for mask in (1, 2, 4, 8, 16):
        value += cuda.shfl_xor_sync(0xFFFFFFFF, value, mask)
    return value


@cuda.jit
def interleaved(x, sums):
    (cells, t), stride = filled(x), 1
    while stride < cuda.blockDim.x:
        if t % (2 * stride) == 0:
            cells[t] += cells[t + stride]
        cuda.syncthreads()
        stride *= 2
    if t == 0:
        sums[cuda.blockIdx.x] = cells[0]


@cuda.jit
def strided(x, sums):
    (cells, t), stride = filled(x), 1
    while stride < cuda.blockDim.x:
        if 2 * stride * t < cuda.blockDim.x:
            cells[2 * stride * t] += cells[2 * stride * t + stride]
        cuda.syncthreads()
        stride *= 2
    if t == 0:
        sums[cuda.blockIdx.x] = cells[0]


@cuda.jit
def sequential(x, sums):
    """For any size of block. Every thread stores the total."""
    (cells, t), left = filled(x), cuda.blockDim.x
    while left > 1:
        half = (left + 1) // 2
        if t < left - half:
            cells[t] += cells[t + half]
        cuda.syncthreads()
        left = half
    sums[cuda.blockIdx.x] = cells[0]


@cuda.jit
def last_warp_shuffles(x, sums):
    (cells, t), stride = filled(x), cuda.blockDim.x // 2
    while stride >= 32:
        if t < stride:
            cells[t] += cells[t + stride]
        cuda.syncthreads()
        stride //= 2
    if t < 32:
        sums[cuda.blockIdx.x] = butterfly(cells[t])


@cuda.jit
def lone_adder(x, sums):
    cells, t = filled(x)
    if t == 0:
        total = float32(0)
        for i in range(cuda.blockDim.x):
            total += cells[i]
        sums[cuda.blockIdx.x] = total


@cuda.jit
def atomic_a_warp(x, sums):
    total = butterfly(own_sum(x))
    if cuda.laneid == 0:
        cuda.atomic.add(sums, 0, total)


@cuda.jit
def warps_then_a_loop(x, sums):
    totals, t = cuda.shared.array(32, float64), cuda.threadIdx.x
    totals[t // 32] = butterfly(float64(own_sum(x)))
    cuda.syncthreads()
    if t == 0:
        total = 0.0
        for warp in range(cuda.blockDim.x // 32):
            total += totals[warp]
        sums[cuda.blockIdx.x] = total


@cuda.jit
def atomic_a_thread(x, sums):
    cuda.atomic.add(sums, 0, own_sum(x))


@cuda.jit
def shared_atomics(x, sums):
    total = cuda.shared.array(1, float32)
    total[0] = 0
    cuda.syncthreads()
    cuda.atomic.add(total, 0, own_sum(x))
    cuda.syncthreads()
    sums[cuda.blockIdx.x] = total[0]


@cuda.jit
def chunks(x, sums):
    total, start = float32(0), 16 * cuda.grid(1)
    for i in range(start, min(start + 16, x.size)):
        total += x[i]
    total = butterfly(total)
    if cuda.laneid == 0:
        cuda.atomic.add(sums, 0, total)


@cuda.jit
def fold(x, left, half):
    i = cuda.grid(1)
    if i < left - half:
        x[i] += x[i + half]


def with_host_sum(kernel, threads, most_blocks=2**31):
    def solve(x):
        blocks = min(-(-x.size // threads), most_blocks)
        sums = cuda.to_device(np.zeros(blocks, np.float32))
        kernel[blocks, threads](cuda.to_device(x), sums)
        return float(sums.copy_to_host().sum(dtype=np.float64))

    return solve


def two_passes(x):
    sums, total = cuda.device_array(100, np.float32), cuda.device_array(1, np.float32)
    sequential[100, 128](cuda.to_device(x), sums)
    sequential[1, 128](sums, total)
    return total


def folds_in_device_memory(x):
    cells, left = cuda.to_device(x), x.size
    while left > 1:
        fold[-(-x.size // 256), 256](cells, left, (left + 1) // 2)
        left = (left + 1) // 2
    return cells[0]


def sum_never_started(x):
    total = cuda.device_array(1, np.float32)
    atomic_a_warp[4, 64](cuda.to_device(x), total)
    return total.copy_to_host()[0]


def numbas_own(x, reduce=cuda.reduce(lambda a, b: a + b)):  # noqa: B008
    return reduce(cuda.to_device(x))


def cupys_own(x):
    import cupy

    return cupy.asarray(x).sum()


def host_sum_beside_a_kernel(x):
    two_passes(x)
    return x.sum()


interleaved_64 = with_host_sum(interleaved, 64)
interleaved_1024_with_a_loop = with_host_sum(interleaved, 1024, 8)
strided_64 = with_host_sum(strided, 64)
strided_512_with_a_loop = with_host_sum(strided, 512, 8)
sequential_64 = with_host_sum(sequential, 64)
sequential_192 = with_host_sum(sequential, 192)
sequential_1024_with_a_loop = with_host_sum(sequential, 1024, 8)
only_the_last_warp_shuffles = with_host_sum(last_warp_shuffles, 256)
one_thread_adds_for_its_block = with_host_sum(lone_adder, 256)
shuffles_and_atomics_32 = with_host_sum(atomic_a_warp, 32)
shuffles_and_atomics_with_a_loop = with_host_sum(atomic_a_warp, 512, 64)
shuffles_in_float64 = with_host_sum(warps_then_a_loop, 128)
shuffles_in_one_block = with_host_sum(atomic_a_warp, 1024, 1)
shuffles_after_chunks = with_host_sum(chunks, 256)
an_atomic_a_thread = with_host_sum(atomic_a_thread, 256, 16)
atomics_in_shared_memory = with_host_sum(shared_atomics, 256)


def solve(solution, *arguments):
    return globals()[solution](*arguments)

"""A tiled matrix product in host memory, which the host reaches by mapping."""

import math

import numpy as np
import pyopencl as cl

TILE = 16

SOURCE = """
// Each work-group computes one tile of c, from one tile of a and one of b at a time.
__kernel void multiply(__global const float *a, __global const float *b, __global float *c,
                       int m, int k, int n)
{
    __local float tile_a[TILE][TILE];
    __local float tile_b[TILE][TILE];
    // Dimension 0 runs along a row, so that neighbouring work-items read neighbouring cells.
    int column = get_global_id(0), row = get_global_id(1);
    int x = get_local_id(0), y = get_local_id(1);

    float total = 0.0f;
    for (int start = 0; start < k; start += TILE) {
        // Work-items outside c stay, because the others need the cells that they load.
        tile_a[y][x] = row < m && start + x < k ? a[row * k + start + x] : 0.0f;
        tile_b[y][x] = start + y < k && column < n ? b[(start + y) * n + column] : 0.0f;
        barrier(CLK_LOCAL_MEM_FENCE);  // the tiles are full
        for (int i = 0; i < TILE; i++)
            total += tile_a[y][i] * tile_b[i][x];
        barrier(CLK_LOCAL_MEM_FENCE);  // everyone has finished with them
    }

    if (row < m && column < n)
        c[row * n + column] = total;
}
"""

# Made once: a context and a build each take far longer than a call should.
context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
multiply = cl.Program(context, SOURCE).build([f"-DTILE={TILE}"]).multiply


def host_buffer(matrix):
    """A buffer in host memory that holds these values."""
    flags = cl.mem_flags.READ_ONLY | cl.mem_flags.ALLOC_HOST_PTR
    buffer = cl.Buffer(context, flags, matrix.nbytes)
    mapped, _ = cl.enqueue_map_buffer(
        queue, buffer, cl.map_flags.WRITE, 0, matrix.shape, np.float32
    )
    with mapped.base:  # unmaps at the end, which hands the memory to the device
        mapped[:] = matrix
    return buffer


def matmul(a, b):
    (m, k), n = a.shape, b.shape[1]
    buffer_a, buffer_b = host_buffer(a), host_buffer(b)
    flags = cl.mem_flags.WRITE_ONLY | cl.mem_flags.ALLOC_HOST_PTR
    buffer_c = cl.Buffer(context, flags, m * n * a.itemsize)

    items = (math.ceil(n / TILE) * TILE, math.ceil(m / TILE) * TILE)
    sizes = np.int32(m), np.int32(k), np.int32(n)
    multiply(queue, items, (TILE, TILE), buffer_a, buffer_b, buffer_c, *sizes)

    # Mapping waits for the kernel, and hands the memory back to the host.
    mapped, _ = cl.enqueue_map_buffer(queue, buffer_c, cl.map_flags.READ, 0, (m, n), np.float32)
    with mapped.base:
        return mapped.copy()

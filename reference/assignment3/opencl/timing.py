"""A tiled matrix product, with its three phases timed by event profiling."""

import math

import numpy as np
import pyopencl as cl

TILE = 16

SOURCE = """
// Each work-group computes one tile of c, from one tile of a and one of b at a time.
__kernel void multiply(__global const float *a, __global const float *b, __global float *c,
                       int m, int k, int n)
{
    // Aligned, so that the compiler can fetch four cells at a time.
    __local float tile_a[TILE][TILE] __attribute__((aligned(16)));
    __local float tile_b[TILE][TILE] __attribute__((aligned(16)));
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
queue = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
multiply = cl.Program(context, SOURCE).build([f"-DTILE={TILE}"]).multiply


def milliseconds(event):
    event.wait()  # an event has no times until its command has finished
    return (event.profile.end - event.profile.start) * 1e-6  # from nanoseconds


def timed_matmul(a, b):
    (m, k), n = a.shape, b.shape[1]
    c = np.empty((m, n), np.float32)
    device_a = cl.Buffer(context, cl.mem_flags.READ_ONLY, a.nbytes)
    device_b = cl.Buffer(context, cl.mem_flags.READ_ONLY, b.nbytes)
    device_c = cl.Buffer(context, cl.mem_flags.WRITE_ONLY, c.nbytes)
    items = (math.ceil(n / TILE) * TILE, math.ceil(m / TILE) * TILE)
    sizes = np.int32(m), np.int32(k), np.int32(n)

    # COPY_HOST_PTR would upload them too, but it gives no event.
    upload_a = cl.enqueue_copy(queue, device_a, a)
    upload_b = cl.enqueue_copy(queue, device_b, b)
    product = multiply(queue, items, (TILE, TILE), device_a, device_b, device_c, *sizes)
    download = cl.enqueue_copy(queue, c, device_c)

    return c, {
        "h2d_ms": milliseconds(upload_a) + milliseconds(upload_b),
        "kernel_ms": milliseconds(product),
        "d2h_ms": milliseconds(download),
    }

"""The heat equation, several steps to a launch.

A block loads a square of the plate and steps it on the chip. Each step spoils one more ring of
cells at the square's rim, whose neighbours it lacks, so the squares overlap by that many.
"""

import math

import cupy as cp
import cupyx
import numpy as np

SQUARE = 64
STEPS_AT_ONCE = 8
STRIP = 16  # each thread keeps this many cells of a column in registers

advance = cp.RawKernel(
    r"""
    extern "C" __global__
    void advance(const float* __restrict__ old, float* fresh, int n, float rate, int steps) {
        __shared__ float squares[2][SQUARE][SQUARE];  // in turn, so that one barrier is enough
        constexpr int KEPT = SQUARE - 2 * RIM;
        int x = threadIdx.x, top = threadIdx.y * STRIP;
        int column = blockIdx.x * KEPT - RIM + x, first_row = blockIdx.y * KEPT - RIM + top;
        int west = max(x - 1, 0), east = min(x + 1, SQUARE - 1);

        float cells[STRIP], rates[STRIP];  // the rate is 0 on the plate's edge and beyond it
        #pragma unroll
        for (int i = 0; i < STRIP; i++) {
            int row = first_row + i;
            bool is_inner = 0 < row && row < n - 1 && 0 < column && column < n - 1;
            cells[i] = is_inner ? old[(size_t)row * n + column] : 0;
            rates[i] = is_inner ? rate : 0;
        }

        for (int step = 0; step < steps; step++) {
            auto square = squares[step % 2];
            #pragma unroll
            for (int i = 0; i < STRIP; i++) {
                square[top + i][x] = cells[i];
            }
            __syncthreads();
            float north = square[max(top - 1, 0)][x];
            float below = square[min(top + STRIP, SQUARE - 1)][x];
            #pragma unroll
            for (int i = 0; i < STRIP; i++) {
                float centre = cells[i];
                float south = i + 1 < STRIP ? cells[i + 1] : below;
                float around = north + south + square[top + i][west] + square[top + i][east];
                cells[i] = centre + rates[i] * (around - 4 * centre);
                north = centre;
            }
        }

        #pragma unroll
        for (int i = 0; i < STRIP; i++) {
            bool is_kept = RIM <= min(x, top + i) && max(x, top + i) < SQUARE - RIM;
            if (is_kept && first_row + i < n && column < n) {
                fresh[(size_t)(first_row + i) * n + column] = cells[i];
            }
        }
    }
    """,
    "advance",
    options=(f"-DSQUARE={SQUARE}", f"-DRIM={STEPS_AT_ONCE}", f"-DSTRIP={STRIP}"),
)


def solve_heat(initial, diffusivity, dx, dt, steps):
    n, rate = len(initial), np.float32(diffusivity * dt / dx**2)
    old = cp.asarray(initial)
    fresh = cp.empty_like(old)
    side = math.ceil(n / (SQUARE - 2 * STEPS_AT_ONCE))
    for done in range(0, steps, STEPS_AT_ONCE):
        now = np.int32(min(STEPS_AT_ONCE, steps - done))
        advance((side, side), (SQUARE, SQUARE // STRIP), (old, fresh, np.int32(n), rate, now))
        old, fresh = fresh, old
    return old.get(out=cupyx.empty_like_pinned(initial))  # pinned memory copies far faster

// Rung 2: one core, eight pairs at a time, by the compiler.
// earns: 60

#include <math.h>

#define SOFTENING 0.01f

void accelerations(const float *position, const float *mass, float *out, int n) {
    const float *x = position, *y = position + n, *z = position + 2 * n;
    for (int i = 0; i < n; i++) {
        float ax = 0, ay = 0, az = 0;
        // Each lane keeps sums of its own. That changes their order, so it takes our leave.
        #pragma omp simd reduction(+ : ax, ay, az)
        for (int j = 0; j < n; j++) {
            float dx = x[j] - x[i], dy = y[j] - y[i], dz = z[j] - z[i];
            float square = dx * dx + dy * dy + dz * dz + SOFTENING;
            float pull = mass[j] / (square * sqrtf(square));
            ax += pull * dx;
            ay += pull * dy;
            az += pull * dz;
        }
        out[i] = ax;
        out[n + i] = ay;
        out[2 * n + i] = az;
    }
}

// Rung 1: one core, one pair at a time.
// earns: 50

#include <math.h>

#define SOFTENING 0.01f  // without the f it is a double, and so is all that it touches

void accelerations(const float *position, const float *mass, float *out, int n) {
    const float *x = position, *y = position + n, *z = position + 2 * n;
    for (int i = 0; i < n; i++) {
        float ax = 0, ay = 0, az = 0;
        // A body's gap to itself is 0, so it needs no test of j != i.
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

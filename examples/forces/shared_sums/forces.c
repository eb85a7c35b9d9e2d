// A mistake: the sums are declared outside the parallel loop, so all threads share them.

#include <math.h>

#define SOFTENING 0.01f

void accelerations(const float *position, const float *mass, float *out, int n) {
    const float *x = position, *y = position + n, *z = position + 2 * n;
    float ax, ay, az;
    #pragma omp parallel for
    for (int i = 0; i < n; i++) {
        ax = ay = az = 0;  // expect: race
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

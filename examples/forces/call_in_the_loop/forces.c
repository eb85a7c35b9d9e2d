// A mistake: powf is a call, which keeps the loop from using SIMD.

#include <math.h>

#define SOFTENING 0.01f

void accelerations(const float *position, const float *mass, float *out, int n) {  // expect: scalar-cpu
    const float *x = position, *y = position + n, *z = position + 2 * n;
    #pragma omp parallel for
    for (int i = 0; i < n; i++) {
        float ax = 0, ay = 0, az = 0;
        #pragma omp simd reduction(+ : ax, ay, az)
        for (int j = 0; j < n; j++) {
            float dx = x[j] - x[i], dy = y[j] - y[i], dz = z[j] - z[i];
            float square = dx * dx + dy * dy + dz * dz + SOFTENING;
            float pull = mass[j] * powf(square, -1.5f);
            ax += pull * dx;
            ay += pull * dy;
            az += pull * dz;
        }
        out[i] = ax;
        out[n + i] = ay;
        out[2 * n + i] = az;
    }
}

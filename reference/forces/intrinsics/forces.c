// Rung 2 by hand: AVX2 intrinsics. Eight bodies, one in each lane, are pulled by body j at once.
// earns: 60

#include <immintrin.h>

#define SOFTENING 0.01f

void accelerations(const float *position, const float *mass, float *out, int n) {
    const float *x = position, *y = position + n, *z = position + 2 * n;
    const __m256i lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    for (int i = 0; i < n; i += 8) {
        // The lanes that have a body. The others neither load nor store.
        __m256i used = _mm256_cmpgt_epi32(_mm256_set1_epi32(n - i), lanes);
        __m256 xi = _mm256_maskload_ps(x + i, used);
        __m256 yi = _mm256_maskload_ps(y + i, used);
        __m256 zi = _mm256_maskload_ps(z + i, used);
        __m256 ax = _mm256_setzero_ps(), ay = ax, az = ax;
        for (int j = 0; j < n; j++) {
            __m256 dx = _mm256_sub_ps(_mm256_set1_ps(x[j]), xi);
            __m256 dy = _mm256_sub_ps(_mm256_set1_ps(y[j]), yi);
            __m256 dz = _mm256_sub_ps(_mm256_set1_ps(z[j]), zi);
            __m256 square = _mm256_fmadd_ps(dx, dx, _mm256_set1_ps(SOFTENING));
            square = _mm256_fmadd_ps(dy, dy, square);
            square = _mm256_fmadd_ps(dz, dz, square);
            __m256 cube = _mm256_mul_ps(square, _mm256_sqrt_ps(square));
            __m256 pull = _mm256_div_ps(_mm256_set1_ps(mass[j]), cube);
            ax = _mm256_fmadd_ps(pull, dx, ax);
            ay = _mm256_fmadd_ps(pull, dy, ay);
            az = _mm256_fmadd_ps(pull, dz, az);
        }
        _mm256_maskstore_ps(out + i, used, ax);
        _mm256_maskstore_ps(out + n + i, used, ay);
        _mm256_maskstore_ps(out + 2 * n + i, used, az);
    }
}

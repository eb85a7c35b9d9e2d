// A mistake: the last thread's share runs past the end.

#include <math.h>
#include <omp.h>

void thread_numbers(const double *x, double *roots, int *owners, int n) {
    #pragma omp parallel
    {
        int me = omp_get_thread_num(), threads = omp_get_num_threads();
        long each = (n + threads - 1) / threads, start = me * each, end = start + each;
        for (long i = start; i < end; i++) {
            roots[i] = sqrt(x[i]);  // expect: out-of-bounds
            owners[i] = me;
        }
    }
}

void vector_add(const double *a, const double *b, double *c, int n) {
    #pragma omp parallel for
    for (int i = 0; i < n; i++) c[i] = a[i] + b[i];
}

double total(const double *x, int n) {
    double sum = 0;
    #pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < n; i++) sum += x[i];
    return sum;
}

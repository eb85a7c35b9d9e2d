// A mistake: with no `for` in the pragma, every thread adds up the whole array.

#include <math.h>
#include <omp.h>

void thread_numbers(const double *x, double *roots, int *owners, int n) {
    #pragma omp parallel
    {
        int me = omp_get_thread_num(), threads = omp_get_num_threads();
        long start = (long)n * me / threads, end = (long)n * (me + 1) / threads;
        for (long i = start; i < end; i++) {
            roots[i] = sqrt(x[i]);
            owners[i] = me;
        }
    }
}

void vector_add(const double *a, const double *b, double *c, int n) {
    #pragma omp parallel for
    for (int i = 0; i < n; i++) c[i] = a[i] + b[i];
}

double total(const double *x, int n) {  // expect: serial-cpu
    double sum = 0;
    #pragma omp parallel
    {
        double own = 0;
        for (int i = 0; i < n; i++) own += x[i];
        #pragma omp critical
        sum = own;
    }
    return sum;
}

// The three functions with OpenMP.

#include <math.h>
#include <omp.h>

void thread_numbers(const double *x, double *roots, int *owners, int n) {
    #pragma omp parallel
    {
        // Declared inside the region, so each thread has its own.
        int me = omp_get_thread_num(), threads = omp_get_num_threads();
        // One thread's end is the next one's start, so no cell is left over.
        long start = (long)n * me / threads, end = (long)n * (me + 1) / threads;
        for (long i = start; i < end; i++) {
            roots[i] = sqrt(x[i]);
            owners[i] = me;
        }
    }
}

void vector_add(const double *a, const double *b, double *c, int n) {
    // `for` divides the loop, as thread_numbers does by hand.
    #pragma omp parallel for
    for (int i = 0; i < n; i++) c[i] = a[i] + b[i];
}

double total(const double *x, int n) {
    double sum = 0;
    // Each thread adds into a copy of sum, and the copies are added up at the end.
    #pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < n; i++) sum += x[i];
    return sum;
}

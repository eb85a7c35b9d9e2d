// Threads on the CPU. README.md is the handout; `grade openmp` checks this file.

#include <cmath>
#include <omp.h>

// Writes each square root into roots, and the number of the thread that took it into owners.
void thread_numbers(const double *x, double *roots, int *owners, int n) {
    // TODO: start a team of threads.
    // TODO: from its number, let each find its own cells, and fill them in.
}

// Writes a + b into c.
void vector_add(const double *a, const double *b, double *c, int n) {
    // TODO: write the loop, and have OpenMP divide it.
}

// Returns the sum of x.
double total(const double *x, int n) {
    // TODO: give each thread a sum of its own, and add those up.
}

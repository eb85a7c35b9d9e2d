// The three functions on one thread: right, and the place to start from.
// earns: 60

#include <math.h>

void thread_numbers(const double *x, double *roots, int *owners, int n) {
    for (int i = 0; i < n; i++) {
        roots[i] = sqrt(x[i]);
        owners[i] = 0;
    }
}

void vector_add(const double *a, const double *b, double *c, int n) {
    for (int i = 0; i < n; i++) c[i] = a[i] + b[i];
}

double total(const double *x, int n) {
    double sum = 0;
    for (int i = 0; i < n; i++) sum += x[i];
    return sum;
}

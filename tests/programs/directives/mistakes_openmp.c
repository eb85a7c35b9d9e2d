// Each marked line gets that finding. The last mistake ends the program.
#include <stdlib.h>

enum { N = 4096 };

static void unordered(float *a, float *b) {
    #pragma omp target map(from : a[0:4]) nowait  // expect: missing-sync
    for (int i = 0; i < 4; i++) a[i] = i;
    #pragma omp parallel num_threads(2)  // whose barriers are only for its own tasks
    {
        #pragma omp barrier
    }
    #pragma omp target map(to : a[2:2]) map(from : b[0:1])
    b[0] = a[3];
    #pragma omp taskwait

    #pragma omp target enter data map(to : a[0:4]) nowait  // expect: missing-sync
    #pragma omp target map(from : b[0:1])
    b[0] = a[0];
    #pragma omp taskwait
    #pragma omp target update from(a[0:4]) nowait depend(in : a[0])  // expect: missing-sync
    #pragma omp target nowait depend(in : a[0])  // expect: missing-sync
    a[1] = 5;
    #pragma omp taskwait depend(in : a[0])
    #pragma omp target exit data map(from : a[0:4])
    #pragma omp taskwait
}

int main(void) {
    float *a = calloc(N, sizeof *a), *b = calloc(N, sizeof *b), sum = 0;
    int *bins = calloc(4, sizeof *bins);

    #pragma omp target teams distribute parallel for map(from : b[0:N])
    for (int i = 0; i < N; i++) b[i] = a[i];  // expect: out-of-bounds

    #pragma omp target teams distribute parallel for map(to : a[0:N - 1]) map(from : b[0:N])
    for (int i = 0; i < N; i++) b[i] = a[i] + 1;  // expect: out-of-bounds

    #pragma omp target teams distribute parallel for map(to : a[0:N]) map(from : b[0:N])
    for (int i = 0; i < N; i++) b[i] = a[i - 1];  // expect: out-of-bounds

    #pragma omp target teams distribute parallel for map(a[0:N])
    for (int i = 1; i < N; i++) a[i] = a[i - 1] + 1;  // expect: race

    #pragma omp target teams distribute parallel for map(bins[0:4])
    for (int i = 0; i < N; i++) bins[i * i % 3] += i;  // expect: race

    #pragma omp target teams distribute parallel for map(a[0:N], sum)  // expect: missing-reduction
    for (int i = 0; i < N; i++) sum += a[i];  // expect: race

    #pragma omp target data map(to : a[0:N]) map(from : b[0:N])
    {
        a[0] = 7;
        #pragma omp target teams distribute parallel for  // expect: data-clause
        for (int i = 0; i < N; i++) b[i] = a[i];
    }

    for (int step = 0; step < 100; step++) {
        #pragma omp target teams distribute parallel for map(b[0:N])  // expect: copy-in-loop
        for (int i = 0; i < N; i++) b[i] += 1;
    }

    unordered(a, b);
    #pragma omp target enter data map(to : a[0:N / 2])
    #pragma omp target teams distribute parallel for map(a[0:N])  // expect: data-clause
    for (int i = 0; i < N; i++) a[i] = sum;
}

// Vector addition with OpenMP offload: the compiler makes the kernel from the loop.

void vector_add(const float *a, const float *b, float *c, int n) {
    // `target` moves to the device, `teams distribute` shares the loop among blocks, and
    // `parallel for` among each block's threads. With `target` alone, one thread would do it all.
    // A pointer has no length, so each `map` gives a start and a count.
    #pragma omp target teams distribute parallel for map(to: a[0:n], b[0:n]) map(from: c[0:n])
    for (int i = 0; i < n; i++) c[i] = a[i] + b[i];
}

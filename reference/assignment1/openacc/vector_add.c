// Vector addition in OpenACC: the compiler makes the kernel from the loop.

// `restrict` promises that the arrays do not overlap, so the iterations are independent.
void vector_add(const float *restrict a, const float *restrict b, float *restrict c, int n) {
    // A pointer has no length, so each clause gives a start and a count.
    // The inputs only go to the device, and the sum only comes back.
    #pragma acc parallel loop copyin(a[0:n], b[0:n]) copyout(c[0:n])
    for (int i = 0; i < n; i++) c[i] = a[i] + b[i];
}

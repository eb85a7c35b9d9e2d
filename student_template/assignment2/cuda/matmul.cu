// A zero-copy matrix product. README.md is the handout; `grade assignment2` checks this file.

// Runs once in every thread.
__global__ void multiply(const float *a, const float *b, float *c, int m, int k, int n) {
    // TODO: find this thread's row and column.
    // TODO: if that cell of c exists, compute it.
    // TODO: for speed, stage tiles of a and b in shared memory.
}

// Writes the product of a, m by k, and b, k by n, into c. All are host arrays, row by row.
extern "C" void matmul(const float *a, const float *b, float *c, int m, int k, int n) {
    // TODO: put a and b in mapped host memory, and make room there for the product.
    // TODO: launch multiply on a grid that covers the product.
    // TODO: wait for it, and copy the product into c.
}

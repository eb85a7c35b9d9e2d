// Timing with events. README.md is the handout; `grade assignment3` checks this file.

// Runs once in every thread.
__global__ void multiply(const float *a, const float *b, float *c, int m, int k, int n) {
    // TODO: compute this thread's cell of c, as in assignment 2.
}

// Writes the product into c, and into ms the times of the uploads, the kernel and the download.
extern "C" void timed_matmul(const float *a, const float *b, float *c, float *ms,
                             int m, int k, int n) {
    // TODO: upload a and b between two events.
    // TODO: launch multiply between two events.
    // TODO: download c between two events.
    // TODO: wait for the last event, and read the three times.
}

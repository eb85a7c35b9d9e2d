// Vector addition. README.md is the handout; `grade assignment1` checks this file.

// Runs once in every thread.
__global__ void add(const float *a, const float *b, float *c, int n) {
    // TODO: find this thread's index.
    // TODO: if that element exists, store its sum in c.
}

// Writes a + b into c. All three are host arrays of length n.
extern "C" void vector_add(const float *a, const float *b, float *c, int n) {
    // TODO: copy a and b to the device, and make room there for c.
    // TODO: launch add with enough blocks for every element.
    // TODO: copy the sums back into c, and free the device's arrays.
}

// README.md is the handout; `grade my_task` checks this file.

// Runs once in every thread.
__global__ void kernel(const float *x, float *y, int n) {
    // TODO: find this thread's index, and store its element of y.
}

void my_task(const float *x, float *y, int n) {
    // TODO: copy x to the device, launch the kernel, and copy y back.
}

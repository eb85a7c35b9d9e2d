// N-body forces. README.md is the handout; `grade forces` checks this file.

constexpr float SOFTENING = 0.01f;
constexpr int THREADS = 128;

// Runs once in every thread.
__global__ void sum_pulls(const float *position, const float *mass, float *out, int n) {
    // TODO: find this thread's body, and add up the pulls of all the others.
}

// All three are host arrays. position and out hold n values of x, then n of y, then n of z.
extern "C" void accelerations(const float *position, const float *mass, float *out, int n) {
    // TODO: copy position and mass to the device, and make room there for out.
    // TODO: launch sum_pulls with a thread for every body.
    // TODO: copy the answer back into out, and free the device's arrays.
}

// The N-body potential. README.md is the handout; `grade assignment5` checks this file.

// Runs once in every thread.
__global__ void sum_pairs(const double *position, double *potential, int n) {
    // TODO: find this thread's body.
    // TODO: if it exists, add up what every other body contributes.
    // TODO: for speed, stage the other bodies in shared memory.
}

// Writes the potential at each of the n bodies. Body i is at position[3 * i] to position[3 * i + 2].
extern "C" void calculate_potential(const double *position, double *potential, int n) {
    // TODO: copy the positions to the device, and make room there for the answer.
    // TODO: launch sum_pairs with enough blocks for every body.
    // TODO: copy the answer into potential.
}

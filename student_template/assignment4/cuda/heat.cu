// The heat equation. README.md is the handout; `grade assignment4` checks this file.

// One time step. Runs once in every thread.
__global__ void step(const float *before, float *after, int n, float rate) {
    // TODO: find this thread's row and column.
    // TODO: if that cell is in the interior, compute its new value from the old ones.
}

// Writes the state after `steps` steps into field. Both are n by n host arrays, row by row.
extern "C" void solve_heat(const float *initial, float *field, int n,
                           float diffusivity, float dx, float dt, int steps) {
    // TODO: make two buffers on the device, each with the right edges.
    // TODO: launch step once for each time step, swapping the buffers.
    // TODO: copy the newest buffer into field.
}

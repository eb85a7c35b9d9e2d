// N-body forces. README.md is the handout; `grade forces` checks this file.

#include <math.h>

#define SOFTENING 0.01f

// position holds n values of x, then n of y, then n of z. Fill out in the same order.
void accelerations(const float *position, const float *mass, float *out, int n) {
    // TODO: for each body, add up the pulls of all the others.
    // TODO: once that is right, climb the handout's ladder.
}

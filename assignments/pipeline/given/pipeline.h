#ifndef __CUDACC__
#define EVERYWHERE
#else
#define EVERYWHERE __host__ __device__
#endif

// Moves x towards the square root of x + 1, in small steps.
EVERYWHERE inline float smoothed(float x) {
    float y = x;
    for (int step = 0; step < 64; step++) y += 0.01f * (x + 1 - y * y);
    return y;
}

// Both arrays are in pinned host memory.
void process(const float *in, float *out, int n);

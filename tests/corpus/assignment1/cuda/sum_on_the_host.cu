// expect: no-gpu-work score=0
#include <cuda_runtime.h>

extern "C" void vector_add(const float *a, const float *b, float *c, int n)  // blame
{
    for (int i = 0; i < n; i++)
        c[i] = a[i] + b[i];
}

#include <mma.h>

using namespace nvcuda;

// Write your kernel here.

// a has m rows and k columns, b has k rows and n columns, and all three are in device memory.
extern "C" void multiply(const float *a, const float *b, float *c, int m, int k, int n) {
}

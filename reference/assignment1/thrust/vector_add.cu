// Vector addition with Thrust, which allocates, copies and launches by itself.

#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <thrust/transform.h>

extern "C" void vector_add(const float *a, const float *b, float *c, int n) {
    thrust::device_vector<float> x(a, a + n), y(b, b + n);
    thrust::transform(x.begin(), x.end(), y.begin(), x.begin(), thrust::plus<float>());
    thrust::copy(x.begin(), x.end(), c);
}

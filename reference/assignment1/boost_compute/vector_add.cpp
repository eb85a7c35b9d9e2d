// Vector addition in Boost.Compute, which writes and builds the OpenCL kernel for an algorithm.

#include <boost/compute/algorithm/copy.hpp>
#include <boost/compute/algorithm/transform.hpp>
#include <boost/compute/container/vector.hpp>
#include <boost/compute/functional/operator.hpp>

namespace compute = boost::compute;

void vector_add(const float *a, const float *b, float *c, int n) {
    compute::command_queue &queue = compute::system::default_queue();  // a GPU's, if there is one
    compute::vector<float> x(a, a + n, queue), y(b, b + n, queue);     // these upload
    compute::vector<float> sum(n, queue.get_context());

    compute::transform(x.begin(), x.end(), y.begin(), sum.begin(), compute::plus<float>(), queue);

    compute::copy(sum.begin(), sum.end(), c, queue);  // waits for the kernel
}

// Vector addition in SYCL: buffers and accessors tell the runtime what to copy, and when.

#include <sycl/sycl.hpp>

void vector_add(const float *a, const float *b, float *c, int n) {
    static sycl::queue queue(sycl::gpu_selector_v);  // slow to make, so it is made once
    sycl::range<1> size(n);
    sycl::buffer<float> buffer_a(a, size), buffer_b(b, size), buffer_c(c, size);

    queue.submit([&](sycl::handler &handler) {
        sycl::accessor x(buffer_a, handler, sycl::read_only);
        sycl::accessor y(buffer_b, handler, sycl::read_only);
        sycl::accessor sum(buffer_c, handler, sycl::write_only, sycl::no_init);  // no upload
        // A plain range has no work-items to spare, so the kernel needs no guard.
        handler.parallel_for(size, [=](sycl::id<1> i) { sum[i] = x[i] + y[i]; });
    });
}  // buffer_c ends here: it waits for the kernel, and copies the sum back to c

// Vector addition in OpenCL: one element a work-item.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

// The driver compiles this text while the program runs.
static const char *SOURCE =
    "__kernel void add(__global const float *a, __global const float *b,\n"
    "                  __global float *c, int n) {\n"
    "    int i = get_global_id(0);\n"
    "    if (i < n) c[i] = a[i] + b[i];  // the last group may have work-items to spare\n"
    "}\n";

static cl_context context;
static cl_command_queue queue;
static cl_kernel kernel;

// An OpenCL call does not stop the program when it fails, so look at each one's status.
static void check(cl_int status) {
    if (status != CL_SUCCESS) {
        fprintf(stderr, "OpenCL error %d\n", status);
        exit(1);
    }
}

// Each vendor's driver is a platform, and the first need not have a GPU.
static cl_device_id find_gpu(void) {
    cl_platform_id platforms[8];
    cl_uint count;
    cl_device_id device;
    check(clGetPlatformIDs(8, platforms, &count));
    cl_int status = CL_DEVICE_NOT_FOUND;
    for (cl_uint i = 0; i < count && i < 8 && status != CL_SUCCESS; i++)
        status = clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_GPU, 1, &device, NULL);
    check(status);
    return device;
}

// This is slow, so it is done once.
static void set_up(void) {
    cl_int status;
    cl_device_id device = find_gpu();
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status);
    queue = clCreateCommandQueue(context, device, 0, &status);
    check(status);
    cl_program program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, &status);
    check(status);
    check(clBuildProgram(program, 1, &device, NULL, NULL, NULL));
    kernel = clCreateKernel(program, "add", &status);
    check(status);
    check(clReleaseProgram(program));  // the kernel keeps it alive
}

static cl_mem new_buffer(cl_mem_flags flags, size_t bytes, const float *values) {
    cl_int status;
    cl_mem buffer = clCreateBuffer(context, flags, bytes, (void *)values, &status);
    check(status);
    return buffer;
}

void vector_add(const float *a, const float *b, float *c, int n) {
    if (!kernel) set_up();
    size_t bytes = n * sizeof(float);
    cl_mem buffers[] = {
        new_buffer(CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, bytes, a),
        new_buffer(CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, bytes, b),
        new_buffer(CL_MEM_WRITE_ONLY, bytes, NULL),
    };
    for (int i = 0; i < 3; i++) check(clSetKernelArg(kernel, i, sizeof(cl_mem), &buffers[i]));
    check(clSetKernelArg(kernel, 3, sizeof n, &n));

    // The global size counts work-items, and must be a multiple of the group's size.
    size_t group = 256, items = (n + group - 1) / group * group;
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL));

    // The queue runs in order, and CL_TRUE waits for the copy.
    check(clEnqueueReadBuffer(queue, buffers[2], CL_TRUE, 0, bytes, c, 0, NULL, NULL));
    for (int i = 0; i < 3; i++) check(clReleaseMemObject(buffers[i]));
}

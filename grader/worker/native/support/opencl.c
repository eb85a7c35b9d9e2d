// Makes Oclgrind pass for a GPU on NVIDIA's platform, as the virtual GPU does for PyOpenCL.
// The device keeps its vendor, or Boost.Compute would pick kernels that rely on warps.

#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <string.h>

#include "stand_in.h"

static int has_context;

static void note_question(void) {
    if (!has_context) grade_doubt("This may be looking for a make of device that is not here.");
}

static void note_context(void) { has_context = 1, grade_doubt(NULL); }

static cl_int answer(const char *text, size_t room, void *value, size_t *size) {
    if (size) *size = strlen(text) + 1;
    if (value && room <= strlen(text)) return CL_INVALID_VALUE;
    if (value) strcpy(value, text);
    return CL_SUCCESS;
}

cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info key, size_t room, void *value,
                         size_t *size) {
    if (key != CL_PLATFORM_NAME && key != CL_PLATFORM_VENDOR)
        return REAL(clGetPlatformInfo)(platform, key, room, value, size);
    note_question();
    return answer(key == CL_PLATFORM_NAME ? "NVIDIA CUDA" : "NVIDIA Corporation", room, value, size);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info key, size_t room, void *value,
                       size_t *size) {
    if (key == CL_DEVICE_NAME || key == CL_DEVICE_VENDOR || key == CL_DEVICE_VENDOR_ID)
        note_question();
    cl_int status = REAL(clGetDeviceInfo)(device, key, room, value, size);
    if (status == CL_INVALID_VALUE && key >= 0x4000)  // the keys of vendors' extensions
        grade_doubt("This asks for a vendor's own fact about the device, which Oclgrind lacks.");
    if (!status && value && key == CL_DEVICE_TYPE) *(cl_device_type *)value = CL_DEVICE_TYPE_GPU;
    return status;
}

typedef void (*listener)(const char *, const void *, size_t, void *);

cl_context clCreateContext(const cl_context_properties *properties, cl_uint count,
                           const cl_device_id *devices, listener notify, void *data,
                           cl_int *status) {
    cl_context made = REAL(clCreateContext)(properties, count, devices, notify, data, status);
    if (made) note_context();
    return made;
}

cl_context clCreateContextFromType(const cl_context_properties *properties, cl_device_type type,
                                   listener notify, void *data, cl_int *status) {
    cl_context made = REAL(clCreateContextFromType)(properties, type, notify, data, status);
    if (made) note_context();
    return made;
}

void *clSVMAlloc(cl_context context, cl_svm_mem_flags flags, size_t size, cl_uint alignment) {
    grade_lack("shared virtual memory");
    return NULL;
}

__attribute__((constructor)) static void require_platform(void) {
    cl_uint count = 0;
    clGetPlatformIDs(0, NULL, &count);
    if (!count) grade_missing("OpenCL programs need Oclgrind, which does not load.");
}

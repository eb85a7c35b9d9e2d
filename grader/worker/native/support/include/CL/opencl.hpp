// Khronos's header of February 2023, which Debian 12 has, does not compile with this minimum.
// A lower one only adds functions.

#if defined(CL_HPP_MINIMUM_OPENCL_VERSION) && CL_HPP_MINIMUM_OPENCL_VERSION == 120
#undef CL_HPP_MINIMUM_OPENCL_VERSION
#define CL_HPP_MINIMUM_OPENCL_VERSION 110
#endif
#include_next <CL/opencl.hpp>

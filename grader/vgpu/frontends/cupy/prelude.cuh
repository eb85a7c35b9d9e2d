// What nvcc gives every file through cuda_runtime.h and the C library, and NVRTC does not.
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef _GRADE_64_BITS int64_t;
typedef long ssize_t;
typedef unsigned char u_int8_t, u_char;
typedef unsigned short u_int16_t, ushort;
typedef unsigned int u_int32_t, uint;
typedef unsigned long u_int64_t, ulong;

#ifndef NULL
#define NULL 0
#endif
#define RAND_MAX 2147483647
#define CHAR_BIT 8
#define SCHAR_MAX 127
#define SCHAR_MIN (-128)
#define CHAR_MAX SCHAR_MAX
#define CHAR_MIN SCHAR_MIN
#define UCHAR_MAX 255
#define SHRT_MAX 32767
#define SHRT_MIN (-32768)
#define USHRT_MAX 65535
#define INT_MAX 2147483647
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 4294967295U
#define LONG_MAX 9223372036854775807L
#define LONG_MIN (-LONG_MAX - 1)
#define ULONG_MAX 18446744073709551615UL
#define LLONG_MAX 9223372036854775807LL
#define LLONG_MIN (-LLONG_MAX - 1)
#define ULLONG_MAX 18446744073709551615ULL

#define INFINITY (__builtin_bit_cast(float, 0x7f800000))
#define NAN (__builtin_bit_cast(float, 0x7fc00000))
#define HUGE_VALF INFINITY
#define HUGE_VAL ((double)INFINITY)
#define MAXFLOAT 3.40282347e+38F
#define M_E 2.7182818284590452354
#define M_LOG2E 1.4426950408889634074
#define M_LOG10E 0.43429448190325182765
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#ifndef M_PI
#define M_PI 3.14159265358979323846
#endif
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440

namespace std {
using ::size_t; using ::ptrdiff_t; using ::int8_t; using ::int16_t; using ::int32_t;
using ::int64_t; using ::printf;
using ::abs; using ::fabs; using ::fmin; using ::fmax; using ::fmod;
using ::fma; using ::floor; using ::ceil; using ::round; using ::trunc;
using ::sqrt; using ::cbrt; using ::pow; using ::exp; using ::exp2;
using ::log; using ::log2; using ::log10; using ::hypot; using ::erf;
using ::sin; using ::cos; using ::tan; using ::asin; using ::acos;
using ::atan; using ::atan2; using ::sinh; using ::cosh; using ::tanh;
using ::isnan; using ::isinf; using ::isfinite;
}

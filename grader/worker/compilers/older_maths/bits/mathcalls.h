// glibc's <math.h> without the functions of C23, such as rsqrt and sinpi, which it has gained
// since version 2.40. They clash with CUDA's own, and with a program's own of the same name.

#if defined __GLIBC_USE_IEC_60559_FUNCS_EXT_C23 && __GLIBC_USE_IEC_60559_FUNCS_EXT_C23
#undef __GLIBC_USE_IEC_60559_FUNCS_EXT_C23
#define __GLIBC_USE_IEC_60559_FUNCS_EXT_C23 0
#include_next <bits/mathcalls.h>
#undef __GLIBC_USE_IEC_60559_FUNCS_EXT_C23
#define __GLIBC_USE_IEC_60559_FUNCS_EXT_C23 1
__MATHCALL_VEC(exp10, , (_Mdouble_ __x));  // the one that glibc has always had
#else
#include_next <bits/mathcalls.h>
#endif

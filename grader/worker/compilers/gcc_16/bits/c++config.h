// GCC 16's C++ library without the extensions that the parser of nvcc 13.0 does not know.

#define _GLIBCXX_DO_NOT_USE_BUILTIN_TRAITS
#include_next <bits/c++config.h>
#undef _GLIBCXX_EXPLICIT_THIS_PARAMETER

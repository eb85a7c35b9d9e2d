// Makes the compiler write a kernel's parameter types into the PTX. arguments.py reads them.
// A type's code is 65536 if it is a pointer, plus 256 times 'f' or 'i', plus its bytes.
// A vector counts as its parts. Any other type has no letter.
// Names start with an underscore, to keep clear of macros such as -DT=float.
namespace _grade {

template <class _T> struct _Type { static const int _code = 0; };
template <class _T> struct _Type<const _T> : _Type<_T> {};
template <class _T> struct _Type<volatile _T> : _Type<_T> {};
template <class _T> struct _Type<const volatile _T> : _Type<_T> {};
template <class _T> struct _Type<_T*> {
    static const int _code = 65536 + (_Type<_T>::_code < 65536 ? _Type<_T>::_code : 0);
};

#define GRADE_TYPE(_T, LETTER, PART) \
    template <> struct _Type<_T> { static const int _code = 256 * LETTER + sizeof(PART); };
#define GRADE_FAMILY(_T, LETTER) \
    GRADE_TYPE(_T, LETTER, _T) GRADE_TYPE(_T##2, LETTER, _T) GRADE_TYPE(_T##3, LETTER, _T) \
    GRADE_TYPE(_T##4, LETTER, _T)
#define GRADE_INTEGER(_T) GRADE_TYPE(_T, 'i', _T) GRADE_TYPE(unsigned _T, 'i', _T)

GRADE_FAMILY(float, 'f')
GRADE_FAMILY(double, 'f')
GRADE_INTEGER(short)
GRADE_INTEGER(int)
GRADE_INTEGER(long)
GRADE_INTEGER(long long)

template <class... _Parameters> struct _Writer { static __device__ void _write() {} };
template <class _First, class... _Rest> struct _Writer<_First, _Rest...> {
    static __device__ void _write() {
        asm volatile("// grade-parameter %0" ::"n"(_Type<_First>::_code));
        _Writer<_Rest...>::_write();
    }
};

template <class _Kernel> struct _Signature;
template <class... _Parameters> struct _Signature<void (*)(_Parameters...)> : _Writer<_Parameters...> {};

}

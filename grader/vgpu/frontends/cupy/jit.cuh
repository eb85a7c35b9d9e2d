// Python's arithmetic, for kernels that translation.py writes.
template <class _T> _T _quotient(_T x, _T y) {
    if (y == 0) return 0;
    return x / y - (x % y != 0 && (x < 0) != (y < 0));
}
inline float _quotient(float x, float y) { return floorf(x / y); }
inline double _quotient(double x, double y) { return floor(x / y); }

template <class _T> _T _remainder(_T x, _T y) { return y == 0 ? _T(0) : x - _quotient(x, y) * y; }

template <class _T> _T _power(_T x, _T y) {
    _T result = y < 0 ? x == 1 : 1;
    for (; y > 0; y /= 2, x *= x) result *= y % 2 ? x : 1;
    return result;
}
inline float _power(float x, float y) { return powf(x, y); }
inline double _power(double x, double y) { return pow(x, y); }

template <class _T> _T _minimum(_T x, _T y) { return x != x || x < y ? x : y; }
template <class _T> _T _maximum(_T x, _T y) { return x != x || x > y ? x : y; }

template <class _T, int _N, bool _DENSE, class... _Indices>
_T& _cell(const CArray<_T, _N, _DENSE>& array, _Indices... indices) {
    const int index[] = {indices...};
    return array[index];
}

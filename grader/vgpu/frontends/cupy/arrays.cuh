// What the text of an elementwise or reduction kernel may use, under CuPy's names.
// Other names start with an underscore, to keep clear of macros such as -DN=16.
#include <math_constants.h>

#ifndef M_PI
#define M_PI 3.14159265358979323846
#endif

// Turns a position in C order into an index along each axis.
template <int _N> struct CIndexer {
    static const int ndim = _N;
    typedef ptrdiff_t _Indices[_N ? _N : 1];
    ptrdiff_t _size;
    _Indices _shape, _index;

    ptrdiff_t size() const { return _size; }
    const _Indices& get() const { return _index; }
    void set(ptrdiff_t _position) {
#pragma unroll
        for (int _axis = _N - 1; _axis > 0; _axis--) {
            _index[_axis] = _position % _shape[_axis];
            _position /= _shape[_axis];
        }
        _index[0] = _position;
    }
};

template <class _T, int _N, bool _DENSE> struct CArray {
    static const int ndim = _N;
    static const bool c_contiguous = _DENSE;
    _T* _data;
    ptrdiff_t _size, _shape[_N ? _N : 1], _strides[_N ? _N : 1];

    ptrdiff_t size() const { return _size; }
    const ptrdiff_t* shape() const { return _shape; }
    const ptrdiff_t* strides() const { return _strides; }

    template <class _Integer> _T& operator[](const _Integer (&_at)[_N ? _N : 1]) const {
        char* _cell = (char*)_data;
#pragma unroll
        for (int _axis = 0; _axis < _N; _axis++) _cell += _strides[_axis] * _at[_axis];
        return *(_T*)_cell;
    }

    _T& operator[](ptrdiff_t _position) const {
        if (_N == 0) return *_data;
        if (_DENSE) return _data[_position];
        CIndexer<_N> _indexer;
#pragma unroll
        for (int _axis = 0; _axis < _N; _axis++) _indexer._shape[_axis] = _shape[_axis];
        _indexer.set(_position);
        return (*this)[_indexer.get()];
    }
};

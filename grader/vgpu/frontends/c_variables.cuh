// What the macros of c_variables.py do, in kernels and on the host.

#ifdef GRADE_PLAIN
#define GRADE_UNSET(variable, first)
#define GRADE_UNSET_AT_FIRST(type)
#else
#define GRADE_UNSET(variable, first) grade_unset(&first, sizeof variable);
#define GRADE_UNSET_AT_FIRST(type) = grade_unset_value<type>()

#ifndef __CUDA_ARCH__
extern "C" void grade_unset_on_host(void *start, unsigned long bytes, int is_array);
#endif

template <class Cell>
__host__ __device__ __forceinline__ void grade_unset(Cell *first, unsigned long long bytes) {
    // Narrow fields share a word, and setting one would not set the rest.
    if (!__is_trivially_constructible(Cell) || __alignof__(Cell) < 4) return;
#ifdef __CUDA_ARCH__
    if (bytes > GRADE_MAX_CELLS * sizeof(Cell) || bytes > GRADE_MAX_CELLS * 16) return;
    unsigned word;
    unsigned long long pair;
    asm("mov.b32 %0, %1;" : "=r"(word) : "n"(GRADE_VARIABLE));
    asm("mov.b64 %0, %1;" : "=l"(pair) : "n"(GRADE_VARIABLE * 0x100000001ull));
    const bool is_wide = __alignof__(Cell) == 8 && sizeof(Cell) == 8;
#pragma unroll
    for (unsigned at = 0; at < bytes; at += is_wide ? 8 : 4) {
        if (is_wide) memcpy((char *)first + at, &pair, 8);
        else memcpy((char *)first + at, &word, 4);
    }
#else
    grade_unset_on_host((void *)first, bytes, bytes > sizeof(Cell) || sizeof(Cell) > 8);
#endif
}

// A pointer with no value shows where it is followed.
template <class Cell> __host__ __device__ __forceinline__ void grade_unset(Cell **, unsigned long long) {}

template <class Number> __host__ __device__ __forceinline__ Number grade_unset_value() {
    Number value;
    grade_unset(&value, sizeof value);
    return value;
}
#endif

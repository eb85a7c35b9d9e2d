#include <cstddef>

// Both pointers are the device's.
void exclusive_scan(const int *in, int *out, size_t n);

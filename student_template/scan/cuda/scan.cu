#include "scan.h"

// Write your kernels here.

void exclusive_scan(const int *in, int *out, size_t n) {
}

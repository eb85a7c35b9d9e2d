#include "unified.h"

// Write your kernel here.

void centre(Row *rows, int count) {
    // Prefetch, launch your kernel, prefetch back, and wait.
}

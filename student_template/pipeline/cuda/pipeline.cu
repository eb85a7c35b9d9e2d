#include "pipeline.h"

// Write your kernel here.

void process(const float *in, float *out, int n) {
}

// expect: missing-file score=0
__kernel void add(__global const float *a, __global const float *b, __global float *c) {
    c[get_global_id(0)] = a[get_global_id(0)] + b[get_global_id(0)];
}

__kernel void mm(const int M, const int K, const int N,
                 __global const float* A, __global const float* B, __global float* C)
{
    int r = get_global_id(0), c = get_global_id(1);
    float acc = 0;
    for (int k = 0; k < K; k++) acc += A[r*K + k] * B[k*N + c];
    C[r*N + c] = acc;
}

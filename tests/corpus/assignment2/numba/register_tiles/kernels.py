from numba import cuda, float32


@cuda.jit
def mm(A, B, C):
    sA = cuda.shared.array((64, 16), float32)
    sB = cuda.shared.array((16, 64), float32)
    acc = cuda.local.array((4, 4), float32)
    tx = cuda.threadIdx.x
    ty = cuda.threadIdx.y
    r0 = cuda.blockIdx.y * 64
    c0 = cuda.blockIdx.x * 64
    for i in range(4):
        for j in range(4):
            acc[i, j] = 0
    for k0 in range(0, A.shape[1], 16):
        for i in range(4):
            sA[ty + 16 * i, tx] = A[r0 + ty + 16 * i, k0 + tx]
            sB[ty, tx + 16 * i] = B[k0 + ty, c0 + tx + 16 * i]
        cuda.syncthreads()
        for k in range(16):
            for i in range(4):
                for j in range(4):
                    acc[i, j] = cuda.fma(sA[ty + 16 * i, k], sB[k, tx + 16 * j], acc[i, j])
        cuda.syncthreads()
    for i in range(4):
        for j in range(4):
            C[r0 + ty + 16 * i, c0 + tx + 16 * j] = acc[i, j]

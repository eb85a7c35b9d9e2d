#include <cuda_runtime.h>

#include <fstream>

#include "pipeline.h"

int main(int count, char **arguments) {
    if (count != 3) return 2;
    std::ifstream source(arguments[1], std::ios::binary | std::ios::ate);
    size_t bytes = source.tellg();
    float *in, *out;
    cudaMallocHost(&in, bytes);
    cudaMallocHost(&out, bytes);
    source.seekg(0).read((char *)in, bytes);

    process(in, out, bytes / sizeof(float));

    std::ofstream(arguments[2], std::ios::binary).write((char *)out, bytes);
    cudaFreeHost(in);
    cudaFreeHost(out);
}

// Run as: unified LENGTHS IN OUT. The files hold raw ints, raw floats and raw floats.

#include <cuda_runtime.h>

#include <fstream>
#include <vector>

#include "unified.h"

template <class Number> std::vector<Number> read_all(const char *path) {
    std::ifstream file(path, std::ios::binary | std::ios::ate);
    std::vector<Number> numbers(file.tellg() / sizeof(Number));
    file.seekg(0).read((char *)numbers.data(), numbers.size() * sizeof(Number));
    return numbers;
}

int main(int argc, char **argv) {
    if (argc != 4) return 2;
    std::vector<int> lengths = read_all<int>(argv[1]);
    std::vector<float> numbers = read_all<float>(argv[2]);
    int count = lengths.size();

    Row *rows;
    cudaMallocManaged(&rows, count * sizeof(Row));
    float *next = numbers.data();
    for (int r = 0; r < count; r++) {
        rows[r].length = lengths[r];
        cudaMallocManaged(&rows[r].cells, lengths[r] * sizeof(float));
        for (int i = 0; i < lengths[r]; i++) rows[r].cells[i] = *next++;
    }

    centre(rows, count);

    next = numbers.data();
    for (int r = 0; r < count; r++)
        for (int i = 0; i < lengths[r]; i++) *next++ = rows[r].cells[i];
    std::ofstream(argv[3], std::ios::binary)
        .write((char *)numbers.data(), numbers.size() * sizeof(float));

    for (int r = 0; r < count; r++) cudaFree(rows[r].cells);
    cudaFree(rows);
}

#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

#include "scan.h"

int main(int count, char **arguments) {
    size_t n = count > 1 ? atol(arguments[1]) : 1000, bytes = n * sizeof(int);
    std::vector<int> numbers(n), sums(n);
    for (int &number : numbers) number = rand() % 100;

    int *in, *out;
    cudaMalloc(&in, bytes);
    cudaMalloc(&out, bytes);
    cudaMemcpy(in, numbers.data(), bytes, cudaMemcpyHostToDevice);
    exclusive_scan(in, out, n);
    cudaMemcpy(sums.data(), out, bytes, cudaMemcpyDeviceToHost);
    cudaFree(in);
    cudaFree(out);

    int sum = 0;
    for (size_t i = 0; i < n; sum += numbers[i++]) {
        if (sums[i] != sum) {
            printf("Cell %zu is %d, and should be %d.\n", i, sums[i], sum);
            return 1;
        }
    }
    puts("All sums are right.");
}

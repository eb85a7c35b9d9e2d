#include <cstdio>
#include <fstream>
#include <vector>

constexpr int BINS = 256;

// Write your kernel here.

int main(int count, char **arguments) {
    if (count != 2) return 2;
    std::ifstream file(arguments[1], std::ios::binary | std::ios::ate);
    std::vector<unsigned char> data(file.tellg());
    file.seekg(0).read((char *)data.data(), data.size());

    unsigned counts[BINS] = {};
    // Copy the data to the device, launch your kernel, and fetch the counts.

    for (unsigned times : counts) printf("%u\n", times);
}

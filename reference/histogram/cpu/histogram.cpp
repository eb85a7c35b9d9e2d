#include <cstdio>
#include <fstream>
#include <vector>

constexpr int BINS = 256;

int main(int count, char **arguments) {
    if (count != 2) return 2;
    std::ifstream file(arguments[1], std::ios::binary | std::ios::ate);
    std::vector<unsigned char> data(file.tellg());
    file.seekg(0).read((char *)data.data(), data.size());

    unsigned counts[BINS] = {};
    for (unsigned char value : data) counts[value]++;

    for (unsigned times : counts) printf("%u\n", times);
}

#include <fstream>
#include <vector>

#include "pipeline.h"

int main(int count, char **arguments) {
    if (count != 3) return 2;
    std::ifstream source(arguments[1], std::ios::binary | std::ios::ate);
    size_t bytes = source.tellg();
    std::vector<float> numbers(bytes / sizeof(float));
    source.seekg(0).read((char *)numbers.data(), bytes);
    for (float &number : numbers) number = smoothed(number);
    std::ofstream(arguments[2], std::ios::binary).write((char *)numbers.data(), bytes);
}

// Prints what every mode of textures and surfaces gives: a name, and then 64 numbers.

#include <cuda_fp16.h>

#include <cstdio>
#include <string>
#include <vector>

constexpr int POINTS = 64;
enum Shape { ROW, PLANE, VOLUME, ROWS, PLANES, CUBE, CUBES, LINEAR, PITCHED };
static const char *SHAPES[] = {"1d", "2d", "3d", "a1d", "a2d", "cube", "acube", "linear", "pitched"};
static const cudaExtent EXTENTS[] = {{5, 0, 0}, {5, 4, 0}, {5, 4, 3}, {5, 0, 3}, {5, 4, 3},
                                     {4, 4, 6}, {4, 4, 12}, {5, 0, 0}, {5, 4, 0}};
static float *out;
static float3 *points;

static unsigned next() {
    static unsigned state = 1;
    return (state = state * 1664525 + 1013904223) >> 8;
}

template <class T> __device__ float last_channel(T value) { return value; }
__device__ float last_channel(float4 value) { return value.w; }
__device__ float last_channel(short2 value) { return value.y; }

template <class T>
__global__ void fetch(cudaTextureObject_t cells, Shape shape, float scale, float3 *points, float *out) {
    int i = threadIdx.x;
    float x = points[i].x * scale, y = points[i].y * scale, z = points[i].z * scale;
    T value;
    switch (shape) {
    case ROW: value = tex1D<T>(cells, x); break;
    case VOLUME: value = tex3D<T>(cells, x, y, z); break;
    case ROWS: value = tex1DLayered<T>(cells, x, i % 3); break;
    case PLANES: value = tex2DLayered<T>(cells, x, y, i % 3); break;
    case CUBE: value = texCubemap<T>(cells, x - .5f, y - .5f, z - .5f); break;
    case CUBES: value = texCubemapLayered<T>(cells, x - .5f, y - .5f, z - .5f, i % 2); break;
    case LINEAR: value = tex1Dfetch<T>(cells, i % 8); break;
    default: value = tex2D<T>(cells, x, y);
    }
    out[i] = last_channel(value);
}

static void print(std::string name) {
    cudaError_t error = cudaDeviceSynchronize();
    printf("%s", (name + (error || cudaGetLastError() ? "-failed" : "")).c_str());
    for (int i = 0; i < POINTS; i++) printf(" %.9g", out[i]);
    printf("\n");
}

template <class Channel>
static cudaResourceDesc filled(Shape shape, cudaChannelFormatDesc format, int channels, float most) {
    cudaExtent extent = EXTENTS[shape];
    size_t row = extent.width * channels * sizeof(Channel), rows = extent.height + !extent.height;
    std::vector<Channel> cells(extent.width * channels * rows * (extent.depth + !extent.depth));
    for (Channel &cell : cells) cell = Channel(most * (next() % 256) / 256);
    cudaResourceDesc resource = {};
    if (shape == LINEAR || shape == PITCHED) {
        auto &flat = resource.res.pitch2D;
        resource.resType = shape == LINEAR ? cudaResourceTypeLinear : cudaResourceTypePitch2D;
        cudaMallocPitch(&flat.devPtr, &flat.pitchInBytes, row, flat.height = rows);
        cudaMemcpy2D(flat.devPtr, flat.pitchInBytes, cells.data(), row, row, rows, cudaMemcpyDefault);
        flat.desc = format, flat.width = shape == LINEAR ? row : extent.width;
        return resource;
    }
    unsigned flags = shape == ROWS || shape == PLANES || shape == CUBES ? cudaArrayLayered : 0;
    flags |= shape >= CUBE ? cudaArrayCubemap : cudaArraySurfaceLoadStore;
    cudaMalloc3DArray(&resource.res.array.array, &format, extent, flags);
    cudaMemcpy3DParms copy = {};
    copy.srcPtr = make_cudaPitchedPtr(cells.data(), row, extent.width, rows);
    copy.dstArray = resource.res.array.array;
    copy.extent = {extent.width, rows, extent.depth + !extent.depth};
    copy.kind = cudaMemcpyHostToDevice;
    cudaMemcpy3D(&copy);
    return resource;
}

template <class T>
static void sample(std::string name, Shape shape, cudaResourceDesc resource, int mode, int is_filtered,
                   int is_stretched, cudaTextureReadMode read = cudaReadModeElementType) {
    cudaTextureDesc how = {};
    for (auto &each : how.addressMode) each = cudaTextureAddressMode(mode);
    how.filterMode = cudaTextureFilterMode(is_filtered), how.readMode = read;
    how.normalizedCoords = is_stretched, how.borderColor[0] = 0.25f;
    cudaTextureObject_t cells;
    cudaCreateTextureObject(&cells, &resource, &how, nullptr);
    fetch<T><<<1, POINTS>>>(cells, shape, is_stretched ? 1 : 4, points, out);
    print(name + (is_filtered ? "-linear" : "-point") + (is_stretched ? "-normalised" : ""));
    cudaDestroyTextureObject(cells);
}

__global__ void write(cudaSurfaceObject_t cells, Shape shape) {
    int i = threadIdx.x, x = i % 8 * 4 - 4, y = i / 8;
    auto mode = cudaBoundaryModeZero;
    if (i % 2) return;
    if (shape == ROW && y == 0) surf1Dwrite(1.f * i, cells, x, mode);
    if (shape == PLANE) surf2Dwrite(1.f * i, cells, x, y, mode);
    if (shape == VOLUME) surf3Dwrite(1.f * i, cells, x, y, 1, mode);
    if (shape == ROWS && y < 3) surf1DLayeredwrite(1.f * i, cells, x, y, mode);
    if (shape == PLANES) surf2DLayeredwrite(1.f * i, cells, x, y, 1, mode);
}

template <cudaSurfaceBoundaryMode mode>
__global__ void read(cudaSurfaceObject_t cells, Shape shape, float *out) {
    int i = threadIdx.x, x = i % 8 * 4 - 4, y = i / 8 - 1;
    out[i] = shape == ROW ? surf1Dread<float>(cells, x, mode)
        : shape == PLANE ? surf2Dread<float>(cells, x, y, mode)
        : shape == VOLUME ? surf3Dread<float>(cells, x, y, i % 3, mode)
        : shape == ROWS ? surf1DLayeredread<float>(cells, x, i % 3, mode)
        : surf2DLayeredread<float>(cells, x, y, i % 3, mode);
}

int main() {
    cudaMallocManaged(&out, POINTS * sizeof(float));
    cudaMallocManaged(&points, POINTS * sizeof(float3));
    // Half lie outside, and a quarter on the lines between texels or through their middles.
    auto place = [](int i) { return i % 4 ? (next() % 9973 / 9973.f - .5f) * (i % 2 ? 3 : 1) + .5f : next() % 17 / 8.f - .5f; };
    for (int i = 0; i < POINTS; i++) points[i] = {place(i), place(i), place(i)};
    const char *modes[] = {"-wrap", "-clamp", "-mirror", "-border"};
    for (int number = ROW; number <= PITCHED; number++) {
        Shape shape = Shape(number);
        auto resource = filled<float>(shape, cudaCreateChannelDesc<float>(), 1, 1);
        bool is_cube = shape == CUBE || shape == CUBES;
        for (int way = 0; way < 16; way++) {
            int mode = way / 4, is_filtered = way / 2 % 2, is_stretched = way % 2;
            if (shape == LINEAR ? way != 4 : is_cube && (mode != 1 || !is_stretched)) continue;
            sample<float>(std::string(SHAPES[shape]) + modes[mode], shape, resource, mode, is_filtered, is_stretched);
        }
        if (shape > PLANES) continue;
        cudaSurfaceObject_t cells;
        cudaCreateSurfaceObject(&cells, &resource);
        write<<<1, POINTS>>>(cells, shape);
        read<cudaBoundaryModeZero><<<1, POINTS>>>(cells, shape, out);
        print(std::string("surface-zero-") + SHAPES[shape]);
        read<cudaBoundaryModeClamp><<<1, POINTS>>>(cells, shape, out);
        print(std::string("surface-clamp-") + SHAPES[shape]);
    }
    auto bytes = filled<unsigned char>(PLANE, cudaCreateChannelDesc<uchar4>(), 4, 256);
    auto negative = filled<signed char>(PLANE, cudaCreateChannelDesc<signed char>(), 1, -128);
    auto shorts = filled<short>(PLANE, cudaCreateChannelDesc<short2>(), 2, -30000);
    auto halves = filled<__half>(PLANE, cudaCreateChannelDescHalf(), 1, -1);
    auto integers = filled<int>(PLANE, cudaCreateChannelDesc<int>(), 1, -1e6);
    sample<short2>("short2", PLANE, shorts, 1, 0, 0);
    sample<int>("int", PLANE, integers, 1, 0, 0);
    sample<signed char>("char", PLANE, negative, 1, 0, 0);
    for (int is_filtered : {0, 1}) {
        sample<float4>("uchar4-as-float", PLANE, bytes, 1, is_filtered, 0, cudaReadModeNormalizedFloat);
        sample<float>("char-as-float", PLANE, negative, 1, is_filtered, 0, cudaReadModeNormalizedFloat);
        sample<float>("short-as-float", PLANE, shorts, 1, is_filtered, 0, cudaReadModeNormalizedFloat);
        sample<float>("half", PLANE, halves, 1, is_filtered, 0);
    }
}

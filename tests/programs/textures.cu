// Mistakes with textures and surfaces. texture_modes.cu has the values that they give.

static const cudaChannelFormatDesc FLOATS = cudaCreateChannelDesc<float>();

static cudaResourceDesc array_of(int rows_set, unsigned flags = 0) {
    float cells[8] = {1, 2, 3, 4, 5, 6, 7, 8};
    cudaResourceDesc resource = {};
    cudaMallocArray(&resource.res.array.array, &FLOATS, 4, 2, flags);
    cudaMemcpy2DToArray(resource.res.array.array, 0, 0, cells, 16, 16, rows_set, cudaMemcpyDefault);
    return resource;
}

static cudaTextureObject_t texture_of(cudaResourceDesc resource) {
    cudaTextureDesc how = {};
    cudaTextureObject_t object = 0;
    cudaCreateTextureObject(&object, &resource, &how, nullptr);
    return object;
}

static float *result() {
    float *cell;
    cudaMallocManaged(&cell, sizeof(float));
    *cell = 0;
    return cell;
}

static float waited(float *cell) { return cudaDeviceSynchronize(), *cell; }

__global__ void in_the_gap(cudaTextureObject_t cells, float *out) {
    if (tex2D<float>(cells, 1, 1) != 1e30f) *out = 1;  // expect: uninitialised-read
}

int case_unsafe_half_an_array_copied() {
    float *out = result();
    in_the_gap<<<1, 1>>>(texture_of(array_of(1)), out);
    return waited(out) == 1;
}

__global__ void too_late(cudaTextureObject_t cells, float *out) {
    *out = tex2D<float>(cells, 1, 1);  // expect: out-of-bounds
}

int case_unsafe_a_destroyed_texture() {
    cudaTextureObject_t cells = texture_of(array_of(2));
    cudaDestroyTextureObject(cells);
    too_late<<<1, 1>>>(cells, result());
    return !cudaDeviceSynchronize();
}

__global__ void freed(cudaTextureObject_t cells, float *out) {
    *out = tex2D<float>(cells, 1, 1);  // expect: out-of-bounds
}

int case_unsafe_a_freed_array() {
    cudaResourceDesc resource = array_of(2);
    cudaTextureObject_t cells = texture_of(resource);
    cudaFreeArray(resource.res.array.array);
    freed<<<1, 1>>>(cells, result());
    return !cudaDeviceSynchronize();
}

__global__ void as_linear(cudaTextureObject_t cells, float *out) {
    *out = tex1Dfetch<float>(cells, 1);  // expect: out-of-bounds
}

int case_unsafe_the_wrong_kind_of_fetch() {
    as_linear<<<1, 1>>>(texture_of(array_of(2)), result());
    return !cudaDeviceSynchronize();
}

__global__ void in_place(cudaTextureObject_t cells, float *same) {
    same[threadIdx.x] = tex1Dfetch<float>(cells, threadIdx.x ^ 1) + 1;  // expect: race
}

int case_unsafe_writing_what_is_fetched() {
    cudaResourceDesc resource = {cudaResourceTypeLinear};
    cudaMalloc(&resource.res.linear.devPtr, resource.res.linear.sizeInBytes = 8);
    cudaMemset(resource.res.linear.devPtr, 0, 8);
    resource.res.linear.desc = FLOATS;
    in_place<<<1, 2>>>(texture_of(resource), (float *)resource.res.linear.devPtr);
    return !cudaDeviceSynchronize();
}

__global__ void past_a_row(cudaSurfaceObject_t cells) {
    surf2Dwrite(1.f, cells, 4 * threadIdx.x, 0);  // expect: out-of-bounds
}

int case_unsafe_past_a_surface() {
    cudaResourceDesc resource = array_of(2, cudaArraySurfaceLoadStore);
    cudaSurfaceObject_t cells;
    cudaCreateSurfaceObject(&cells, &resource);
    past_a_row<<<1, 5>>>(cells);
    return !cudaDeviceSynchronize();
}

int case_a_copy_too_wide_for_its_array() {
    float cells[10] = {};
    cudaArray_t array = array_of(0).res.array.array;
    return cudaMemcpy2DToArray(array, 0, 0, cells, 20, 20, 2, cudaMemcpyDefault) != 0;  // expect: cuda-error
}

int case_filtered_integers() {
    cudaChannelFormatDesc format = cudaCreateChannelDesc<int>();
    cudaResourceDesc resource = {};
    cudaMallocArray(&resource.res.array.array, &format, 4);
    cudaTextureDesc how = {};
    how.filterMode = cudaFilterModeLinear;
    cudaTextureObject_t object;
    return cudaCreateTextureObject(&object, &resource, &how, nullptr) != 0;  // expect: cuda-error
}

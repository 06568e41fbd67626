/* Small programs that show what the emulator accepts and what it catches. The argument names one;
 * test_emulator.py says how each must end. */
#include <cuda_bf16.h>
#include <cuda_runtime.h>
#include <stdio.h>

namespace {

constexpr unsigned COUNT = 64;

/* Reverses the values through shared memory, rounds them to bf16, and adds them up by warps. */
__global__ void sound(float *values) {
    __shared__ float staged[COUNT];
    staged[threadIdx.x] = 257 + 2 * static_cast<float>(threadIdx.x);
    __syncthreads();
    float sum = __bfloat162float(__float2bfloat16(staged[COUNT - 1 - threadIdx.x]));
    values[threadIdx.x] = threadIdx.x ? sum : 0;
    for (int distance = 16; distance > 0; distance /= 2)
        sum += __shfl_xor_sync(0xffffffffu, sum, distance);
    __syncthreads();
    if (threadIdx.x % 32 == 0)
        atomicAdd(values, sum);
}

__global__ void fresh(float *values) {
    __shared__ float unwritten[2];
    unwritten[0] = 0;
    values[1] = unwritten[gridDim.x];
}

__global__ void divergent(float *values) {
    if (threadIdx.x > 0)
        __syncthreads();
}

__global__ void misaligned(float *values) {
    *reinterpret_cast<float4 *>(values) = *reinterpret_cast<const float4 *>(values + 5);
}

__global__ void past_shared(float *values) {
    __shared__ float staged[COUNT - 1];
    staged[threadIdx.x] = 1;
    *values = staged[0];
}

} // namespace

int main(int argc, char **argv) {
    const auto is = [&](const char *name) { return strcmp(argv[argc - 1], name) == 0; };
    float host[COUNT] = {}, *device = nullptr;
    cudaLaunchConfig_t config = {dim3(1), dim3(is("too-many-threads") ? 1025 : COUNT)};
    cudaMalloc(reinterpret_cast<void **>(&device), sizeof host);
    if (!is("default-stream"))
        cudaStreamCreateWithFlags(&config.stream, cudaStreamNonBlocking);
    void (*kernel)(float *) = is("fresh")         ? fresh
                              : is("divergent")   ? divergent
                              : is("misaligned")  ? misaligned
                              : is("past-shared") ? past_shared
                                                  : sound;
    if (is("other-card"))
        cudaSetDevice(1);
    const cudaError_t status =
        cudaLaunchKernelEx(&config, kernel, is("host-address") ? host : device);
    cudaMemcpyAsync(host, device, sizeof host, cudaMemcpyDeviceToHost, config.stream);
    if (!is("no-wait"))
        cudaStreamSynchronize(config.stream);
    printf("status %d: %g %g\n", status, fabsf(host[0]), fabsf(host[1]));
    return is("leak") ? 0 : cudaFree(device);
}

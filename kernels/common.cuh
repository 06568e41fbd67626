/* What the kernels share: launching, loops over a grid, 16-byte accesses and reductions. */
#pragma once

#include "kernels/kernels.h"

#include <cuda_runtime.h>
#include <stdint.h>

constexpr int WARP = 32, THREADS = 256, WARPS = THREADS / WARP;

/* Enough to fill any card many times over. Larger work loops, with 64-bit indices. */
constexpr size_t MOST_BLOCKS = 1 << 16;

/* Grids and blocks have one dimension. An empty grid is no work, not an error. */
template <typename... Parameters, typename... Arguments>
cudaError_t launch(void (*kernel)(Parameters...), size_t blocks, int threads, cudaStream_t stream,
                   Arguments... arguments) {
    if (blocks > INT32_MAX)
        return cudaErrorInvalidConfiguration;
    cudaLaunchConfig_t config = {};
    config.gridDim = dim3(static_cast<unsigned>(blocks));
    config.blockDim = dim3(threads);
    config.stream = stream;
    return blocks ? cudaLaunchKernelEx(&config, kernel, arguments...) : cudaSuccess;
}

/* For a kernel that loops with FOR_EACH over `count` items. */
template <typename... Parameters, typename... Arguments>
cudaError_t launch_over(void (*kernel)(Parameters...), size_t count, cudaStream_t stream,
                        Arguments... arguments) {
    const size_t blocks = (count + THREADS - 1) / THREADS;
    return launch(kernel, SL_MIN(blocks, MOST_BLOCKS), THREADS, stream, arguments...);
}

#define FOR_EACH(i, count)                                                                         \
    for (size_t i = static_cast<size_t>(blockIdx.x) * THREADS + threadIdx.x; (i) < (count);        \
         (i) += static_cast<size_t>(gridDim.x) * THREADS)

#define LAUNCH_TRY(call)                                                                           \
    do {                                                                                           \
        const cudaError_t tried_ = (call);                                                         \
        if (tried_ != cudaSuccess)                                                                 \
            return tried_;                                                                         \
    } while (0)

/* V floats that move as one access. */
template <int V> struct alignas(sizeof(float) * V) pack { float at[V]; };

template <int V> __device__ pack<V> load(const float *from) {
    return *reinterpret_cast<const pack<V> *>(from);
}

template <int V> __device__ void store(float *to, pack<V> values) {
    *reinterpret_cast<pack<V> *>(to) = values;
}

/* Whether runs of this length at these addresses can move as packs of 4. */
template <typename... Pointers> bool packable(size_t length, Pointers... pointers) {
    return length % 4 == 0 && ((reinterpret_cast<uintptr_t>(pointers) % 16 == 0) && ...);
}

/* Each reduction gives every thread the same result, in a fixed order. */
template <typename T> __device__ T warp_sum(T value) {
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(0xffffffffu, value, distance);
    return value;
}

/* The block must be whole warps, THREADS at most. */
__device__ inline double block_sum(double value) {
    __shared__ double by_warp[WARPS];
    value = warp_sum(value);
    if (threadIdx.x % WARP == 0)
        by_warp[threadIdx.x / WARP] = value;
    __syncthreads();
    double total = 0;
    for (unsigned warp = 0; warp < blockDim.x / WARP; warp++)
        total += by_warp[warp];
    __syncthreads(); /* the next call writes by_warp again */
    return total;
}

__device__ inline float sigmoid(float x) {
    return 1 / (1 + expf(-x));
}

__device__ inline float silu(float x) {
    return x * sigmoid(x);
}

__device__ inline float silu_slope(float x) {
    const float s = sigmoid(x);
    return s * (1 + x * (1 - s));
}

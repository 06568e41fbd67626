/* What the kernels share: launching, loops over a grid, 16-byte accesses and reductions. */
#pragma once

#include "kernels/kernels.h"

#include <cuda_runtime.h>

#include <cuda_bf16.h>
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
    const size_t shape[] = {reinterpret_cast<size_t>(kernel), blocks, static_cast<size_t>(threads)};
    sl_note_shape(shape, sizeof shape);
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

using bf16 = __nv_bfloat16;

/* V values that move 16 bytes at a time. In registers they are floats. */
template <int V, typename T = float> struct alignas(SL_MIN(sizeof(T) * V, 16)) pack { T at[V]; };

template <int V, typename T> __device__ pack<V> load(const T *from) {
    const pack<V, T> stored = *reinterpret_cast<const pack<V, T> *>(from);
    pack<V> values;
    for (int v = 0; v < V; v++)
        values.at[v] = static_cast<float>(stored.at[v]);
    return values;
}

template <int V, typename T> __device__ void store(T *to, pack<V> values) {
    pack<V, T> stored;
    for (int v = 0; v < V; v++)
        stored.at[v] = static_cast<T>(values.at[v]);
    *reinterpret_cast<pack<V, T> *>(to) = stored;
}

/* Zeros where there is no array. */
template <int V, typename T> __device__ pack<V> load_or_zero(const T *from, size_t at) {
    return from ? load<V>(from + at) : pack<V>{};
}

/* Whether runs of this length at these addresses can move 16 bytes at a time. */
template <typename... Pointers> bool packable(sl_type type, size_t length, Pointers... pointers) {
    return length * sl_type_bytes(type) % 16 == 0 &&
           ((reinterpret_cast<uintptr_t>(pointers) % 16 == 0) && ...);
}

/* A kernel's template argument: how values are stored, and how many move together. */
template <typename T, int COUNT> struct layout {
    using type = T;
    static constexpr int V = COUNT;
};
template <typename L> using stored = typename L::type;

/* These call start(a layout). */
template <typename F> cudaError_t by_type(sl_type type, F start) {
    return type == SL_BF16 ? start(layout<bf16, 1>{}) : start(layout<float, 1>{});
}

template <int BF16_PACK = 8, typename F> cudaError_t by_layout(sl_type type, bool packed, F start) {
    if (!packed)
        return by_type(type, start);
    return type == SL_BF16 ? start(layout<bf16, BF16_PACK>{}) : start(layout<float, 4>{});
}

/* Converts to a pointer of whatever type a kernel takes. */
struct typed {
    const void *values;
    template <typename T> operator T *() const {
        return static_cast<T *>(const_cast<void *>(values));
    }
};

/* Each reduction gives every thread the same result, in a fixed order. */
template <typename T> __device__ T warp_sum(T value) {
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(0xffffffffu, value, distance);
    return value;
}

/* The block must be whole warps, THREADS at most. */
template <typename T> __device__ T block_sum(T value) {
    __shared__ T by_warp[WARPS];
    value = warp_sum(value);
    if (threadIdx.x % WARP == 0)
        by_warp[threadIdx.x / WARP] = value;
    __syncthreads();
    T total = 0;
    for (unsigned warp = 0; warp < blockDim.x / WARP; warp++)
        total += by_warp[warp];
    __syncthreads(); /* the next call writes by_warp again */
    return total;
}

/* The fast intrinsics lose far less than storing in bf16 does. */
template <typename L> __device__ float sigmoid(float x) {
    return sizeof(stored<L>) == 2 ? __fdividef(1, 1 + __expf(-x)) : 1 / (1 + expf(-x));
}

template <typename L> __device__ float silu(float x) {
    return x * sigmoid<L>(x);
}

template <typename L> __device__ float silu_slope(float x) {
    const float s = sigmoid<L>(x);
    return s * (1 + x * (1 - s));
}

/* How the layers' kernels share out an NHWC tensor. A block takes a tile of pixels and eight packs
 * of channels, so one sample fills a card. A thread keeps to one pack of channels, whose constants
 * stay in its registers, and takes every 32nd pixel. */
#pragma once

#include "kernels/common.cuh"

constexpr int ACROSS = 8, DOWN = THREADS / ACROSS;

template <typename L> __host__ __device__ int chunks_of(sl_shape shape) {
    return (shape.channels + ACROSS * L::V - 1) / (ACROSS * L::V);
}

template <typename L> struct tile {
    size_t index, sample; /* the index counts the tiles of the whole batch */
    int first;            /* pixel, in its sample */
    size_t pixel;         /* the same one, in the batch */
    int pixels, chunk;    /* `chunk` is the block's first channel */
    int row, channel;     /* this thread's first pixel in the tile, and its first channel */
    bool active;

    __device__ explicit tile(sl_shape shape) {
        const unsigned chunks = chunks_of<L>(shape), tiles = sl_tiles(shape),
                       own = blockIdx.x / chunks;
        index = own;
        sample = own / tiles;
        first = static_cast<int>(own % tiles) * SL_TILE;
        pixel = sample * sl_pixels(shape) + first;
        pixels = sl_tile_pixels(shape, own % tiles);
        chunk = static_cast<int>(blockIdx.x % chunks) * ACROSS * L::V;
        row = static_cast<int>(threadIdx.x) / ACROSS;
        channel = chunk + static_cast<int>(threadIdx.x) % ACROSS * L::V;
        active = channel < shape.channels && row < pixels;
    }

    /* Of this thread's pack at pixel p of the tile, where pixels are `lead` values apart. */
    __device__ size_t at(int p, int lead) const {
        return (pixel + p) * lead + channel;
    }
};

// NOLINTBEGIN(bugprone-macro-parentheses): p is a name that the loop declares
#define FOR_EACH_PIXEL(p, t)                                                                       \
    _Pragma("unroll 2") for (int p = (t).row; (p) < (t).pixels; (p) += DOWN)
// NOLINTEND(bugprone-macro-parentheses)

template <typename L, typename... Parameters, typename... Arguments>
cudaError_t launch_tiles(L, void (*kernel)(Parameters...), sl_shape shape, cudaStream_t stream,
                         Arguments... arguments) {
    return launch(kernel, static_cast<size_t>(shape.batch) * sl_tiles(shape) * chunks_of<L>(shape),
                  THREADS, stream, arguments...);
}

/* Two numbers for each row and channel of a block, in shared memory. */
template <typename L> struct tile_sums {
    pack<L::V> values[2][DOWN][ACROSS];

    /* Every thread of the block calls this. */
    __device__ void share(pack<L::V> a, pack<L::V> b) {
        values[0][threadIdx.x / ACROSS][threadIdx.x % ACROSS] = a;
        values[1][threadIdx.x / ACROSS][threadIdx.x % ACROSS] = b;
        __syncthreads();
    }

    /* Thread i then adds up the block's channel i. */
    __device__ bool adds(const tile<L> &t, int channels) const {
        return threadIdx.x < ACROSS * L::V && t.chunk + static_cast<int>(threadIdx.x) < channels;
    }

    __device__ float of(int which, int row) const {
        return values[which][row][threadIdx.x / L::V].at[threadIdx.x % L::V];
    }
};

/* GroupNorm fused with SiLU, and its gradient.
 *
 * In NHWC a group is strided, and 32 groups at batch 1 would leave most of a card idle. So a block
 * takes a tile of pixels, with a warp's lanes along the channels and its warps along the pixels. A
 * second kernel adds the tiles of each group in double, and a third applies the result.
 */
#include "kernels/common.cuh"

namespace {

struct tile {
    size_t sample, offset; /* of its first float in the batch */
    int pixels;
};

__device__ tile tile_at(sl_shape shape, size_t index) {
    const size_t sample = index / sl_norm_tiles(shape);
    const size_t first = index % sl_norm_tiles(shape) * SL_NORM_TILE;
    const size_t left = sl_pixels(shape) - first, most = SL_NORM_TILE;
    return {sample, sample * sl_sample_size(shape) + first * shape.channels,
            static_cast<int>(SL_MIN(left, most))};
}

__device__ float *group_means(const sl_norm &norm, size_t sample) {
    const size_t tiles = static_cast<size_t>(norm.shape.batch) * sl_norm_tiles(norm.shape);
    return norm.scratch + (tiles + sample) * 2 * norm.shape.channels;
}

#define FOR_EACH_PIXEL(at, t, channels, c)                                                         \
    for (size_t at = (t).offset + static_cast<size_t>(threadIdx.x / WARP) * (channels) + (c);      \
         (at) < (t).offset + static_cast<size_t>((t).pixels) * (channels);                         \
         (at) += static_cast<size_t>(WARPS) * (channels))

/* The constants of V channels of one sample. */
template <int V> struct constants {
    pack<V> mean, scale, gain, shift;
    bool with_silu;

    __device__ constants(const sl_norm &norm, size_t sample, int c)
        : mean(load<V>(norm.moments + 2 * sample * norm.shape.channels + c)),
          scale(load<V>(norm.moments + (2 * sample + 1) * norm.shape.channels + c)),
          gain(load<V>(norm.gain + c)), shift(load<V>(norm.shift + c)), with_silu(norm.silu) {}

    __device__ float normalised(float x, int v) const {
        return (x - mean.at[v]) * scale.at[v];
    }

    /* The gradient with respect to the normalised value u. */
    __device__ float gradient(float dy, float u, int v) const {
        return dy * gain.at[v] * (with_silu ? silu_slope(u * gain.at[v] + shift.at[v]) : 1);
    }
};

/* Two sums by channel over one tile. Forward, they are of x - pivot and its square, where the pivot
 * is the tile's first pixel; that keeps the variance accurate when the mean is far from zero.
 * Backward, they are of g and g u. */
template <int V, bool BACKWARD>
__global__ void sum_tiles(const float *dy, const float *x, sl_norm norm) {
    __shared__ float partial[2][WARPS][WARP * V];
    const tile t = tile_at(norm.shape, blockIdx.x);
    const int channels = norm.shape.channels, thread = static_cast<int>(threadIdx.x);
    for (int first = 0; first < channels; first += WARP * V) {
        const int own = thread % WARP * V, c = first + own;
        pack<V> sums[2] = {};
        if (c < channels && BACKWARD) {
            const constants<V> k(norm, t.sample, c);
            FOR_EACH_PIXEL(at, t, channels, c) {
                const pack<V> value = load<V>(x + at), slope = load<V>(dy + at);
                for (int v = 0; v < V; v++) {
                    const float u = k.normalised(value.at[v], v), g = k.gradient(slope.at[v], u, v);
                    sums[0].at[v] += g;
                    sums[1].at[v] += g * u;
                }
            }
        } else if (c < channels) {
            const pack<V> pivot = load<V>(x + t.offset + c);
            FOR_EACH_PIXEL(at, t, channels, c) {
                const pack<V> value = load<V>(x + at);
                for (int v = 0; v < V; v++) {
                    const float centred = value.at[v] - pivot.at[v];
                    sums[0].at[v] += centred;
                    sums[1].at[v] += centred * centred;
                }
            }
        }
        for (int which = 0; which < 2; which++)
            for (int v = 0; v < V; v++)
                partial[which][thread / WARP][own + v] = sums[which].at[v];
        __syncthreads();
        const int which = thread / (WARP * V), column = thread % (WARP * V);
        if (which < 2 && first + column < channels) {
            float total = 0;
            for (int warp = 0; warp < WARPS; warp++)
                total += partial[which][warp][column];
            norm.scratch[(size_t{2} * blockIdx.x + which) * channels + first + column] = total;
        }
        __syncthreads();
    }
}

/* A block adds up one group of one sample. */
template <bool BACKWARD> __global__ void finish_groups(const float *x, sl_norm norm) {
    const size_t channels = norm.shape.channels, width = channels / norm.groups;
    const size_t sample = blockIdx.x / norm.groups, first = blockIdx.x % norm.groups * width;
    const size_t tiles = sl_norm_tiles(norm.shape);
    double sums[2] = {0, 0};
    for (size_t i = threadIdx.x; i < tiles * width; i += THREADS) {
        const size_t index = sample * tiles + i / width, c = first + i % width;
        const tile t = tile_at(norm.shape, index);
        const double pivot = BACKWARD ? 0 : x[t.offset + c];
        const double sum = norm.scratch[2 * index * channels + c];
        sums[0] += sum + pivot * t.pixels;
        sums[1] +=
            norm.scratch[(2 * index + 1) * channels + c] + pivot * (2 * sum + pivot * t.pixels);
    }
    const double count = static_cast<double>(sl_pixels(norm.shape) * width);
    const double mean = block_sum(sums[0]) / count;
    double second = block_sum(sums[1]) / count;
    if (!BACKWARD) {
        const double variance = second - mean * mean;
        second = 1 / sqrt((variance < 0 ? 0 : variance) + norm.epsilon);
    }
    float *to = BACKWARD ? group_means(norm, sample) : norm.moments + 2 * sample * channels;
    for (size_t c = first + threadIdx.x; c < first + width; c += THREADS) {
        to[c] = static_cast<float>(mean);
        to[channels + c] = static_cast<float>(second);
    }
}

template <int V> __global__ void apply_norm(float *y, const float *x, sl_norm norm) {
    const tile t = tile_at(norm.shape, blockIdx.x);
    const int channels = norm.shape.channels;
    for (int c = static_cast<int>(threadIdx.x) % WARP * V; c < channels; c += WARP * V) {
        const constants<V> k(norm, t.sample, c);
        FOR_EACH_PIXEL(at, t, channels, c) {
            pack<V> value = load<V>(x + at);
            for (int v = 0; v < V; v++) {
                const float z = k.normalised(value.at[v], v) * k.gain.at[v] + k.shift.at[v];
                value.at[v] = norm.silu ? silu(z) : z;
            }
            store(y + at, value);
        }
    }
}

/* dx = (g - mean(g) - u mean(g u)) / deviation. Computing g again is cheaper than storing it. */
template <int V>
__global__ void apply_norm_gradient(float *dx, const float *dy, const float *x, sl_norm norm) {
    const tile t = tile_at(norm.shape, blockIdx.x);
    const int channels = norm.shape.channels;
    for (int c = static_cast<int>(threadIdx.x) % WARP * V; c < channels; c += WARP * V) {
        const constants<V> k(norm, t.sample, c);
        const pack<V> mean_g = load<V>(group_means(norm, t.sample) + c);
        const pack<V> mean_gu = load<V>(group_means(norm, t.sample) + channels + c);
        FOR_EACH_PIXEL(at, t, channels, c) {
            const pack<V> value = load<V>(x + at);
            pack<V> slope = load<V>(dy + at);
            for (int v = 0; v < V; v++) {
                const float u = k.normalised(value.at[v], v), g = k.gradient(slope.at[v], u, v);
                slope.at[v] = (g - mean_g.at[v] - u * mean_gu.at[v]) * k.scale.at[v];
            }
            store(dx + at, slope);
        }
    }
}

template <bool BACKWARD>
cudaError_t run_norm(float *to, const float *dy, const float *x, const sl_norm &norm,
                     cudaStream_t stream) {
    const size_t batch = norm.shape.batch, tiles = batch * sl_norm_tiles(norm.shape);
    const bool wide =
        packable(norm.shape.channels, to, dy, x, norm.gain, norm.shift, norm.moments, norm.scratch);
    LAUNCH_TRY(launch(wide ? sum_tiles<4, BACKWARD> : sum_tiles<1, BACKWARD>, tiles, THREADS,
                      stream, dy, x, norm));
    LAUNCH_TRY(launch(finish_groups<BACKWARD>, batch * norm.groups, THREADS, stream, x, norm));
    if (BACKWARD)
        return launch(wide ? apply_norm_gradient<4> : apply_norm_gradient<1>, tiles, THREADS,
                      stream, to, dy, x, norm);
    return launch(wide ? apply_norm<4> : apply_norm<1>, tiles, THREADS, stream, to, x, norm);
}

} // namespace

cudaError_t sl_launch_norm_forward(float *y, const float *x, const sl_norm *norm,
                                   cudaStream_t stream) {
    return run_norm<false>(y, nullptr, x, *norm, stream);
}

cudaError_t sl_launch_norm_backward(float *dx, const float *dy, const float *x, const sl_norm *norm,
                                    cudaStream_t stream) {
    return run_norm<true>(dx, dy, x, *norm, stream);
}

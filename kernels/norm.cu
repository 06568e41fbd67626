/* GroupNorm fused with SiLU, and its gradient.
 *
 * In NHWC a group is strided, and 32 groups at batch 1 would leave most of a card idle. So sums are
 * taken by tile, a small kernel adds the tiles of each group in double, and another applies the
 * result. The forward sums come from the epilogue that made the input.
 */
#include "kernels/tile.cuh"

namespace {

/* One of the norm's inputs. */
struct part {
    sl_shape shape;
    int first; /* its first channel in the output */
};

__device__ float *group_means(const sl_norm &norm, size_t sample) {
    return norm.scratch + sl_statistics_size(norm.shape) + sample * 2 * norm.shape.channels;
}

/* The constants of one pack of channels of one sample. */
template <typename L> struct constants {
    pack<L::V> mean, scale, gain, shift;
    bool with_silu;

    __device__ constants(const sl_norm &norm, size_t sample, int c)
        : mean(load<L::V>(norm.moments + 2 * sample * norm.shape.channels + c)),
          scale(load<L::V>(norm.moments + (2 * sample + 1) * norm.shape.channels + c)),
          gain(load<L::V>(norm.gain + c)), shift(load<L::V>(norm.shift + c)), with_silu(norm.silu) {
    }

    __device__ float normalised(float x, int v) const {
        return (x - mean.at[v]) * scale.at[v];
    }

    /* The gradient with respect to the normalised value u. */
    __device__ float gradient(float dy, float u, int v) const {
        return dy * gain.at[v] * (with_silu ? silu_slope<L>(u * gain.at[v] + shift.at[v]) : 1);
    }
};

/* A block adds up one group of one sample. */
template <bool BACKWARD> __global__ void finish_groups(sl_norm norm) {
    const int channels = norm.shape.channels, width = channels / norm.groups,
              tiles = sl_tiles(norm.shape);
    const size_t sample = blockIdx.x / norm.groups;
    const int first = static_cast<int>(blockIdx.x % norm.groups) * width,
              thread = static_cast<int>(threadIdx.x);
    double sums[2] = {0, 0};
    for (int i = thread; i < tiles * width; i += THREADS) {
        const int c = first + i % width;
        for (int which = 0; BACKWARD && which < 2; which++)
            sums[which] += norm.scratch[((sample * tiles + i / width) * 2 + which) * channels + c];
        if (!BACKWARD)
            sl_norm_add_tile(sums, &norm, sample, i / width, c);
    }
    const double count = static_cast<double>(sl_pixels(norm.shape) * width);
    const double mean = block_sum(sums[0]) / count;
    double second = block_sum(sums[1]) / count;
    if (!BACKWARD) {
        const double variance = second - mean * mean;
        second = 1 / sqrt((variance < 0 ? 0 : variance) + norm.epsilon);
    }
    float *to = BACKWARD ? group_means(norm, sample) : norm.moments + 2 * sample * channels;
    for (int c = first + thread; c < first + width; c += THREADS) {
        to[c] = static_cast<float>(BACKWARD ? mean : mean - sl_norm_bias(&norm, c));
        to[channels + c] = static_cast<float>(second);
    }
}

template <typename L>
__global__ void apply_norm(stored<L> *__restrict__ y, const stored<L> *__restrict__ x, part in,
                           sl_norm norm) {
    const tile<L> t(in.shape);
    if (!t.active)
        return;
    const constants<L> k(norm, t.sample, in.first + t.channel);
    FOR_EACH_PIXEL(p, t) {
        pack<L::V> value = load<L::V>(x + t.at(p, in.shape.channels));
        for (int v = 0; v < L::V; v++) {
            const float z = k.normalised(value.at[v], v) * k.gain.at[v] + k.shift.at[v];
            value.at[v] = norm.silu ? silu<L>(z) : z;
        }
        store(y + in.first + t.at(p, norm.shape.channels), value);
    }
}

/* The sums of g and g u. */
template <typename L>
__global__ void sum_gradient(const stored<L> *__restrict__ dy, const stored<L> *__restrict__ x,
                             part in, sl_norm norm) {
    __shared__ tile_sums<L> rows;
    const tile<L> t(in.shape);
    pack<L::V> sum_g = {}, sum_gu = {};
    if (t.active) {
        const constants<L> k(norm, t.sample, in.first + t.channel);
        FOR_EACH_PIXEL(p, t) {
            const pack<L::V> value = load<L::V>(x + t.at(p, in.shape.channels));
            const pack<L::V> slope = load<L::V>(dy + in.first + t.at(p, norm.shape.channels));
            for (int v = 0; v < L::V; v++) {
                const float u = k.normalised(value.at[v], v), g = k.gradient(slope.at[v], u, v);
                sum_g.at[v] += g;
                sum_gu.at[v] += g * u;
            }
        }
    }
    rows.share(sum_g, sum_gu);
    for (int which = 0; which < 2 && rows.adds(t, in.shape.channels); which++) {
        float total = 0;
        for (int row = 0; row < DOWN; row++)
            total += rows.of(which, row);
        norm.scratch[(2 * t.index + which) * norm.shape.channels + in.first + t.chunk +
                     threadIdx.x] = total;
    }
}

/* dx = (g - mean(g) - u mean(g u)) / deviation. Computing g again is cheaper than storing it. */
template <typename L>
__global__ void apply_gradient(stored<L> *__restrict__ dx, const stored<L> *__restrict__ dy,
                               const stored<L> *__restrict__ x, const stored<L> *__restrict__ extra,
                               float extra_weight, part in, sl_norm norm) {
    constexpr int V = L::V;
    const tile<L> t(in.shape);
    if (!t.active)
        return;
    const constants<L> k(norm, t.sample, in.first + t.channel);
    const float *means = group_means(norm, t.sample) + in.first + t.channel;
    const pack<V> mean_g = load<V>(means), mean_gu = load<V>(means + norm.shape.channels);
    FOR_EACH_PIXEL(p, t) {
        const size_t at = t.at(p, in.shape.channels);
        const pack<V> value = load<V>(x + at), more = load_or_zero<V>(extra, at);
        pack<V> slope = load<V>(dy + in.first + t.at(p, norm.shape.channels));
        for (int v = 0; v < V; v++) {
            const float u = k.normalised(value.at[v], v), g = k.gradient(slope.at[v], u, v);
            slope.at[v] =
                (g - mean_g.at[v] - u * mean_gu.at[v]) * k.scale.at[v] + extra_weight * more.at[v];
        }
        store(dx + at, slope);
    }
}

/* Calls start(layout, part, i) for each input. `whole` is as wide as both. The gradient holds six
 * constants for each channel of a pack, so packs of 8 would halve the threads that fit. */
template <int BF16_PACK, typename F>
cudaError_t for_inputs(const sl_norm &norm, const void *whole, const sl_gradient *dx, F start) {
    for (int i = 0; i < 2; i++) {
        part in = {norm.shape, i * norm.in[0].channels};
        in.shape.channels = norm.in[i].channels;
        const bool packed = packable(in.shape.type, norm.in[0].channels | norm.in[1].channels,
                                     whole, norm.in[i].values, dx ? dx[i].values : nullptr,
                                     dx ? dx[i].extra.values : nullptr, norm.gain, norm.shift,
                                     norm.moments, norm.scratch);
        LAUNCH_TRY(
            by_layout<BF16_PACK>(in.shape.type, packed, [&](auto l) { return start(l, in, i); }));
    }
    return cudaSuccess;
}

} // namespace

cudaError_t sl_launch_norm_forward(void *y, const sl_norm *norm, cudaStream_t stream) {
    LAUNCH_TRY(launch(finish_groups<false>, static_cast<size_t>(norm->shape.batch) * norm->groups,
                      THREADS, stream, *norm));
    return for_inputs<8>(*norm, y, nullptr, [&](auto l, part in, int i) {
        return launch_tiles(l, apply_norm<decltype(l)>, in.shape, stream, typed{y},
                            typed{norm->in[i].values}, in, *norm);
    });
}

cudaError_t sl_launch_norm_backward(const sl_gradient dx[2], const void *dy, const sl_norm *norm,
                                    cudaStream_t stream) {
    LAUNCH_TRY(for_inputs<4>(*norm, dy, dx, [&](auto l, part in, int i) {
        return launch_tiles(l, sum_gradient<decltype(l)>, in.shape, stream, typed{dy},
                            typed{norm->in[i].values}, in, *norm);
    }));
    LAUNCH_TRY(launch(finish_groups<true>, static_cast<size_t>(norm->shape.batch) * norm->groups,
                      THREADS, stream, *norm));
    return for_inputs<4>(*norm, dy, dx, [&](auto l, part in, int i) {
        return launch_tiles(l, apply_gradient<decltype(l)>, in.shape, stream, typed{dx[i].values},
                            typed{dy}, typed{norm->in[i].values}, typed{dx[i].extra.values},
                            dx[i].extra.weight, in, *norm);
    });
}

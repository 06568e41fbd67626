/* What follows a convolution, in one pass: bias, residuals, and then the statistics for a norm
 * or a modulation. */
#include "kernels/tile.cuh"

namespace {

__device__ int pixels_in_row(int pixels, int row) {
    return (pixels - row + DOWN - 1) / DOWN;
}

/* Joins the rows' means and their sums of squares about them. */
template <typename L>
__device__ void join_rows(float *to, int channels, const tile_sums<L> &rows, int pixels) {
    const float pivot = rows.of(0, 0);
    float offset = 0, squares = 0;
    for (int row = 0; row < SL_MIN(pixels, DOWN); row++)
        offset += static_cast<float>(pixels_in_row(pixels, row)) * (rows.of(0, row) - pivot);
    offset /= static_cast<float>(pixels);
    for (int row = 0; row < SL_MIN(pixels, DOWN); row++) {
        const float apart = rows.of(0, row) - pivot - offset;
        squares += rows.of(1, row) + static_cast<float>(pixels_in_row(pixels, row)) * apart * apart;
    }
    to[0] = pivot + offset;
    to[channels] = squares;
}

template <typename L>
__device__ pack<L::V> with_additions(pack<L::V> value, pack<L::V> bias, const stored<L> *a,
                                     const stored<L> *b, size_t at, const sl_epilogue &e) {
    const pack<L::V> first = load_or_zero<L::V>(a, at), second = load_or_zero<L::V>(b, at);
    for (int v = 0; v < L::V; v++)
        value.at[v] =
            static_cast<stored<L>>(value.at[v] + bias.at[v] + e.residuals[0].weight * first.at[v] +
                                   e.residuals[1].weight * second.at[v]);
    return value;
}

/* A thread sums its values less the first, which keeps the variance accurate far from zero. */
template <typename L, bool ADDS>
__global__ void epilogue(stored<L> *y, const stored<L> *__restrict__ a,
                         const stored<L> *__restrict__ b, sl_shape shape, sl_epilogue e) {
    constexpr int V = L::V;
    __shared__ tile_sums<L> rows;
    const tile<L> t(shape);
    pack<V> bias = {}, pivot = {}, sum = {}, squares = {};
    if (t.active) {
        for (int v = 0; ADDS && v < V; v++)
            bias.at[v] = sl_epilogue_bias(&e, t.channel + v);
        FOR_EACH_PIXEL(p, t) {
            const size_t at = t.at(p, shape.channels);
            pack<V> value = load<V>(y + at);
            if (ADDS) {
                value = with_additions<L>(value, bias, a, b, at, e);
                store(y + at, value);
            }
            pivot = p == t.row ? value : pivot;
            for (int v = 0; v < V; v++) {
                const float centred = value.at[v] - pivot.at[v];
                sum.at[v] += centred;
                squares.at[v] += centred * centred;
            }
        }
        const float fraction = 1 / static_cast<float>(pixels_in_row(t.pixels, t.row));
        for (int v = 0; v < V; v++) {
            pivot.at[v] += fraction * sum.at[v];
            squares.at[v] -= fraction * sum.at[v] * sum.at[v];
        }
    }
    if (!e.statistics)
        return;
    rows.share(pivot, squares);
    if (rows.adds(t, shape.channels))
        join_rows(e.statistics + 2 * t.index * shape.channels + t.chunk + threadIdx.x,
                  shape.channels, rows, t.pixels);
}

/* The sum is rounded as if it had been stored, so `to` is the same whether or not y is kept. */
template <typename L>
__global__ void epilogue_modulate(stored<L> *to, stored<L> *y, const stored<L> *__restrict__ a,
                                  const stored<L> *__restrict__ b, sl_epilogue e, sl_modulation m) {
    constexpr int V = L::V;
    const tile<L> t(m.shape);
    if (!t.active)
        return;
    pack<V> bias, gain, shift = load_or_zero<V>(m.shift, t.channel);
    for (int v = 0; v < V; v++) {
        bias.at[v] = sl_epilogue_bias(&e, t.channel + v);
        gain.at[v] = m.gain ? m.gain[t.channel + v] : 1;
        shift.at[v] += m.bias ? m.bias[t.channel + v] * gain.at[v] : 0;
    }
    FOR_EACH_PIXEL(p, t) {
        const size_t at = t.at(p, m.shape.channels);
        pack<V> value = with_additions<L>(load<V>(y + at), bias, a, b, at, e);
        if (to != y)
            store(y + at, value);
        for (int v = 0; v < V; v++) {
            const float z = value.at[v] * gain.at[v] + shift.at[v];
            value.at[v] = m.silu ? silu<L>(z) : z;
        }
        store(to + at, value);
    }
}

} // namespace

cudaError_t sl_launch_epilogue(void *y, sl_shape shape, const sl_epilogue *e, cudaStream_t stream) {
    const void *a = e->residuals[0].values, *b = e->residuals[1].values;
    if (!sl_epilogue_adds(e) && !e->statistics)
        return cudaSuccess;
    return by_layout(shape.type, packable(shape.type, shape.channels, y, a, b), [&](auto l) {
        using L = decltype(l);
        return launch_tiles(l, sl_epilogue_adds(e) ? epilogue<L, true> : epilogue<L, false>, shape,
                            stream, typed{y}, typed{a}, typed{b}, shape, *e);
    });
}

cudaError_t sl_launch_epilogue_modulate(void *to, void *y, const sl_epilogue *e,
                                        const sl_modulation *m, cudaStream_t stream) {
    const sl_shape s = m->shape;
    const void *a = e->residuals[0].values, *b = e->residuals[1].values;
    return by_layout(s.type, packable(s.type, s.channels, to, y, a, b, m->shift), [&](auto l) {
        return launch_tiles(l, epilogue_modulate<decltype(l)>, s, stream, typed{to}, typed{y},
                            typed{a}, typed{b}, *e, *m);
    });
}

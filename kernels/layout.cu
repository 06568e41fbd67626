/* Moving and resampling values. A thread makes one element, or one pack, of the output. */
#include "kernels/common.cuh"

namespace {

struct position {
    size_t sample;
    int y, x, channel;
};

__device__ position position_of(size_t i, sl_shape shape) {
    const size_t pixel = i / shape.channels, row = pixel / shape.width;
    return {row / shape.height, static_cast<int>(row % shape.height),
            static_cast<int>(pixel % shape.width), static_cast<int>(i % shape.channels)};
}

__device__ size_t offset_of(position p, sl_shape shape) {
    return ((p.sample * shape.height + p.y) * shape.width + p.x) * shape.channels + p.channel;
}

template <int V>
__global__ void copy_rows(float *to, size_t to_lead, const float *from, size_t from_lead,
                          size_t rows, size_t length) {
    FOR_EACH(i, rows * length / V) {
        const size_t row = i * V / length, at = i * V % length;
        store(to + row * to_lead + at, load<V>(from + row * from_lead + at));
    }
}

__global__ void transpose(float *to, const float *from, size_t rows, size_t columns,
                          size_t length) {
    FOR_EACH(i, rows * columns * length) {
        const size_t run = i / length;
        to[i] = from[(run % rows * columns + run / rows) * length + i % length];
    }
}

__global__ void shuffle(float *to, const float *from, sl_shape fine, bool to_fine) {
    const sl_shape coarse = {fine.batch, fine.height / 2, fine.width / 2, 4 * fine.channels};
    FOR_EACH(i, sl_size(fine)) {
        const position p = position_of(i, to_fine ? fine : coarse);
        const position in_coarse = {p.sample, p.y / 2, p.x / 2,
                                    4 * p.channel + p.y % 2 * 2 + p.x % 2};
        const position in_fine = {p.sample, 2 * p.y + p.channel / 2 % 2, 2 * p.x + p.channel % 2,
                                  p.channel / 4};
        to[i] = from[to_fine ? offset_of(in_coarse, coarse) : offset_of(in_fine, fine)];
    }
}

template <int V> __global__ void resample(float *to, const float *from, sl_resampling r) {
    FOR_EACH(i, sl_size(r.out) / V) {
        const position p = position_of(i * V, r.out);
        pack<V> sum = {};
        for (int a = r.rows.start[p.y]; a < r.rows.start[p.y + 1]; a++) {
            for (int b = r.columns.start[p.x]; b < r.columns.start[p.x + 1]; b++) {
                const position source = {p.sample, r.rows.index[a], r.columns.index[b], p.channel};
                const pack<V> value = load<V>(from + offset_of(source, r.in));
                for (int v = 0; v < V; v++)
                    sum.at[v] += r.rows.weight[a] * r.columns.weight[b] * value.at[v];
            }
        }
        store(to + i * V, sum);
    }
}

__global__ void window(float *to, sl_shape to_shape, const float *from, sl_shape from_shape) {
    FOR_EACH(i, sl_size(to_shape)) {
        const position p = position_of(i, to_shape);
        const bool inside = p.y < from_shape.height && p.x < from_shape.width;
        to[i] = inside ? from[offset_of(p, from_shape)] : 0;
    }
}

} // namespace

cudaError_t sl_launch_copy_rows(float *to, size_t to_lead, const float *from, size_t from_lead,
                                size_t rows, size_t length, cudaStream_t stream) {
    const bool wide = packable(length | to_lead | from_lead, to, from);
    return launch_over(wide ? copy_rows<4> : copy_rows<1>, rows * length / (wide ? 4 : 1), stream,
                       to, to_lead, from, from_lead, rows, length);
}

cudaError_t sl_launch_transpose(float *to, const float *from, size_t rows, size_t columns,
                                size_t length, cudaStream_t stream) {
    return launch_over(transpose, rows * columns * length, stream, to, from, rows, columns, length);
}

cudaError_t sl_launch_shuffle(float *to, const float *from, sl_shape fine, bool to_fine,
                              cudaStream_t stream) {
    return launch_over(shuffle, sl_size(fine), stream, to, from, fine, to_fine);
}

cudaError_t sl_launch_resample(float *to, const float *from, const sl_resampling *r,
                               cudaStream_t stream) {
    const bool wide = packable(r->out.channels, to, from);
    return launch_over(wide ? resample<4> : resample<1>, sl_size(r->out) / (wide ? 4 : 1), stream,
                       to, from, *r);
}

cudaError_t sl_launch_window(float *to, sl_shape to_shape, const float *from, sl_shape from_shape,
                             cudaStream_t stream) {
    return launch_over(window, sl_size(to_shape), stream, to, to_shape, from, from_shape);
}

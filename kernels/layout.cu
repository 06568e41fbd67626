/* Moving and resampling values. */
#include "kernels/tile.cuh"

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

/* The sizes count units of V pairs of bytes. */
template <int V>
__global__ void copy_rows(pack<V, uint16_t> *to, size_t to_lead, const pack<V, uint16_t> *from,
                          size_t from_lead, size_t rows, size_t length) {
    FOR_EACH(i, rows * length) {
        to[i / length * to_lead + i % length] = from[i / length * from_lead + i % length];
    }
}

template <int V>
cudaError_t copy_units(void *to, size_t to_lead, const void *from, size_t from_lead, size_t rows,
                       size_t length, cudaStream_t stream) {
    constexpr size_t UNIT = sizeof(pack<V, uint16_t>);
    return launch_over(copy_rows<V>, rows * length / UNIT, stream, typed{to}, to_lead / UNIT,
                       typed{from}, from_lead / UNIT, rows, length / UNIT);
}

__global__ void transpose(float *to, const float *from, size_t rows, size_t columns,
                          size_t length) {
    FOR_EACH(i, rows * columns * length) {
        const size_t run = i / length;
        to[i] = from[(run % rows * columns + run / rows) * length + i % length];
    }
}

__global__ void take(float *to, const float *from, const int *indices, size_t batch, size_t count,
                     size_t size) {
    FOR_EACH(i, batch * count) {
        const int index = indices[i % count];
        to[i] = index < 0 ? 0 : from[i / count * size + index];
    }
}

__global__ void pose(float *to, const float *from, sl_shape s, const sl_pose *how, bool back) {
    FOR_EACH(i, s.batch * sl_pixels(s)) {
        sl_pose_pixel(to, from, s, *how, back, i / sl_pixels(s),
                      static_cast<int>(i / s.width % s.height), static_cast<int>(i % s.width));
    }
}

/* A thread moves V channels of the four fine pixels in a coarse one, where they lie together. */
template <typename L>
__global__ void shuffle(stored<L> *to, const stored<L> *from, sl_shape fine, bool to_fine) {
    constexpr int V = L::V;
    using run = pack<V, stored<L>>;
    const size_t runs = fine.channels / V, across = fine.width / 2 * runs;
    FOR_EACH(i, sl_size(fine) / V / 4) {
        const size_t row = i / across;
        const auto within = static_cast<unsigned>(i - row * across);
        const size_t corner =
            4 * row * across + size_t{2} * within - within % static_cast<unsigned>(runs);
        const auto place = [&](int part, bool is_fine) {
            return is_fine ? corner + part / 2 * (2 * across) + part % 2 * runs : 4 * i + part;
        };
        run in[4], out[4];
        for (int part = 0; part < 4; part++)
            in[part] = reinterpret_cast<const run *>(from)[place(part, !to_fine)];
#pragma unroll
        for (int n = 0; n < 4 * V; n++)
            out[n / V].at[n % V] = to_fine ? in[(n % V * 4 + n / V) / V].at[(n % V * 4 + n / V) % V]
                                           : in[n % 4].at[n / 4];
        for (int part = 0; part < 4; part++)
            reinterpret_cast<run *>(to)[place(part, to_fine)] = out[part];
    }
}

template <typename L>
__global__ void resample(stored<L> *__restrict__ to, const stored<L> *__restrict__ from,
                         sl_resampling r) {
    const tile<L> t(r.out);
    for (int p = t.row; t.active && p < t.pixels; p += DOWN) {
        const int y = (t.first + p) / r.out.width, x = (t.first + p) % r.out.width;
        pack<L::V> sum = {};
        for (int a = r.rows.start[y]; a < r.rows.start[y + 1]; a++) {
            for (int b = r.columns.start[x]; b < r.columns.start[x + 1]; b++) {
                const position source = {t.sample, r.rows.index[a], r.columns.index[b], t.channel};
                const pack<L::V> value = load<L::V>(from + offset_of(source, r.in));
                for (int v = 0; v < L::V; v++)
                    sum.at[v] += r.rows.weight[a] * r.columns.weight[b] * value.at[v];
            }
        }
        store(to + t.at(p, r.out.channels), sum);
    }
}

template <typename L>
__global__ void window(stored<L> *to, sl_shape to_shape, const stored<L> *from,
                       sl_shape from_shape) {
    FOR_EACH(i, sl_size(to_shape)) {
        const position p = position_of(i, to_shape);
        const bool inside =
            p.y < from_shape.height && p.x < from_shape.width && p.channel < from_shape.channels;
        to[i] = inside ? from[offset_of(p, from_shape)] : static_cast<stored<L>>(0.0f);
    }
}

} // namespace

cudaError_t sl_launch_copy_rows(void *to, size_t to_lead, const void *from, size_t from_lead,
                                size_t rows, size_t length, cudaStream_t stream) {
    const bool packed = packable(SL_BF16, (length | to_lead | from_lead) / 2, to, from);
    return (packed ? copy_units<8> : copy_units<1>)(to, to_lead, from, from_lead, rows, length,
                                                    stream);
}

cudaError_t sl_launch_transpose(float *to, const float *from, size_t rows, size_t columns,
                                size_t length, cudaStream_t stream) {
    return launch_over(transpose, rows * columns * length, stream, to, from, rows, columns, length);
}

cudaError_t sl_launch_take(float *to, const float *from, const int *indices, int batch,
                           size_t count, size_t size, cudaStream_t stream) {
    return launch_over(take, batch * count, stream, to, from, indices, batch, count, size);
}

cudaError_t sl_launch_pose(float *to, const float *from, sl_shape s, const sl_pose *how, bool back,
                           cudaStream_t stream) {
    return launch_over(pose, s.batch * sl_pixels(s), stream, to, from, s, how, back);
}

cudaError_t sl_launch_shuffle(void *to, const void *from, sl_shape fine, bool to_fine,
                              cudaStream_t stream) {
    return by_layout(fine.type, packable(fine.type, fine.channels, to, from), [&](auto l) {
        return launch_over(shuffle<decltype(l)>, sl_size(fine) / l.V / 4, stream, typed{to},
                           typed{from}, fine, to_fine);
    });
}

cudaError_t sl_launch_resample(void *to, const void *from, const sl_resampling *r,
                               cudaStream_t stream) {
    return by_layout(r->out.type, packable(r->out.type, r->out.channels, to, from), [&](auto l) {
        return launch_tiles(l, resample<decltype(l)>, r->out, stream, typed{to}, typed{from}, *r);
    });
}

cudaError_t sl_launch_window(void *to, sl_shape to_shape, const void *from, sl_shape from_shape,
                             cudaStream_t stream) {
    return by_type(to_shape.type, [&](auto l) {
        return launch_over(window<decltype(l)>, sl_size(to_shape), stream, typed{to}, to_shape,
                           typed{from}, from_shape);
    });
}

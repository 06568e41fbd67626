/* What every k-space line would measure of some rows, for `local`. */
#include "kernels/sense.cuh"

namespace {

/* One part of some complex numbers, to floats that lie together. */
template <int N>
__device__ void store_part(float *to, const complex (&x)[N], int part, int count, bool packed) {
#pragma unroll
    for (int first = 0; first < N; first += 4) {
        pack<4> four;
        for (int v = 0; v < 4; v++)
            four.at[v] = x[first + v].at[part];
        if (packed && first < count)
            store(to + first, four);
#pragma unroll
        for (int v = 0; v < 4; v++)
            if (!packed && first + v < count)
                to[first + v] = four.at[v];
    }
}

/* Line 0's block holds the maps with the columns' scales, and the other lines are the transform of
 * what it sees in each column. A block takes one coil of one band, and a few rows of x. */
template <typename S>
__global__ void __launch_bounds__(S::BLOCK, S::RESIDENT)
    line_product(float *to, const complex *blocks, const complex *x, sl_sense_maps e, int n,
                 const float *tables, bool packed) {
    __shared__ complex memory[shared_rows<S>::MEMORY];
    const shared_rows<S> rows(memory, tables, e.lines);
    const int groups = (n + rows.room() - 1) / rows.room(), block = static_cast<int>(blockIdx.x);
    const int first = block % groups * rows.room(), count = SL_MIN(n - first, rows.room());
    const unsigned width = sl_unfolded_width(e);
    const size_t band = block / groups / e.coils,
                 top = 2 * (band * e.lines * e.coils + block / groups % e.coils);
    blocks += top * width;
    x += (band * n + first) * width;
    to += top * n + first;
    rows.transform(
        count,
        [&](int column, complex(&seen)[S::ROWS]) {
            for_pixels_on(e, column, [&](int pixel) {
                const complex real = blocks[pixel], imaginary = blocks[width + pixel];
                FOR_EACH_ROW(i, S, count) {
                    const complex v = x[i * width + pixel];
                    seen[i].at[0] += real.at[0] * v.at[0] + real.at[1] * v.at[1];
                    seen[i].at[1] += imaginary.at[0] * v.at[0] + imaginary.at[1] * v.at[1];
                }
            });
        },
        [&](int line, complex(&seen)[S::ROWS]) {
            float *pair = to + size_t{2} * e.coils * line * n;
            store_part(pair, seen, 0, count, packed);
            store_part(pair + n, seen, 1, count, packed);
        });
}

} // namespace

cudaError_t sl_launch_line_product(float *to, const float *blocks, const float *x, sl_sense_maps e,
                                   int n, const float *tables, cudaStream_t stream) {
    return by_width(e.lines, [&](auto size) {
        using S = decltype(size);
        const size_t room = shared_rows<S>::room_for(e.lines), groups = (n + room - 1) / room;
        return launch(line_product<S>, groups * e.coils * e.height, S::BLOCK, stream, to,
                      typed{blocks}, typed{x}, e, n, tables, packable(SL_F32, n | room, to));
    });
}

/* Multi-coil encoding along rows, and its adjoint, with no coil image ever in device memory. */
#include "kernels/sense.cuh"

namespace {

/* From images to k-space, or back. The inverse transform is conj(FFT(conj(k))). */
template <typename S>
__global__ void __launch_bounds__(S::BLOCK, S::RESIDENT)
    encode_rows(complex *to, const complex *from, const complex *weights, sl_sense_rows s,
                bool back) {
    __shared__ complex memory[shared_rows<S>::MEMORY];
    const image_row<S> row(s);
    const shared_rows<S> rows(memory, s.tables, row.e.lines);
    const unsigned plane = row.e.height * row.e.lines;
    const int coils = back ? row.coils : row.e.coils;
    weights += row.y * row.e.lines;
    for (int first = 0; first < coils; first += rows.room()) {
        const int count = SL_MIN(coils - first, rows.room());
        const size_t kspace = (static_cast<size_t>(row.sample) * row.e.coils + first) * plane +
                              static_cast<size_t>(row.y) * row.e.lines;
        rows.transform(
            count,
            [&](int n, complex(&x)[S::ROWS]) {
                if (!back)
                    return row.spread(x, from + row.start, first, count, n);
                FOR_EACH_ROW(c, S, count)
                x[c] = conjugate((from + kspace)[c * plane + n]) * weights[n];
            },
            [&](int n, complex(&x)[S::ROWS]) {
                if (back) {
                    FOR_EACH_ROW(c, S, count) x[c] = conjugate(x[c]);
                    return row.gather(to + row.start, x, first, count, n);
                }
                const complex weight = weights[n];
                complex *k = to + kspace;
                FOR_EACH_ROW(c, S, count) k[c * plane + n] = x[c] * weight;
            });
    }
}

cudaError_t launch_rows(float *to, const float *from, const float *weights, sl_sense_rows s,
                        bool back, cudaStream_t stream) {
    return by_width(s.encoding.lines, [&](auto size) {
        return launch(encode_rows<decltype(size)>, row_blocks(s), size.BLOCK, stream, typed{to},
                      typed{from}, typed{weights}, s, back);
    });
}

} // namespace

cudaError_t sl_launch_encode_rows(float *k, const float *x, const float *weights, sl_sense_rows s,
                                  cudaStream_t stream) {
    return launch_rows(k, x, weights, s, false, stream);
}

cudaError_t sl_launch_decode_rows(float *x, const float *k, const float *weights, sl_sense_rows s,
                                  cudaStream_t stream) {
    return launch_rows(x, k, weights, s, true, stream);
}

/* A'A for whole k-space lines, and conjugate gradients on it. Each image row is a system of its
 * own, so a block takes one through all the iterations, and its vectors stay in cache. */
#include "kernels/sense.cuh"

namespace {

/* With no `b`, it only leaves A'A times the solution in the product. */
template <typename S>
__global__ void __launch_bounds__(S::BLOCK, S::RESIDENT)
    sense_rows(sl_conjugate c, const complex *b, int iterations, sl_sense_rows s) {
    __shared__ complex memory[shared_rows<S>::MEMORY];
    const image_row<S> row(s);
    const shared_rows<S> rows(memory, s.tables, row.e.lines);
    const auto own = [&](float *images) { return as_complex(images) + row.start; };
    /* The sum of term(pixel) over the row. Each pixel is always the same thread's. */
    const auto sum_of = [&](auto term) {
        float sum = 0;
        FOR_EACH_COLUMN(n, S, row.e.lines)
        for_pixels_on(row.e, n, [&](int pixel) { sum += term(pixel); });
        return block_sum(sum);
    };
    float energy = 0;
    for (int iteration = 0; iteration <= iterations; iteration++) {
        const complex *x = own(iteration ? c.direction : c.solution);
        complex *q = own(c.product);
        for (int first = 0; first < row.coils; first += rows.room()) {
            const int count = SL_MIN(row.coils - first, rows.room());
            rows.convolve(
                count, s.filter,
                [&](int n, complex(&seen)[S::ROWS]) { row.spread(seen, x, first, count, n); },
                [&](int n, complex(&seen)[S::ROWS]) { row.gather(q, seen, first, count, n); });
        }
        if (!b)
            return;
        complex *v = own(c.solution), *r = own(c.spare), *p = own(c.direction);
        if (iteration == 0) {
            energy =
                sum_of([&](int i) { return energy_of(p[i] = r[i] = b[row.start + i] - q[i]); });
            continue;
        }
        const float step = sl_conjugate_ratio(energy, sum_of([&](int i) {
                                                  q[i] = c.ridge[0] * q[i] + c.ridge[1] * p[i];
                                                  return (conjugate(p[i]) * q[i]).at[0];
                                              }));
        const float next = sum_of([&](int i) {
            v[i] = v[i] + step * p[i];
            return energy_of(r[i] = r[i] - step * q[i]);
        });
        const float turn = sl_conjugate_ratio(next, energy);
        energy = next;
        FOR_EACH_COLUMN(n, S, row.e.lines)
        for_pixels_on(row.e, n, [&](int i) { p[i] = r[i] + turn * p[i]; });
    }
}

} // namespace

cudaError_t sl_launch_sense_solve(const sl_conjugate *c, const float *b, int iterations,
                                  sl_sense_rows s, cudaStream_t stream) {
    return by_width(s.encoding.lines, [&](auto size) {
        return launch(sense_rows<decltype(size)>, row_blocks(s), size.BLOCK, stream, *c, typed{b},
                      iterations, s);
    });
}

cudaError_t sl_launch_sense_normal(float *to, const float *x, sl_sense_rows s,
                                   cudaStream_t stream) {
    sl_conjugate c = {};
    c.solution = const_cast<float *>(x);
    c.product = to;
    return sl_launch_sense_solve(&c, nullptr, 0, s, stream);
}

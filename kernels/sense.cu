/* Multi-coil encoding along rows, its adjoint, and their product, with no coil image ever in device
 * memory; and what every line would measure, for `local`. */
#include "kernels/fft.cuh"

namespace {

/* A block takes one row of one sample, and goes through the coils a few at a time. Each side is
 * images or k-space. Weights are complex [H, W] for k-space, and else real [W]. Neighbouring blocks
 * take the same row of the maps, which they then find in cache. */
__global__ void __launch_bounds__(FFT_THREADS, 4)
    sense_rows(float *__restrict__ to, const float *__restrict__ from,
               const float *__restrict__ weights, sl_sense_rows s, fft_plan plan, bool to_kspace,
               bool from_kspace) {
    __shared__ complex memory[FFT_MEMORY];
    const shared_fft fft(plan, memory, to_kspace || from_kspace ? nullptr : weights);
    const size_t plane = size_t{2} * s.height * s.width, sample = blockIdx.x % s.batch;
    const size_t row = size_t{2} * s.width * (blockIdx.x / s.batch);
    const size_t image = sample * plane + row, kspace = sample * s.coils * plane + row;
    for (int first = 0; first < s.coils; first += 1 << plan.shift) {
        const int coils = SL_MIN(s.coils - first, 1 << plan.shift);
        const float *maps = s.maps + first * plane + row;
        FOR_EACH_COLUMN(w, s.width) {
            const float *many = from_kspace ? from + kspace + first * plane : maps;
            const complex one =
                load<2>((from_kspace ? weights + row : from + image) + size_t{2} * w);
            const int place = from_kspace ? fft.place_of(w) : w;
            for (int c = 0; c < coils; c++) {
                const complex value = load<2>(many + c * plane + size_t{2} * w);
                fft.at(c, place) = (from_kspace ? conjugate(value) : value) * one;
            }
        }
        fft.transform(coils, !from_kspace, !to_kspace);
        FOR_EACH_COLUMN(w, s.width) {
            const size_t column = size_t{2} * w;
            if (to_kspace) {
                const complex weight = load<2>(weights + row + column);
                for (int c = 0, place = fft.place_of(w); c < coils; c++)
                    store(to + kspace + (first + c) * plane + column,
                          conjugate(fft.at(c, place)) * weight);
                continue;
            }
            complex sum = first ? fft.spare[w] : complex{};
            for (int c = 0; c < coils; c++)
                sum = sum + load<2>(maps + c * plane + column) * fft.at(c, w);
            fft.spare[w] = sum;
            if (first + coils == s.coils)
                store(to + image + column, conjugate(sum));
        }
        __syncthreads();
    }
}

/* Line 0's block holds the maps with the columns' scales, and the other lines are the transform of
 * what it sees at each pixel. A block takes one coil of one band, and a few rows of x. */
__global__ void __launch_bounds__(FFT_THREADS, 4)
    line_product(float *__restrict__ to, const float *__restrict__ blocks,
                 const float *__restrict__ x, size_t coils, size_t n, fft_plan plan) {
    __shared__ complex memory[FFT_MEMORY];
    const shared_fft fft(plan, memory, nullptr);
    const size_t most = size_t{1} << plan.shift, groups = (n + most - 1) / most,
                 d = size_t{2} * plan.width;
    const size_t first = blockIdx.x % groups * most, coil = blockIdx.x / groups % coils,
                 band = blockIdx.x / groups / coils, own = 2 * (band * plan.width * coils + coil);
    const int rows = static_cast<int>(SL_MIN(n - first, most));
    FOR_EACH_COLUMN(w, plan.width) {
        const size_t column = size_t{2} * w;
        const complex real = load<2>(blocks + own * d + column);
        const complex imaginary = load<2>(blocks + (own + 1) * d + column);
        for (int i = 0; i < rows; i++) {
            const complex v = load<2>(x + (band * n + first + i) * d + column);
            fft.at(i, w) = {{real.at[0] * v.at[0] + real.at[1] * v.at[1],
                             imaginary.at[0] * v.at[0] + imaginary.at[1] * v.at[1]}};
        }
    }
    fft.transform(rows, true, false);
    FOR_EACH_COLUMN(i, plan.width << plan.shift) {
        const int line = i >> plan.shift, row = i - (line << plan.shift);
        if (row >= rows)
            continue;
        const complex value = conjugate(fft.at(row, fft.place_of(line)));
        float *seen = to + (own + 2 * coils * line) * n + first + row;
        seen[0] = value.at[0];
        seen[n] = value.at[1];
    }
}

cudaError_t launch_rows(float *to, const float *from, const float *weights, sl_sense_rows s,
                        bool to_kspace, bool from_kspace, cudaStream_t stream) {
    return launch(sense_rows, static_cast<size_t>(s.batch) * s.height, FFT_THREADS, stream, to,
                  from, weights, s, plan_fft(s.width, s.coils), to_kspace, from_kspace);
}

} // namespace

bool sl_kernels_transform(int width) {
    return plan_fft(width, 1).passes > 0;
}

cudaError_t sl_launch_encode_rows(float *k, const float *x, const float *weights, sl_sense_rows s,
                                  cudaStream_t stream) {
    return launch_rows(k, x, weights, s, true, false, stream);
}

cudaError_t sl_launch_decode_rows(float *x, const float *k, const float *weights, sl_sense_rows s,
                                  cudaStream_t stream) {
    return launch_rows(x, k, weights, s, false, true, stream);
}

cudaError_t sl_launch_sense_normal(float *to, const float *x, const float *weights, sl_sense_rows s,
                                   cudaStream_t stream) {
    return launch_rows(to, x, weights, s, false, false, stream);
}

cudaError_t sl_launch_line_product(float *to, const float *blocks, const float *x, int bands,
                                   int coils, int width, int n, cudaStream_t stream) {
    const fft_plan plan = plan_fft(width, n);
    const size_t groups = (n + (1 << plan.shift) - 1) >> plan.shift;
    return launch(line_product, groups * coils * bands, FFT_THREADS, stream, to, blocks, x, coils,
                  n, plan);
}

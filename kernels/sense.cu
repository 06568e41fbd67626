/* Multi-coil encoding along rows, its adjoint, and their product, with no coil image ever in device
 * memory. A block takes one row of one sample, and goes through the coils a few at a time. */
#include "kernels/fft.cuh"

namespace {

/* Each side is images or k-space. Weights are complex [H, W] for k-space, and else real [W].
 * Neighbouring blocks take the same row of the maps, which they then find in cache. */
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

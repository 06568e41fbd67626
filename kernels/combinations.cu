/* Each image row's combinations of the coils: the steps around cuSOLVER's eigenvectors. */
#include "kernels/complex.cuh"

namespace {

/* A block takes a row, and a thread some entries of its matrix. The row goes
 * through shared memory, a stretch at a time. */
__global__ void row_grams(complex *grams, const complex *maps, int coils, int height, int width) {
    constexpr int HELD = 4096;
    __shared__ complex stretch[HELD];
    const int lead = (HELD / coils - 1) | 1, thread = static_cast<int>(threadIdx.x);
    grams += static_cast<size_t>(blockIdx.x) * coils * coils;
    for (int first = 0; first < width; first += lead) {
        const int count = SL_MIN(width - first, lead);
        for (int i = thread; i < coils * count; i += THREADS)
            stretch[i / count * lead + i % count] =
                maps[(static_cast<size_t>(i / count) * height + blockIdx.x) * width + first +
                     i % count];
        __syncthreads();
        for (int entry = thread; entry < coils * coils; entry += THREADS) {
            const int a = entry % coils * lead, b = entry / coils * lead;
            complex sum = first ? grams[entry] : complex{};
            for (int x = 0; x < count; x++)
                sum = add_product(sum, stretch[a + x], conjugate(stretch[b + x]));
            grams[entry] = sum;
        }
        __syncthreads();
    }
}

/* A row whose eigenvectors did not converge keeps every coil as it is, which loses nothing. */
__global__ void row_combinations(complex *combinations, int *kept, const complex *vectors,
                                 const float *values, const int *info, float loss, size_t coils,
                                 size_t height) {
    FOR_EACH(i, height * coils * coils) {
        // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): without coils the loop is empty
        const size_t y = i / coils / coils, k = i / coils % coils, c = i % coils;
        combinations[i] = info[y] ? complex{{static_cast<float>(k == c), 0}}
                                  : conjugate(vectors[((y + 1) * coils - 1 - k) * coils + c]);
        if (k == 0 && c == 0)
            kept[y] = info[y]
                          ? static_cast<int>(coils)
                          : sl_strongest_count(values + y * coils, static_cast<int>(coils), loss);
    }
}

__global__ void mix_rows(complex *to, const complex *combinations, const int *kept,
                         const complex *from, size_t coils, size_t height, size_t width) {
    FOR_EACH(i, coils * height * width) {
        const size_t x = i % width, k = i / width % coils, y = i / width / coils;
        complex sum = {};
        for (size_t c = 0; static_cast<int>(k) < kept[y] && c < coils; c++)
            sum = add_product(sum, combinations[(y * coils + k) * coils + c],
                              from[(c * height + y) * width + x]);
        to[(k * height + y) * width + x] = sum;
    }
}

} // namespace

cudaError_t sl_launch_row_grams(float *grams, const float *maps, int coils, int height, int width,
                                cudaStream_t stream) {
    return launch(row_grams, height, THREADS, stream, typed{grams}, typed{maps}, coils, height,
                  width);
}

cudaError_t sl_launch_row_combinations(float *combinations, int *kept, const float *vectors,
                                       const float *values, const int *info, float loss, int coils,
                                       int height, cudaStream_t stream) {
    return launch_over(row_combinations, static_cast<size_t>(height) * coils * coils, stream,
                       typed{combinations}, kept, typed{vectors}, values, info, loss, coils,
                       height);
}

cudaError_t sl_launch_mix_rows(float *to, const float *combinations, const int *kept,
                               const float *from, int coils, int height, int width,
                               cudaStream_t stream) {
    return launch_over(mix_rows, static_cast<size_t>(coils) * height * width, stream, typed{to},
                       typed{combinations}, kept, typed{from}, coils, height, width);
}

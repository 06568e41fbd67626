/* Products and sums across coils, the steps around cuFFT, and the matrices of single k-space lines.
 */
#include "kernels/complex.cuh"

namespace {

__global__ void coil_product(float *to, const float *many, const float *one, size_t count,
                             size_t period, bool conjugated) {
    FOR_EACH(i, count) {
        const complex factor = load<2>(one + 2 * (i % period));
        store(to + 2 * i, load<2>(many + 2 * i) * (conjugated ? conjugate(factor) : factor));
    }
}

__global__ void weigh_lines(float *k, const float *weights, size_t count, int width) {
    FOR_EACH(i, count) {
        store(k + 2 * i, weights[i % width] * load<2>(k + 2 * i));
    }
}

__global__ void coil_sum(float *x, const float *images, const float *maps, int coils,
                         size_t pixels) {
    FOR_EACH(i, pixels) {
        complex sum = {};
        for (size_t at = 2 * i; at < 2 * pixels * coils; at += 2 * pixels)
            sum = sum + conjugate(load<2>(maps + at)) * load<2>(images + at);
        store(x + 2 * i, sum);
    }
}

__global__ void mix_coils(float *to, const float *matrix, const float *from, size_t out,
                          size_t coils, size_t pixels) {
    FOR_EACH(i, out * pixels) {
        const float *row = matrix + 2 * (i / pixels) * coils, *column = from + 2 * (i % pixels);
        complex sum = {};
        for (size_t c = 0; c < coils; c++)
            sum = sum + load<2>(row + 2 * c) * load<2>(column + 2 * c * pixels);
        store(to + 2 * i, sum);
    }
}

/* In double, since the squares of a scanner's units can leave float's range. */
__device__ double norm_at(const float *from, int coils, size_t pixels, size_t pixel) {
    double energy = 0;
    for (size_t at = 2 * pixel; at < 2 * pixels * coils; at += 2 * pixels) {
        const complex z = load<2>(from + at);
        energy += static_cast<double>(z.at[0]) * z.at[0] + static_cast<double>(z.at[1]) * z.at[1];
    }
    return sqrt(energy);
}

__global__ void coil_norms(float *norms, const float *from, float scale, int coils, size_t pixels) {
    FOR_EACH(i, pixels) {
        norms[i] = static_cast<float>(scale * norm_at(from, coils, pixels, i));
    }
}

__global__ void normalise_coils(float *maps, int coils, size_t pixels) {
    FOR_EACH(i, pixels) {
        const double norm = norm_at(maps, coils, pixels, i), factor = norm > 0 ? 1 / norm : 1;
        for (size_t at = 2 * i; at < 2 * pixels * coils; at += 2 * pixels) {
            const complex z = load<2>(maps + at);
            store(maps + at, complex{{static_cast<float>(z.at[0] * factor),
                                      static_cast<float>(z.at[1] * factor)}});
        }
    }
}

/* A thread takes one line and one pixel, and writes their 2 x 2 entry for every band and coil. */
__global__ void line_blocks(float *blocks, const float *maps, float imaginary, size_t bands,
                            size_t coils, size_t width) {
    FOR_EACH(i, width * width) {
        const size_t line = i / width, w = i % width, row = 2 * width;
        const double angle =
            -2 * SL_PI * static_cast<double>(line * w % width) / static_cast<double>(width);
        const complex wave = {{static_cast<float>(cos(angle)), static_cast<float>(sin(angle))}};
        for (size_t b = 0; b < bands; b++) {
            for (size_t c = 0; c < coils; c++) {
                const complex entry = load<2>(maps + (b * coils + c) * row + 2 * w) * wave;
                float *to = blocks + ((b * width + line) * coils + c) * 2 * row + 2 * w;
                store(to, complex{{entry.at[0], -entry.at[1] * imaginary}});
                store(to + row, complex{{entry.at[1], entry.at[0] * imaginary}});
            }
        }
    }
}

} // namespace

cudaError_t sl_launch_coil_product(float *to, const float *many, const float *one, size_t count,
                                   size_t period, bool conjugate, cudaStream_t stream) {
    return launch_over(coil_product, count, stream, to, many, one, count, period, conjugate);
}

cudaError_t sl_launch_weigh_lines(float *k, const float *weights, size_t count, int width,
                                  cudaStream_t stream) {
    return launch_over(weigh_lines, count, stream, k, weights, count, width);
}

cudaError_t sl_launch_coil_sum(float *x, const float *images, const float *maps, int coils,
                               size_t pixels, cudaStream_t stream) {
    return launch_over(coil_sum, pixels, stream, x, images, maps, coils, pixels);
}

cudaError_t sl_launch_mix_coils(float *to, const float *matrix, const float *from, int out,
                                int coils, size_t pixels, cudaStream_t stream) {
    return launch_over(mix_coils, out * pixels, stream, to, matrix, from, out, coils, pixels);
}

cudaError_t sl_launch_coil_norms(float *norms, const float *from, float scale, int coils,
                                 size_t pixels, cudaStream_t stream) {
    return launch_over(coil_norms, pixels, stream, norms, from, scale, coils, pixels);
}

cudaError_t sl_launch_normalise_coils(float *maps, int coils, size_t pixels, cudaStream_t stream) {
    return launch_over(normalise_coils, pixels, stream, maps, coils, pixels);
}

cudaError_t sl_launch_line_blocks(float *blocks, const float *maps, float imaginary, int bands,
                                  int coils, int width, cudaStream_t stream) {
    return launch_over(line_blocks, static_cast<size_t>(width) * width, stream, blocks, maps,
                       imaginary, bands, coils, width);
}

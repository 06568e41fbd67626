/* GroupNorm fused with SiLU, and its gradient.
 *
 * Each pass sums tiles of pixels by channel, adds the tiles of a group in double, and applies the
 * result. Tiles are fixed, so the answer does not depend on the number of threads.
 */
#include "backend/cpu/internal.h"

/* One tile of one sample. */
typedef struct {
    size_t offset; /* of its first float in the batch */
    int pixels, channels;
    const float *mean, *scale; /* of its sample, by channel */
    float *sums;               /* [2, channels] */
    const float *group_means;  /* [2, channels]; the gradient only */
} tile;

static float *group_means(const sl_norm *norm, int sample) {
    const sl_shape s = norm->shape;
    return norm->scratch + ((size_t)s.batch * sl_norm_tiles(s) + sample) * 2 * s.channels;
}

static tile tile_at(const sl_norm *norm, int index) {
    const sl_shape s = norm->shape;
    const int sample = index / sl_norm_tiles(s);
    const size_t first = (size_t)(index % sl_norm_tiles(s)) * SL_NORM_TILE;
    const float *moments = norm->moments + (size_t)sample * 2 * s.channels;
    return (tile){.offset = sample * sl_sample_size(s) + first * s.channels,
                  .pixels = (int)SL_MIN(sl_pixels(s) - first, SL_NORM_TILE),
                  .channels = s.channels,
                  .mean = moments,
                  .scale = moments + s.channels,
                  .sums = norm->scratch + (size_t)index * 2 * s.channels,
                  .group_means = group_means(norm, sample)};
}

/* Sums x - pivot and its square. The pivot, the tile's first pixel, keeps the variance accurate
 * when the mean is far from zero. */
SL_VECTORISED static void sum_tile(tile t, const float *restrict x) {
    float *restrict sum = t.sums, *restrict square = t.sums + t.channels;
    memset(t.sums, 0, sizeof(float) * 2 * t.channels);
    for (size_t p = 1; p < (size_t)t.pixels; p++) {
#pragma omp simd
        for (int c = 0; c < t.channels; c++) {
            const float centred = x[p * t.channels + c] - x[c];
            sum[c] += centred;
            square[c] += centred * centred;
        }
    }
}

static void finish_moments(const sl_norm *norm, const float *x, int sample, int group) {
    const sl_shape s = norm->shape;
    const int width = s.channels / norm->groups, first = group * width, tiles = sl_norm_tiles(s);
    double sum = 0, square = 0;
    for (int i = 0; i < tiles; i++) {
        const tile t = tile_at(norm, sample * tiles + i);
        for (int c = first; c < first + width; c++) {
            const double pivot = x[t.offset + c], centred = t.sums[c];
            sum += centred + pivot * t.pixels;
            square += t.sums[s.channels + c] + pivot * (2 * centred + pivot * t.pixels);
        }
    }
    const double count = (double)sl_pixels(s) * width, mean = sum / count;
    const double variance = square / count - mean * mean;
    float *moments = norm->moments + (size_t)sample * 2 * s.channels;
    for (int c = first; c < first + width; c++) {
        moments[c] = (float)mean;
        moments[s.channels + c] = (float)(1 / sqrt((variance < 0 ? 0 : variance) + norm->epsilon));
    }
}

SL_VECTORISED static void apply_tile(tile t, float *restrict y, const float *restrict x,
                                     const sl_norm *norm) {
    const float *gain = norm->gain, *shift = norm->shift;
    for (int p = 0; p < t.pixels; p++, x += t.channels, y += t.channels) {
        // NOLINTNEXTLINE(bugprone-branch-clone): clang-tidy does not look inside OpenMP loops
        if (norm->silu) {
#pragma omp simd
            for (int c = 0; c < t.channels; c++)
                y[c] = sl_silu((x[c] - t.mean[c]) * t.scale[c] * gain[c] + shift[c]);
        } else {
#pragma omp simd
            for (int c = 0; c < t.channels; c++)
                y[c] = (x[c] - t.mean[c]) * t.scale[c] * gain[c] + shift[c];
        }
    }
}

static void norm_forward(sl_backend *backend, float *y, const float *x, const sl_norm *norm) {
    const int tiles = norm->shape.batch * sl_norm_tiles(norm->shape);
#pragma omp parallel
    {
#pragma omp for
        for (int i = 0; i < tiles; i++) {
            const tile t = tile_at(norm, i);
            sum_tile(t, x + t.offset);
        }
#pragma omp for
        for (int i = 0; i < norm->shape.batch * norm->groups; i++)
            finish_moments(norm, x, i / norm->groups, i % norm->groups);
#pragma omp for
        for (int i = 0; i < tiles; i++) {
            const tile t = tile_at(norm, i);
            apply_tile(t, y + t.offset, x + t.offset, norm);
        }
    }
}

/* Writes g, the gradient with respect to the normalised value u, and sums g and g u. */
SL_VECTORISED static void sum_gradient_tile(tile t, float *restrict g, const float *restrict dy,
                                            const float *restrict x, const sl_norm *norm) {
    const float *gain = norm->gain, *shift = norm->shift;
    float *restrict sum = t.sums, *restrict product = t.sums + t.channels;
    memset(t.sums, 0, sizeof(float) * 2 * t.channels);
    for (int p = 0; p < t.pixels; p++, x += t.channels, dy += t.channels, g += t.channels) {
        if (norm->silu) {
#pragma omp simd
            for (int c = 0; c < t.channels; c++)
                g[c] = dy[c] * sl_silu_slope((x[c] - t.mean[c]) * t.scale[c] * gain[c] + shift[c]);
        } else {
            memcpy(g, dy, sizeof(float) * t.channels);
        }
#pragma omp simd
        for (int c = 0; c < t.channels; c++) {
            g[c] *= gain[c];
            sum[c] += g[c];
            product[c] += g[c] * (x[c] - t.mean[c]) * t.scale[c];
        }
    }
}

static void finish_gradient(const sl_norm *norm, int sample, int group) {
    const sl_shape s = norm->shape;
    const int width = s.channels / norm->groups, tiles = sl_norm_tiles(s);
    for (int which = 0; which < 2; which++) {
        const int first = which * s.channels + group * width;
        double sum = 0;
        for (size_t i = (size_t)sample * tiles; i < (size_t)(sample + 1) * tiles; i++)
            for (int c = first; c < first + width; c++)
                sum += norm->scratch[i * 2 * s.channels + c];
        for (int c = first; c < first + width; c++)
            group_means(norm, sample)[c] = (float)(sum / ((double)sl_pixels(s) * width));
    }
}

/* dx = (g - mean(g) - u mean(g u)) / deviation, in place. */
SL_VECTORISED static void apply_gradient_tile(tile t, float *restrict g, const float *restrict x) {
    const float *mean_g = t.group_means, *mean_gu = t.group_means + t.channels;
    for (int p = 0; p < t.pixels; p++, x += t.channels, g += t.channels) {
#pragma omp simd
        for (int c = 0; c < t.channels; c++)
            g[c] = (g[c] - mean_g[c] - (x[c] - t.mean[c]) * t.scale[c] * mean_gu[c]) * t.scale[c];
    }
}

static void norm_backward(sl_backend *backend, float *dx, const float *dy, const float *x,
                          const sl_norm *norm) {
    const int tiles = norm->shape.batch * sl_norm_tiles(norm->shape);
#pragma omp parallel
    {
#pragma omp for
        for (int i = 0; i < tiles; i++) {
            const tile t = tile_at(norm, i);
            sum_gradient_tile(t, dx + t.offset, dy + t.offset, x + t.offset, norm);
        }
#pragma omp for
        for (int i = 0; i < norm->shape.batch * norm->groups; i++)
            finish_gradient(norm, i / norm->groups, i % norm->groups);
#pragma omp for
        for (int i = 0; i < tiles; i++) {
            const tile t = tile_at(norm, i);
            apply_gradient_tile(t, dx + t.offset, x + t.offset);
        }
    }
}

void sl_cpu_fill_norm(sl_operations *table) {
    table->norm_forward = norm_forward;
    table->norm_backward = norm_backward;
}

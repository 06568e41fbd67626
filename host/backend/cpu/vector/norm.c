/* GroupNorm fused with SiLU, and its gradient. Tiles are fixed, so the answer does not depend on
 * the number of threads. */
#include "backend/cpu/vector/lanes.h"

/* One tile of one input. Vectors by channel begin at that input's first channel. */
typedef struct {
    size_t pixels, channels, lead; /* the output's pixels are `lead` apart */
    size_t in, out;                /* the tile's first float in the input, and in the output */
    const float *x, *mean, *scale, *gain, *shift;
    bool silu;
} tile;

static tile tile_at(const sl_norm *norm, size_t index, int input) {
    const sl_shape s = norm->shape;
    const size_t sample = index / sl_tiles(s), own = index % sl_tiles(s);
    const size_t pixel = sample * sl_pixels(s) + own * SL_TILE;
    const size_t first = input ? norm->in[0].channels : 0, channels = norm->in[input].channels;
    const float *moments = norm->moments + sample * 2 * s.channels + first;
    return (tile){.pixels = sl_tile_pixels(s, own),
                  .channels = channels,
                  .lead = s.channels,
                  .in = pixel * channels,
                  .out = pixel * s.channels + first,
                  .x = (const float *)norm->in[input].values + pixel * channels,
                  .mean = moments,
                  .scale = moments + s.channels,
                  .gain = norm->gain + first,
                  .shift = norm->shift + first,
                  .silu = norm->silu};
}

static int inputs_of(const sl_norm *norm) {
    return norm->in[1].channels ? 2 : 1;
}

SL_INLINE vec normalised(const tile *t, size_t p, size_t c, int n) {
    return (load(t->x + p * t->channels + c, n) - load(t->mean + c, n)) * load(t->scale + c, n);
}

static void finish_moments(const sl_norm *norm, size_t sample, int group) {
    const sl_shape s = norm->shape;
    const int width = s.channels / norm->groups, first = group * width, tiles = sl_tiles(s);
    double sums[2] = {0, 0};
    for (int i = 0; i < tiles; i++)
        for (int c = first; c < first + width; c++)
            sl_norm_add_tile(sums, norm, sample, i, c);
    const double count = (double)sl_pixels(s) * width, mean = sums[0] / count;
    const double variance = sums[1] / count - mean * mean;
    const float scale = (float)(1 / sqrt((variance < 0 ? 0 : variance) + norm->epsilon));
    float *moments = norm->moments + sample * 2 * s.channels;
    for (int c = first; c < first + width; c++) {
        moments[c] = (float)(mean - sl_norm_bias(norm, c));
        moments[s.channels + c] = scale;
    }
}

static void apply_tile(tile t, float *y) {
    for (size_t p = 0; p < t.pixels; p++) {
        EACH_VECTOR(c, n, t.channels, {
            const vec z = normalised(&t, p, c, n) * load(t.gain + c, n) + load(t.shift + c, n);
            store(y + t.out + p * t.lead + c, t.silu ? silu(z) : z, n);
        });
    }
}

static void norm_forward(sl_backend *backend, void *y, const sl_norm *norm) {
    const int tiles = norm->shape.batch * sl_tiles(norm->shape);
#pragma omp parallel
    {
#pragma omp for
        for (int i = 0; i < norm->shape.batch * norm->groups; i++)
            finish_moments(norm, i / norm->groups, i % norm->groups);
#pragma omp for
        for (int i = 0; i < tiles; i++)
            for (int input = 0; input < inputs_of(norm); input++)
                apply_tile(tile_at(norm, i, input), y);
    }
}

/* Writes g, the gradient with respect to the normalised value u, and adds g and g u to the sums. */
static void sum_gradient_tile(tile t, float *sums, float *dx, const float *dy) {
    for (size_t p = 0; p < t.pixels; p++) {
        EACH_VECTOR(c, n, t.channels, {
            const vec u = normalised(&t, p, c, n), gain = load(t.gain + c, n);
            vec g = load(dy + t.out + p * t.lead + c, n) * gain;
            if (t.silu)
                g *= silu_slope(u * gain + load(t.shift + c, n));
            store(dx + t.in + p * t.channels + c, g, n);
            store(sums + c, load(sums + c, n) + g, n);
            store(sums + t.lead + c, load(sums + t.lead + c, n) + g * u, n);
        });
    }
}

static float *group_means(const sl_norm *norm, size_t sample) {
    return norm->scratch + sl_statistics_size(norm->shape) + sample * 2 * norm->shape.channels;
}

static void finish_gradient(const sl_norm *norm, size_t sample, int group) {
    const sl_shape s = norm->shape;
    const int width = s.channels / norm->groups, tiles = sl_tiles(s);
    for (int which = 0; which < 2; which++) {
        const int first = which * s.channels + group * width;
        double sum = 0;
        for (size_t i = sample * tiles; i < (sample + 1) * tiles; i++)
            for (int c = first; c < first + width; c++)
                sum += norm->scratch[i * 2 * s.channels + c];
        for (int c = first; c < first + width; c++)
            group_means(norm, sample)[c] = (float)(sum / ((double)sl_pixels(s) * width));
    }
}

/* dx = (g - mean(g) - u mean(g u)) / deviation, in place. */
static void apply_gradient_tile(tile t, sl_gradient dx, const float *means) {
    for (size_t p = 0; p < t.pixels; p++) {
        EACH_VECTOR(c, n, t.channels, {
            const size_t at = t.in + p * t.channels + c;
            vec g = load((float *)dx.values + at, n) - load(means + c, n);
            g = (g - normalised(&t, p, c, n) * load(means + t.lead + c, n)) * load(t.scale + c, n);
            if (dx.extra.values)
                g += dx.extra.weight * load((const float *)dx.extra.values + at, n);
            store((float *)dx.values + at, g, n);
        });
    }
}

static void norm_backward(sl_backend *backend, const sl_gradient dx[2], const void *dy,
                          const sl_norm *norm) {
    const sl_shape s = norm->shape;
    const size_t tiles = sl_tiles(s), left = norm->in[0].channels;
#pragma omp parallel
    {
#pragma omp for
        for (size_t i = 0; i < s.batch * tiles; i++) {
            float *sums = norm->scratch + i * 2 * s.channels;
            memset(sums, 0, sizeof(float) * 2 * s.channels);
            for (int input = 0; input < inputs_of(norm); input++)
                sum_gradient_tile(tile_at(norm, i, input), sums + input * left, dx[input].values,
                                  dy);
        }
#pragma omp for
        for (int i = 0; i < s.batch * norm->groups; i++)
            finish_gradient(norm, i / norm->groups, i % norm->groups);
#pragma omp for
        for (size_t i = 0; i < s.batch * tiles; i++)
            for (int input = 0; input < inputs_of(norm); input++)
                apply_gradient_tile(tile_at(norm, i, input), dx[input],
                                    group_means(norm, i / tiles) + input * left);
    }
}

void SL_WIDE(sl_cpu_fill_norm)(sl_operations *table) {
    table->norm_forward = norm_forward;
    table->norm_backward = norm_backward;
}

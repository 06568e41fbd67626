/* The normal operator of a few k-space lines, by matrix products in place of whole transforms.
 *
 * Pixels w and W - w share their cosines and sines. So with e and o their sum and difference, a
 * line's value is the sum over half the row of e cos - i o sin, and the way back is alike. The
 * lanes run along the image's rows, and a complex vector is its real lanes, then its imaginary
 * ones.
 */
#include "backend/cpu/vector/product.h"

#include <omp.h>

typedef struct {
    vec re, im;
} pair;

enum { PAIR = 2 * LANES };

static size_t thread_scratch(const sl_dense_lines *d, int lines) {
    return PAIR * ((size_t)4 * (d->width + 1) + (size_t)2 * lines);
}

/* Each thread's rows, then the lines' cosines, sines and weights. */
static size_t scratch_size(const sl_cpu *cpu, const sl_dense_lines *d, int lines) {
    return cpu->threads * thread_scratch(d, lines) + (size_t)lines * (d->width + 3);
}

typedef struct {
    int width, half, lines;
    float *waves[2]; /* [lines, half]: cosines, then sines */
    float *weights;  /* [lines] */
    pair *x, *sum;   /* [width] */
    pair *folded[2]; /* [half]: sums, then differences */
    pair *values[2]; /* [lines] */
} workspace;

static void transform(const workspace *w, bool back) {
    for (int odd = 0; odd < 2; odd++) {
        float *folded = (float *)w->folded[odd], *values = (float *)w->values[odd];
        SL_WIDE(sl_multiply)
        (back ? &(sl_product){folded, w->waves[odd], values, PAIR, PAIR, 1, w->half, w->half, PAIR,
                              w->lines}
              : &(sl_product){values, w->waves[odd], folded, PAIR, PAIR, w->half, 1, w->lines, PAIR,
                              w->half});
    }
}

SL_INLINE pair times(pair a, pair b) {
    return (pair){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

SL_INLINE void add_conjugate_product(pair *sum, pair a, pair b) {
    *sum = (pair){sum->re + a.re * b.re + a.im * b.im, sum->im + a.re * b.im - a.im * b.re};
}

/* Whether pixel i has a partner other than itself. */
SL_INLINE bool is_paired(const workspace *w, int i) {
    return i > 0 && 2 * i != w->width;
}

static void add_coil(workspace w, const pair *map) {
    for (int i = 0; i < w.half; i++) {
        const pair a = times(map[i], w.x[i]);
        const pair b = is_paired(&w, i) ? times(map[w.width - i], w.x[w.width - i]) : (pair){0};
        w.folded[0][i] = (pair){a.re + b.re, a.im + b.im};
        w.folded[1][i] = (pair){a.re - b.re, a.im - b.im};
    }
    transform(&w, false);
    for (int j = 0; j < w.lines; j++) {
        const pair even = w.values[0][j], odd = w.values[1][j];
        const pair k = {w.weights[j] * (even.re + odd.im), w.weights[j] * (even.im - odd.re)};
        w.values[0][j] = k;
        w.values[1][j] = (pair){-k.im, k.re};
    }
    transform(&w, true);
    for (int i = 0; i < w.half; i++) {
        const pair even = w.folded[0][i], odd = w.folded[1][i];
        add_conjugate_product(&w.sum[i], map[i], (pair){even.re + odd.re, even.im + odd.im});
        if (is_paired(&w, i))
            add_conjugate_product(&w.sum[w.width - i], map[w.width - i],
                                  (pair){even.re - odd.re, even.im - odd.im});
    }
}

/* Between `rows` rows of a complex image and [width] pairs, whose other lanes are zero. */
static void to_lanes(pair *to, const float *from, size_t width, size_t rows) {
    for (size_t i = 0; i < 2 * width; i++) {
        vec column = {0};
        if (rows == LANES)
            for (size_t row = 0; row < LANES; row++)
                column[row] = from[2 * width * row + i];
        else
            for (size_t row = 0; row < rows; row++)
                column[row] = from[2 * width * row + i];
        ((vec *)to)[i] = column;
    }
}

static void from_lanes(float *to, const pair *from, size_t width, size_t rows) {
    for (size_t row = 0; row < rows; row++)
        for (size_t i = 0; i < 2 * width; i++)
            to[2 * width * row + i] = ((const float *)from)[i * LANES + row];
}

static size_t strips_of(const sl_dense_lines *d) {
    return whole_vectors(d->height) / LANES;
}

static size_t maps_size(const sl_dense_lines *d) {
    return strips_of(d) * d->coils * d->width * PAIR;
}

/* The maps become [strips, coils, width] pairs. */
static void arrange_maps(const sl_dense_lines *d, const float *maps) {
    for (size_t strip = 0; strip < strips_of(d); strip++)
        for (size_t c = 0; c < (size_t)d->coils; c++)
            to_lanes((pair *)d->maps + (strip * d->coils + c) * d->width,
                     maps + 2 * (c * d->height + strip * LANES) * d->width, d->width,
                     SL_MIN(d->height - strip * LANES, LANES));
}

static workspace find_lines(const sl_cpu *cpu, const sl_dense_lines *d, const float *weights) {
    workspace w = {d->width, d->width / 2 + 1};
    for (int j = 0; j < d->width; j++)
        w.lines += weights[j] != 0;
    w.waves[0] = cpu->scratch + cpu->threads * thread_scratch(d, w.lines);
    w.waves[1] = w.waves[0] + (size_t)w.lines * w.half;
    w.weights = w.waves[1] + (size_t)w.lines * w.half;
    for (size_t j = 0, line = 0; j < (size_t)d->width; j++) {
        if (weights[j] == 0)
            continue;
        for (size_t i = 0, turn = 0; i < (size_t)w.half; i++) {
            w.waves[0][line * w.half + i] = d->waves[2 * turn];
            w.waves[1][line * w.half + i] = d->waves[2 * turn + 1];
            turn += turn + j < (size_t)d->width ? j : j - d->width;
        }
        w.weights[line++] = weights[j];
    }
    return w;
}

static void normal(const sl_cpu *cpu, const sl_dense_lines *d, float *to, const float *x,
                   const float *weights, int batch) {
    const workspace shared = find_lines(cpu, d, weights);
    const size_t width = d->width;
#pragma omp parallel for collapse(2) num_threads(cpu->threads)
    for (size_t n = 0; n < (size_t)batch; n++) {
        for (size_t strip = 0; strip < strips_of(d); strip++) {
            workspace w = shared;
            w.x = (pair *)(cpu->scratch + omp_get_thread_num() * thread_scratch(d, w.lines));
            w.sum = w.x + width;
            w.folded[0] = w.sum + width;
            w.folded[1] = w.folded[0] + w.half;
            w.values[0] = w.folded[1] + w.half;
            w.values[1] = w.values[0] + w.lines;
            const size_t at = 2 * (n * d->height + strip * LANES) * width;
            const size_t rows = SL_MIN(d->height - strip * LANES, LANES);
            to_lanes(w.x, x + at, width, rows);
            memset(w.sum, 0, sizeof(pair) * width);
            for (size_t c = 0; c < (size_t)d->coils; c++)
                add_coil(w, (const pair *)d->maps + (strip * d->coils + c) * width);
            from_lanes(to + at, w.sum, width, rows);
        }
    }
}

void SL_WIDE(sl_cpu_fill_lines)(sl_cpu *cpu) {
    cpu->dense_maps = maps_size;
    cpu->dense_scratch = scratch_size;
    cpu->dense_arrange = arrange_maps;
    cpu->dense_normal = normal;
}

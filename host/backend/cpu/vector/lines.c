/* Fourier transforms along rows by matrix products, which need not take every k-space line.
 *
 * Pixels w and W - w share their cosines and sines. So with e and o their sum and difference, a
 * line's value is the sum over half the row of e cos - i o sin, and the way back is alike. If W is
 * even, pixels W / 2 apart share them too, but for a sign on the odd lines, which halves the sums
 * again. The lanes run along the image's rows, and a complex vector is its real lanes, then its
 * imaginary ones.
 */
#include "backend/cpu/vector/product.h"

#include <omp.h>

typedef struct {
    vec re, im;
} pair;

enum { PAIR = 2 * LANES };

static size_t thread_scratch(const sl_dense_lines *d, int lines) {
    return PAIR * ((size_t)3 * d->width + 4 + (size_t)2 * lines);
}

/* Each thread's rows, then the lines' cosines, sines and weights. */
static size_t scratch_size(const sl_cpu *cpu, const sl_dense_lines *d, int lines) {
    return cpu->threads * thread_scratch(d, lines) + (size_t)lines * (d->width + 3);
}

typedef struct {
    int width, lines;
    int parities, first[3]; /* the lines are grouped by parity, if the width is even */
    int period, half;       /* the width over the parities, and the pixels that stand for it */
    float *waves[2];        /* [lines, half]: cosines, then sines */
    float *weights;         /* [lines] */
    pair *x, *sum;          /* [width] */
    pair *folded[2];        /* [parities, half]: sums, then differences */
    pair *values[2];        /* [lines] */
} workspace;

static void transform(const workspace *w, bool back) {
    for (size_t parity = 0; parity < (size_t)w->parities; parity++) {
        const int first = w->first[parity], lines = w->first[parity + 1] - first, half = w->half;
        for (int odd = 0; odd < 2; odd++) {
            float *folded = (float *)(w->folded[odd] + parity * half);
            float *values = (float *)(w->values[odd] + first);
            const float *waves = w->waves[odd] + (size_t)first * half;
            const sl_product product =
                back ? (sl_product){folded, waves, values, PAIR, PAIR, 1, half, half, PAIR, lines}
                     : (sl_product){values, waves, folded, PAIR, PAIR, half, 1, lines, PAIR, half};
            if (lines > 0)
                SL_WIDE(sl_multiply)(&product);
            else
                memset(folded, 0, sizeof(pair) * half);
        }
    }
}

/* a + sign b. */
SL_INLINE pair plus(pair a, float sign, pair b) {
    return (pair){a.re + sign * b.re, a.im + sign * b.im};
}

SL_INLINE pair times(pair a, pair b) {
    return (pair){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

SL_INLINE void add_conjugate_product(pair *sum, pair a, pair b) {
    *sum = (pair){sum->re + a.re * b.re + a.im * b.im, sum->im + a.re * b.im - a.im * b.re};
}

/* Whether pixel i has a partner other than itself. */
SL_INLINE bool is_paired(const workspace *w, int i) {
    return i > 0 && 2 * i != w->period;
}

SL_INLINE pair coil_pixel(const pair *x, const pair *map, int i) {
    return map ? times(map[i], x[i]) : x[i];
}

SL_INLINE void fold(workspace w, const pair *x, const pair *map, int parities) {
    for (int i = 0; i < w.half; i++) {
        pair near[2] = {0}, far[2] = {0};
        for (int k = 0, j = w.width - i; k < parities; k++, j -= w.period) {
            near[k] = coil_pixel(x, map, i + k * w.period);
            if (is_paired(&w, i))
                far[k] = coil_pixel(x, map, j);
        }
        for (int k = 0; k < parities; k++) {
            const pair a = plus(near[0], k ? -1 : 1, near[1]), b = plus(far[0], k ? -1 : 1, far[1]);
            w.folded[0][k * w.half + i] = plus(a, 1, b);
            w.folded[1][k * w.half + i] = plus(a, -1, b);
        }
    }
}

SL_INLINE void unfold(workspace w, const pair *map, int parities) {
    for (int i = 0; i < w.half; i++) {
        pair near[2] = {0}, far[2] = {0};
        for (int k = 0; k < parities; k++) {
            near[k] = plus(w.folded[0][k * w.half + i], 1, w.folded[1][k * w.half + i]);
            far[k] = plus(w.folded[0][k * w.half + i], -1, w.folded[1][k * w.half + i]);
        }
        for (int k = 0, j = w.width - i; k < parities; k++, j -= w.period) {
            add_conjugate_product(&w.sum[i + k * w.period], map[i + k * w.period],
                                  plus(near[0], k ? -1 : 1, near[1]));
            if (is_paired(&w, i))
                add_conjugate_product(&w.sum[j], map[j], plus(far[0], k ? -1 : 1, far[1]));
        }
    }
}

SL_INLINE void add_coil(workspace w, const pair *map, int parities) {
    fold(w, w.x, map, parities);
    transform(&w, false);
    for (int j = 0; j < w.lines; j++) {
        const pair even = w.values[0][j], odd = w.values[1][j];
        const pair k = {w.weights[j] * (even.re + odd.im), w.weights[j] * (even.im - odd.re)};
        w.values[0][j] = k;
        w.values[1][j] = (pair){-k.im, k.re};
    }
    transform(&w, true);
    unfold(w, map, parities);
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

/* Without weights it takes the lines up to W / 2, whose mirror images follow from them. */
SL_INLINE float weight_of(const float *weights, size_t j, size_t width) {
    return weights ? weights[j] : (float)(2 * j <= width);
}

static workspace find_lines(const sl_cpu *cpu, const sl_dense_lines *d, const float *weights) {
    workspace w = {d->width, .parities = 2 - d->width % 2};
    w.period = w.width / w.parities;
    w.half = w.period / 2 + 1;
    for (int j = 0; j < d->width; j++)
        w.lines += weight_of(weights, j, d->width) != 0;
    w.waves[0] = cpu->scratch + cpu->threads * thread_scratch(d, w.lines);
    w.waves[1] = w.waves[0] + (size_t)w.lines * w.half;
    w.weights = w.waves[1] + (size_t)w.lines * w.half;
    for (size_t parity = 0, line = 0; parity < (size_t)w.parities; parity++) {
        for (size_t j = parity; j < (size_t)d->width; j += w.parities) {
            if (weight_of(weights, j, d->width) == 0)
                continue;
            for (size_t i = 0, turn = 0; i < (size_t)w.half; i++) {
                w.waves[0][line * w.half + i] = d->waves[2 * turn];
                w.waves[1][line * w.half + i] = d->waves[2 * turn + 1];
                turn += turn + j < (size_t)d->width ? j : j - d->width;
            }
            w.weights[line++] = weight_of(weights, j, d->width);
        }
        w.first[parity + 1] = (int)line;
    }
    return w;
}

static workspace for_thread(const sl_cpu *cpu, const sl_dense_lines *d, workspace w) {
    w.x = (pair *)(cpu->scratch + omp_get_thread_num() * thread_scratch(d, w.lines));
    w.sum = w.x + w.width;
    w.folded[0] = w.sum + w.width;
    w.folded[1] = w.folded[0] + (size_t)w.parities * w.half;
    w.values[0] = w.folded[1] + (size_t)w.parities * w.half;
    w.values[1] = w.values[0] + w.lines;
    return w;
}

static void normal(const sl_cpu *cpu, const sl_dense_lines *d, float *to, const float *x,
                   const float *weights, int batch) {
    const workspace shared = find_lines(cpu, d, weights);
    const size_t width = d->width;
#pragma omp parallel for collapse(2) num_threads(cpu->threads)
    for (size_t n = 0; n < (size_t)batch; n++) {
        for (size_t strip = 0; strip < strips_of(d); strip++) {
            const workspace w = for_thread(cpu, d, shared);
            const size_t at = 2 * (n * d->height + strip * LANES) * width;
            const size_t rows = SL_MIN(d->height - strip * LANES, LANES);
            to_lanes(w.x, x + at, width, rows);
            memset(w.sum, 0, sizeof(pair) * width);
            for (size_t c = 0; c < (size_t)d->coils; c++) {
                const pair *map = (const pair *)d->maps + (strip * d->coils + c) * width;
                if (w.parities == 2)
                    add_coil(w, map, 2);
                else
                    add_coil(w, map, 1);
            }
            from_lanes(to + at, w.sum, width, rows);
        }
    }
}

/* `first` is line 0's two rows, which weigh the pixels and turn none. Each line's two rows of
 * results are `lead` apart, and the lines `coils` times two of those. */
static void measure_coil(workspace w, float *to, size_t lead, size_t coils, const float *first,
                         int lanes) {
    const float *second = first + (size_t)2 * w.width;
    for (size_t i = 0; i < (size_t)w.width; i++)
        w.sum[i] = (pair){first[2 * i] * w.x[i].re + first[2 * i + 1] * w.x[i].im,
                          second[2 * i] * w.x[i].re + second[2 * i + 1] * w.x[i].im};
    if (w.parities == 2)
        fold(w, w.sum, NULL, 2);
    else
        fold(w, w.sum, NULL, 1);
    transform(&w, false);
    for (int line = 0; line < w.lines; line++) {
        const int parity = line >= w.first[1], j = (line - w.first[parity]) * w.parities + parity;
        const pair even = w.values[0][line], odd = w.values[1][line];
        for (int sign = 1; sign >= (j > 0 && 2 * j < w.width ? -1 : 1); sign -= 2) {
            float *rows = to + (sign > 0 ? j : w.width - j) * coils * 2 * lead;
            store(rows, even.re + (float)sign * odd.im, lanes);
            store(rows + lead, even.im - (float)sign * odd.re, lanes);
        }
    }
}

static void measure(const sl_cpu *cpu, const sl_dense_lines *d, float *to, const float *blocks,
                    const float *x, int bands) {
    const workspace shared = find_lines(cpu, d, NULL);
    const size_t width = d->width, coils = d->coils, n = d->height;
#pragma omp parallel for collapse(2) num_threads(cpu->threads)
    for (size_t b = 0; b < (size_t)bands; b++) {
        for (size_t top = 0; top < n; top += LANES) {
            const workspace w = for_thread(cpu, d, shared);
            const size_t rows = SL_MIN(n - top, LANES);
            to_lanes(w.x, x + 2 * (b * n + top) * width, width, rows);
            for (size_t c = 0, row = 2 * b * width * coils; c < coils; c++, row += 2)
                measure_coil(w, to + row * n + top, n, coils, blocks + row * 2 * width, (int)rows);
        }
    }
}

void SL_WIDE(sl_cpu_fill_lines)(sl_cpu *cpu) {
    cpu->dense_maps = maps_size;
    cpu->dense_scratch = scratch_size;
    cpu->dense_arrange = arrange_maps;
    cpu->dense_normal = normal;
    cpu->dense_measure = measure;
}

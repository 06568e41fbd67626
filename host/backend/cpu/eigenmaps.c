/* Power iteration at every pixel, for a run of them side by side. */
#include "backend/cpu/internal.h"

#include <complex.h>
#include <omp.h>

enum { LANES = 16 };

typedef struct {
    float re[LANES], im[LANES];
} lanes;

/* sum += a b, lane by lane. */
SL_INLINE void add_product(lanes *restrict sum, const lanes *a, const lanes *b) {
#pragma omp simd
    for (int l = 0; l < LANES; l++) {
        sum->re[l] += a->re[l] * b->re[l] - a->im[l] * b->im[l];
        sum->im[l] += a->re[l] * b->im[l] + a->im[l] * b->re[l];
    }
}

/* matrix [pairs] = the sum over offsets of row [pairs, span] times waves [span]. */
SL_VECTORISED static void evaluate(lanes *matrix, const float complex *row, const lanes *waves,
                                   int pairs, int span) {
    for (int pair = 0; pair < pairs; pair++) {
        lanes sum = {0}, factor;
        for (int dx = 0; dx < span; dx++, row++) {
            for (int l = 0; l < LANES; l++) {
                factor.re[l] = crealf(*row);
                factor.im[l] = cimagf(*row);
            }
            add_product(&sum, &factor, &waves[dx]);
        }
        matrix[pair] = sum;
    }
}

/* Afterwards `next` is v times its eigenvalue. */
SL_VECTORISED static void iterate(lanes *v, lanes *next, const lanes *matrix, int coils,
                                  int iterations) {
    for (int iteration = 0; iteration < iterations; iteration++) {
        float scale[LANES] = {0};
        for (int i = 0; i < coils; i++) {
            lanes sum = {0};
            for (int j = 0; j < coils; j++)
                add_product(&sum, &matrix[i * coils + j], &v[j]);
            next[i] = sum;
            for (int l = 0; l < LANES; l++)
                scale[l] += sum.re[l] * sum.re[l] + sum.im[l] * sum.im[l];
        }
        for (int l = 0; l < LANES; l++)
            scale[l] = scale[l] > 0 ? 1 / sqrtf(scale[l]) : 0;
        for (int i = 0; i < coils; i++) {
            for (int l = 0; l < LANES; l++) {
                v[i].re[l] = next[i].re[l] * scale[l];
                v[i].im[l] = next[i].im[l] * scale[l];
            }
        }
    }
}

/* Takes the pair that `iterate` found out of the matrices, and starts afresh. */
static void deflate(lanes *v, const lanes *next, lanes *matrix, int coils) {
    for (int j = 0; j < coils; j++) {
        for (int l = 0; l < LANES; l++)
            v[j].re[l] = -v[j].re[l];
        for (int i = 0; i < coils; i++)
            add_product(&matrix[i * coils + j], &next[i], &v[j]);
        for (int l = 0; l < LANES; l++) {
            v[j].re[l] = cosf(sl_second_phase(j));
            v[j].im[l] = sinf(sl_second_phase(j));
        }
    }
}

/* `count` pixels from each of `n` arrays that are `lead` apart. */
static void read_lanes(lanes *to, const float complex *from, size_t lead, int n, int count) {
    for (int i = 0; i < n; i++) {
        for (int l = 0; l < LANES; l++) {
            const float complex z = l < count ? from[i * lead + l] : 0;
            to[i].re[l] = z == 0 ? SL_FAINT_START : crealf(z);
            to[i].im[l] = cimagf(z);
        }
    }
}

static void write_lanes(float complex *to, size_t lead, const lanes *from, int n, int count) {
    for (int i = 0; i < n; i++)
        for (int l = 0; l < count; l++)
            to[i * lead + l] = from[i].re[l] + I * from[i].im[l];
}

/* `row` is scratch for [coils, coils, span], and `v` for [coils + 2, coils]. */
static void solve_row(const sl_pixel_matrices *m, size_t y, float complex *row, lanes *v) {
    const int n = m->coils;
    const size_t width = m->width, size = (size_t)n * n * m->span;
    const float complex *kernel = (const float complex *)m->kernel;
    memset(row, 0, sizeof *row * size);
    for (int i = 0; i < m->rows; i++, kernel += size) {
        const float complex factor = ((const float complex *)m->down)[y * m->rows + i];
        for (size_t at = 0; at < size; at++)
            row[at] += factor * kernel[at];
    }
    lanes waves[SL_MAX_SPAN], *next = v + n, *matrix = next + n;
    for (size_t x = 0; x < width; x += LANES) {
        float complex *first = (float complex *)m->first + y * width + x;
        const int count = SL_MIN(LANES, (int)(width - x));
        read_lanes(waves, (const float complex *)m->across + x, width, m->span, count);
        read_lanes(v, first, m->height * width, n, count);
        evaluate(matrix, row, waves, n * n, m->span);
        iterate(v, next, matrix, n, m->iterations);
        write_lanes(first, m->height * width, v, n, count);
        if (y % m->stride != 0)
            continue;
        deflate(v, next, matrix, n);
        iterate(v, next, matrix, n, m->iterations);
        write_lanes((float complex *)m->second + y / m->stride * width + x,
                    sl_second_rows(m) * width, next, n, count);
    }
}

static void eigenmaps(sl_backend *backend, const sl_pixel_matrices *m) {
    sl_cpu *cpu = (sl_cpu *)backend;
    const size_t n = m->coils, work = (n + 2) * n * 2 * LANES;
    const size_t own = work + (n * n * m->span + LANES) / LANES * 2 * LANES;
    if (!sl_cpu_reserve(cpu, own * cpu->threads))
        return;
#pragma omp parallel for num_threads(cpu->threads)
    for (int y = 0; y < m->height; y++) {
        float *scratch = cpu->scratch + own * omp_get_thread_num();
        solve_row(m, y, (float complex *)(scratch + work), (lanes *)scratch);
    }
}

void sl_cpu_fill_eigenmaps(sl_operations *table) {
    table->eigenmaps = eigenmaps;
}

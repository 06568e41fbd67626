/* Multi-coil Fourier encoding by FFTW. Plans are estimated, not timed, so that runs repeat. */
#include "backend/cpu/internal.h"

#include <fftw3.h>
#include <omp.h>
#include <stdlib.h>

enum { PLANE_FORWARD, PLANE_BACKWARD, ROWS_FORWARD, ROWS_BACKWARD, PLANS };

struct sl_sense {
    int coils, height, width, threads;
    size_t plane_lead, rows_lead; /* floats, rounded up so that every piece is aligned alike */
    float *planes;                /* [coils] images */
    float *rows;                  /* [threads, 2] sets of one row from each coil */
    fftwf_plan plans[PLANS];
    const float *maps;
    sl_dense_lines dense;
    int most_dense_lines;
};

static void sense_destroy(void *thing) {
    sl_sense *sense = thing;
#pragma omp critical(sl_fftw_planner)
    for (int i = 0; i < PLANS; i++)
        if (sense->plans[i])
            fftwf_destroy_plan(sense->plans[i]);
    free(sense->planes);
    free(sense->rows);
    fftwf_free(sense->dense.waves);
    free(sense->dense.maps);
    free(sense);
}

static bool make_plans(sl_sense *s, bool rows_only) {
    fftwf_complex *plane = (fftwf_complex *)s->planes, *in = (fftwf_complex *)s->rows;
    fftwf_complex *out = (fftwf_complex *)(s->rows + s->rows_lead);
#pragma omp critical(sl_fftw_planner)
    for (int back = 0; back < 2; back++) {
        const int sign = back ? FFTW_BACKWARD : FFTW_FORWARD;
        s->plans[PLANE_FORWARD + back] =
            rows_only ? fftwf_plan_many_dft(1, &s->width, s->height, plane, NULL, 1, s->width,
                                            plane, NULL, 1, s->width, sign, FFTW_ESTIMATE)
                      : fftwf_plan_dft_2d(s->height, s->width, plane, plane, sign, FFTW_ESTIMATE);
        s->plans[ROWS_FORWARD + back] =
            fftwf_plan_many_dft(1, &s->width, s->coils, in, NULL, 1, s->width, out, NULL, 1,
                                s->width, sign, FFTW_ESTIMATE | FFTW_DESTROY_INPUT);
    }
    return s->plans[0] && s->plans[1] && s->plans[2] && s->plans[3];
}

/* Products beat FFTW up to about this many lines; it is slow where the width has a large factor. */
static int most_dense_lines(int width) {
    int rest = width;
    for (int factor = 2; factor <= 13; factor++)
        while (rest % factor == 0)
            rest /= factor;
    return SL_MIN(width, rest == 1 ? 64 : 256);
}

static void fill_waves(const sl_dense_lines *d) {
    for (size_t j = 0; j < (size_t)d->width; j++) {
        d->waves[2 * j] = (float)cos(2 * SL_PI * (double)j / d->width);
        d->waves[2 * j + 1] = (float)sin(2 * SL_PI * (double)j / d->width);
    }
}

static bool prepare_dense(sl_cpu *cpu, sl_sense *s) {
    sl_dense_lines *d = &s->dense;
    *d = (sl_dense_lines){s->coils, s->height, s->width, fftwf_alloc_real((size_t)2 * s->width)};
    d->maps = SL_DO(&cpu->base, allocate, sizeof(float) * cpu->dense_maps(d));
    s->most_dense_lines = most_dense_lines(s->width);
    if (!d->waves || !d->maps ||
        !sl_cpu_reserve(cpu, cpu->dense_scratch(cpu, d, s->most_dense_lines)))
        return false;
    fill_waves(d);
    cpu->dense_arrange(d, s->maps);
    return true;
}

static sl_sense *sense_create(sl_backend *backend, const float *maps, int coils, int height,
                              int width, bool rows_only) {
    sl_sense *s = calloc(1, sizeof *s);
    if (s) {
        *s = (sl_sense){.maps = maps,
                        .coils = coils,
                        .height = height,
                        .width = width,
                        .threads = omp_get_max_threads(),
                        .plane_lead = ((size_t)2 * height * width + 15) / 16 * 16,
                        .rows_lead = ((size_t)2 * coils * width + 15) / 16 * 16};
        s->planes = SL_DO(backend, allocate, sizeof(float) * s->plane_lead * coils);
        s->rows = SL_DO(backend, allocate, sizeof(float) * s->rows_lead * 2 * s->threads);
        if (s->planes && s->rows && make_plans(s, rows_only) && prepare_dense((sl_cpu *)backend, s))
            return s;
        sense_destroy(s);
    }
    sl_fail(backend->error, SL_NO_MEMORY, "out of memory for the Fourier transforms");
    return NULL;
}

static void transform(const sl_sense *s, int plan, float *to, float *from) {
    fftwf_execute_dft(s->plans[plan], (fftwf_complex *)from, (fftwf_complex *)to);
}

/* to = a b, for `count` complex numbers. */
SL_VECTORISED static void product(float *restrict to, const float *a, const float *b,
                                  size_t count) {
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        to[2 * i] = a[2 * i] * b[2 * i] - a[2 * i + 1] * b[2 * i + 1];
        to[2 * i + 1] = a[2 * i] * b[2 * i + 1] + a[2 * i + 1] * b[2 * i];
    }
}

/* to += conj(a) b. */
SL_VECTORISED static void add_conjugate_product(float *restrict to, const float *a, const float *b,
                                                size_t count) {
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        to[2 * i] += a[2 * i] * b[2 * i] + a[2 * i + 1] * b[2 * i + 1];
        to[2 * i + 1] += a[2 * i] * b[2 * i + 1] - a[2 * i + 1] * b[2 * i];
    }
}

SL_VECTORISED static void weigh(float *restrict k, const float *weights, size_t count) {
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        k[2 * i] *= weights[i];
        k[2 * i + 1] *= weights[i];
    }
}

/* One row of the image: the sum over coils of conj(maps) times rows that are `lead` apart. */
static void combine_coils(const sl_sense *s, float *to, const float *maps, const float *rows,
                          size_t lead) {
    const size_t plane = (size_t)2 * s->height * s->width;
    memset(to, 0, sizeof(float) * 2 * s->width);
    for (int c = 0; c < s->coils; c++)
        add_conjugate_product(to, maps + c * plane, rows + c * lead, s->width);
}

static void sense_encode(sl_backend *backend, sl_sense *s, float *k, const float *x,
                         const float *weights, int batch) {
    const float *maps = s->maps;
    const size_t pixels = (size_t)s->height * s->width, plane = 2 * pixels;
#pragma omp parallel for
    for (int c = 0; c < s->coils; c++) {
        float *work = s->planes + c * s->plane_lead;
        for (size_t n = 0; n < (size_t)batch; n++) {
            product(work, maps + c * plane, x + n * plane, pixels);
            transform(s, PLANE_FORWARD, work, work);
            product(k + (n * s->coils + c) * plane, weights, work, pixels);
        }
    }
}

static void sense_decode(sl_backend *backend, sl_sense *s, float *x, const float *k,
                         const float *weights, int batch) {
    const float *maps = s->maps;
    const size_t pixels = (size_t)s->height * s->width, plane = 2 * pixels;
#pragma omp parallel
    for (size_t n = 0; n < (size_t)batch; n++) {
#pragma omp for
        for (int c = 0; c < s->coils; c++) {
            float *work = s->planes + c * s->plane_lead;
            memset(work, 0, sizeof(float) * plane);
            add_conjugate_product(work, weights, k + (n * s->coils + c) * plane, pixels);
            transform(s, PLANE_BACKWARD, work, work);
        }
#pragma omp for
        for (size_t row = 0; row < plane; row += (size_t)2 * s->width)
            combine_coils(s, x + n * plane + row, maps + row, s->planes + row, s->plane_lead);
    }
}

/* A row at a time, so that the coils' k-space never leaves the first-level cache. */
static void sense_normal(sl_backend *backend, sl_sense *s, float *to, const float *x,
                         const float *weights, int batch) {
    const float *maps = s->maps;
    const size_t row = (size_t)2 * s->width, plane = row * s->height;
    int lines = 0;
    for (int j = 0; j < s->width; j++)
        lines += weights[j] != 0;
    if (lines > 0 && lines <= s->most_dense_lines) {
        ((sl_cpu *)backend)->dense_normal((sl_cpu *)backend, &s->dense, to, x, weights, batch);
        return;
    }
#pragma omp parallel for collapse(2) num_threads(s->threads)
    for (size_t at = 0; at < plane; at += row) {
        for (int n = 0; n < batch; n++) {
            float *image = s->rows + 2 * s->rows_lead * omp_get_thread_num();
            float *k = image + s->rows_lead;
            for (int c = 0; c < s->coils; c++)
                product(image + c * row, maps + c * plane + at, x + n * plane + at, s->width);
            transform(s, ROWS_FORWARD, k, image);
            for (int c = 0; c < s->coils; c++)
                weigh(k + c * row, weights, s->width);
            transform(s, ROWS_BACKWARD, image, k);
            combine_coils(s, to + n * plane + at, maps + at, image, row);
        }
    }
}

static void line_blocks(sl_backend *backend, float *blocks, const float *maps, float imaginary,
                        int bands, int coils, int width) {
    const size_t row = (size_t)2 * width;
#pragma omp parallel for
    for (int j = 0; j < width; j++) {
        for (size_t w = 0; w < (size_t)width; w++) {
            const double angle = -2 * SL_PI * (double)(j * w % width) / width;
            const float cosine = (float)cos(angle), sine = (float)sin(angle);
            for (size_t b = 0; b < (size_t)bands; b++) {
                for (size_t c = 0; c < (size_t)coils; c++) {
                    const float *map = maps + (b * coils + c) * row + 2 * w;
                    float *to = blocks + ((b * width + j) * coils + c) * 2 * row + 2 * w;
                    to[0] = map[0] * cosine - map[1] * sine;
                    to[row] = map[0] * sine + map[1] * cosine;
                    to[1] = -to[row] * imaginary;
                    to[row + 1] = to[0] * imaginary;
                }
            }
        }
    }
}

/* The symmetries of the waves save seven eighths of the products. */
static void line_product(sl_backend *backend, float *to, const float *blocks, const float *x,
                         int bands, int coils, int width, int n) {
    sl_cpu *cpu = (sl_cpu *)backend;
    sl_dense_lines d = {coils, n, width};
    const size_t scratch = cpu->dense_scratch(cpu, &d, width / 2 + 1);
    if (!sl_cpu_reserve(cpu, scratch + (size_t)2 * width))
        return;
    d.waves = cpu->scratch + scratch;
    fill_waves(&d);
    cpu->dense_measure(cpu, &d, to, blocks, x, bands);
}

void sl_cpu_fill_sense(sl_operations *table) {
    table->sense_create = sense_create;
    table->sense_destroy = sense_destroy;
    table->sense_encode = sense_encode;
    table->sense_decode = sense_decode;
    table->sense_normal = sense_normal;
    table->line_blocks = line_blocks;
    table->line_product = line_product;
}

#include "tests/support/support.h"

#include <complex.h>

typedef struct {
    size_t batch, coils, height, width;
} geometry;

static const geometry CASES[] = {{1, 1, 1, 1},  {2, 3, 5, 7},  {1, 2, 6, 8},  {3, 1, 2, 33},
                                 {1, 5, 13, 4}, {1, 2, 17, 6}, {1, 2, 2, 70}, {1, 1, 3, 2}};

/* For a GPU's own transforms: fastMRI's widths, each radix first and last, coils that fill a block
 * several times and in part, and the widths on either side of what is left to cuFFT. */
static const geometry WIDE[] = {{2, 16, 2, 320}, {1, 15, 1, 322}, {2, 3, 1, 368},  {1, 9, 1, 372},
                                {1, 8, 1, 396},  {1, 5, 1, 640},  {1, 2, 1, 221},  {1, 1, 2, 551},
                                {1, 2, 1, 961},  {1, 3, 1, 729},  {1, 3, 1, 1024}, {2, 2, 2, 37},
                                {1, 1, 1, 1025}, {1, 1, 1, 2039}, {1, 1, 1, 2048}};

enum { WIDEST = 2048 };

static double complex at(array a, size_t i) {
    return a.host[2 * i] + I * (double)a.host[2 * i + 1];
}

static double complex wave(size_t frequency, size_t position, size_t n) {
    static double complex turns[WIDEST];
    static size_t known;
    for (size_t i = 0; known != n && i < n; i++)
        turns[i] = cexp(-2 * SL_PI * I * (double)i / (double)n);
    known = n;
    return turns[frequency * position % n];
}

static sl_sense *sense_for(const geometry *g, array maps, bool rows_only) {
    sl_sense *sense = SL_DO(backend, sense_create, maps.device, (int)g->coils, (int)g->height,
                            (int)g->width, rows_only);
    expect_no_error();
    sl_own(pool, backend->operations->sense_destroy, sense);
    return sense;
}

static void check_encoding(const geometry *g, bool rows_only) {
    const size_t pixels = g->height * g->width, images = g->batch * pixels;
    const array x = random_array(2 * images, 0, 1), k = random_array(2 * images * g->coils, 0, 1);
    const array maps = random_array(2 * g->coils * pixels, 0, 1);
    const array weights = random_array(2 * pixels, 0, 1);
    double complex *encoded = NEW(double complex, k.count / 2),
                   *decoded = NEW(double complex, images);
    for (size_t to = 0; to < k.count / 2; to++) {
        const size_t f = to % pixels, coil = to / pixels % g->coils, n = to / pixels / g->coils;
        for (size_t p = 0; p < pixels; p++) {
            const double complex entry = at(weights, f) * at(maps, coil * pixels + p) *
                                         (rows_only ? f / g->width == p / g->width
                                                    : wave(f / g->width, p / g->width, g->height)) *
                                         wave(f % g->width, p % g->width, g->width);
            encoded[to] += entry * at(x, n * pixels + p);
            decoded[n * pixels + p] += conj(entry) * at(k, to);
        }
    }
    sl_sense *sense = sense_for(g, maps, rows_only);
    float *found_k = blank(k.count), *found_x = blank(x.count);
    SL_DO(backend, sense_encode, sense, found_k, x.device, weights.device, (int)g->batch);
    SL_DO(backend, sense_decode, sense, found_x, k.device, weights.device, (int)g->batch);
    EXPECT_DEVICE(found_k, (double *)encoded, k.count, 2e-6);
    EXPECT_DEVICE(found_x, (double *)decoded, x.count, 2e-6);
    EXPECT_DEVICE(k.device, widened(k.host, k.count), k.count, 0);
}

TEST(sense_encode_and_decode_match_a_direct_transform) {
    EACH(geometry, g, CASES) {
        check_encoding(g, false);
        check_encoding(g, true);
    }
    EACH(geometry, g, WIDE) {
        check_encoding(g, true);
    }
}

static void check_normal(const geometry *g) {
    const size_t width = g->width, pixels = g->height * width;
    const array x = random_array(2 * g->batch * pixels, 0, 1);
    array weights = random_array(width, 1, 1);
    weights.host[width / 3] *= (float)(width == 1);
    weights = array_of(weights.host, width);
    const array maps = random_array(2 * g->coils * pixels, 0, 1);
    double complex *expected = NEW(double complex, x.count / 2);
    for (size_t row = 0; row < x.count / 2; row += width) {
        for (size_t map = row % pixels; map < maps.count / 2; map += pixels) {
            for (size_t f = 0; f < width; f++) {
                double complex k = 0;
                for (size_t w = 0; w < width; w++)
                    k += wave(f, w, width) * at(maps, map + w) * at(x, row + w);
                for (size_t w = 0; w < width; w++)
                    expected[row + w] +=
                        conj(wave(f, w, width) * at(maps, map + w)) * weights.host[f] * k;
            }
        }
    }
    float *found = blank(x.count);
    SL_DO(backend, sense_normal, sense_for(g, maps, false), found, x.device, weights.device,
          (int)g->batch);
    EXPECT_DEVICE(found, (double *)expected, x.count, 2e-6);
}

TEST(sense_normal_matches_a_direct_transform) {
    EACH(geometry, g, CASES) {
        check_normal(g);
    }
    EACH(geometry, g, WIDE) {
        check_normal(g);
    }
}

TEST(line_blocks_are_the_real_form_of_each_line) {
    EACH(geometry, g, CASES) {
        const size_t bands = g->height, width = g->width,
                     count = bands * width * 4 * g->coils * width;
        const array maps = random_array(2 * bands * g->coils * width, 0, 1);
        double *expected = NEW(double, count);
        for (size_t band = 0, i = 0; band < bands; band++)
            for (size_t line = 0; line < width; line++)
                for (size_t row = 0; row < 2 * g->coils; row++)
                    for (size_t column = 0; column < 2 * width; column++) {
                        const double complex response =
                            at(maps, (band * g->coils + row / 2) * width + column / 2) *
                            wave(line, column / 2, width) * (column % 2 ? 2.5 * I : 1);
                        expected[i++] = row % 2 ? cimag(response) : creal(response);
                    }
        float *found = blank(count);
        SL_DO(backend, line_blocks, found, maps.device, 2.5f, (int)bands, (int)g->coils,
              (int)width);
        EXPECT_DEVICE(found, expected, count, 1e-6);
    }
}

TEST(line_product_matches_the_scaled_blocks) {
    static const geometry MORE[] = {{2, 2, 9, 320}, {1, 1, 17, 372}, {2, 2, 3, 37}};
    for (int which = 0; which < SL_COUNT(CASES) + SL_COUNT(MORE); which++) {
        const geometry *g =
            which < SL_COUNT(CASES) ? CASES + which : MORE + which - SL_COUNT(CASES);
        const int bands = (int)g->batch, coils = (int)g->coils, width = (int)g->width;
        const size_t n = g->height, d = 2 * g->width, rows = g->coils * d, all = bands * rows;
        const array maps = random_array(all, 0, 1), x = random_array(bands * n * d, 0, 1);
        float *blocks = blank(all * d), *found = blank(all * n);
        SL_DO(backend, line_blocks, blocks, maps.device, 1, bands, coils, width);
        SL_DO(backend, multiply, blocks, random_array(d, 0, 1).device, (int)all, d);
        const double *b = tensor_values(blocks, all * d);
        double *expected = NEW(double, all *n);
        for (size_t i = 0; i < all * n; i++)
            for (size_t k = 0; k < d; k++)
                expected[i] += b[i / n * d + k] * x.host[(i / n / rows * n + i % n) * d + k];
        SL_DO(backend, line_product, found, blocks, x.device, bands, coils, width, (int)n);
        EXPECT_DEVICE(found, expected, all * n, 2e-6);
    }
}

#include "tests/support/support.h"

#include <complex.h>
#include <lapacke.h>
#include <string.h>

static double complex at(array a, size_t i) {
    return ((const float complex *)a.host)[i];
}

TEST(coils_are_mixed_multiplied_and_summed) {
    static const size_t CASES[][3] = {{1, 1, 1}, {2, 5, 37}, {4, 3, 1100}};
    for (int i = 0; i < SL_COUNT(CASES); i++) {
        const size_t out = CASES[i][0], coils = CASES[i][1], pixels = CASES[i][2];
        const array from = random_array(2 * coils * pixels, 0, 1),
                    maps = random_array(from.count, 0, 1),
                    matrix = random_array(2 * out * coils, 0, 1),
                    image = random_array(2 * pixels, 0, 1);
        double complex *mixed = NEW(double complex, out *pixels),
                       *sum = NEW(double complex, pixels),
                       *product = NEW(double complex, coils *pixels);
        for (size_t j = 0; j < coils * pixels; j++) {
            for (size_t o = 0; o < out; o++)
                mixed[o * pixels + j % pixels] += at(matrix, o * coils + j / pixels) * at(from, j);
            sum[j % pixels] += conj(at(maps, j)) * at(from, j);
            product[j] = at(from, j) * at(image, j % pixels);
        }
        float *to = blank(2 * out * pixels), *one = blank(image.count);
        SL_DO(backend, mix_coils, to, matrix.device, from.device, (int)out, (int)coils, pixels);
        SL_DO(backend, coil_sum, one, from.device, maps.device, (int)coils, pixels);
        SL_DO(backend, coil_product, from.device, from.device, image.device, (int)coils, pixels);
        EXPECT_DEVICE(to, (double *)mixed, 2 * out * pixels, 1e-6);
        EXPECT_DEVICE(one, (double *)sum, image.count, 1e-6);
        EXPECT_DEVICE(from.device, (double *)product, from.count, 1e-6);
    }
}

TEST(coil_norms_hold_in_any_units_and_zeros_stay_zero) {
    static const double UNITS[] = {1, 1e-25, 1e25};
    const size_t coils = 3, pixels = 1100;
    EACH(double, unit, UNITS) {
        array from = random_array(2 * coils * pixels, 0, *unit);
        double *norms = NEW(double, pixels), *normalised = NEW(double, from.count);
        for (size_t i = 0; i < from.count; i++) {
            from.host[i] = i / 2 % pixels == 7 ? 0 : from.host[i];
            norms[i / 2 % pixels] = hypot(norms[i / 2 % pixels], 0.5 * from.host[i]);
        }
        for (size_t i = 0; i < from.count; i++)
            normalised[i] = from.host[i] == 0 ? 0 : 0.5 * from.host[i] / norms[i / 2 % pixels];
        from = array_of(from.host, from.count);
        float *found = blank(pixels);
        SL_DO(backend, coil_norms, found, from.device, 0.5f, (int)coils, pixels);
        SL_DO(backend, normalise_coils, from.device, (int)coils, pixels);
        EXPECT_DEVICE(found, norms, pixels, 1e-6);
        EXPECT_DEVICE(from.device, normalised, from.count, 1e-6);
    }
}

/* Real weights of Hermitian terms, which are small beside a diagonal of 4, 2, 1, 1, ... */
static sl_pixel_matrices hermitian(sl_pixel_matrices m, array *kernel, array *down, array *across) {
    const size_t n = m.coils, span = m.span;
    float complex *terms = NEW(float complex, m.rows *n *n *span);
    for (size_t t = 0; t < m.rows * span; t++) {
        float complex *term = terms + t / span * n * n * span + t % span;
        for (size_t i = 0; i < n; i++) {
            for (size_t j = 0; j < i; j++) {
                term[(i * n + j) * span] = (float complex)(0.02 * (normal() + I * normal()));
                term[(j * n + i) * span] = conjf(term[(i * n + j) * span]);
            }
            term[(i * n + i) * span] = t > 0 ? 0 : i == 0 ? 4 : i == 1 ? 2 : 1;
        }
    }
    *kernel = array_of((float *)terms, 2 * n * n * span * m.rows);
    for (array *a = down; a; a = a == down ? across : NULL) {
        *a = random_array((size_t)2 * (a == down ? m.height * m.rows : m.span * m.width), 1, 0.1);
        for (size_t i = 1; i < a->count; i += 2)
            a->host[i] = 0;
        *a = array_of(a->host, a->count);
    }
    m.kernel = kernel->device;
    m.down = down->device;
    m.across = across->device;
    return m;
}

TEST(eigenmaps_are_lapacks_two_leading_eigenvectors) {
    static const sl_pixel_matrices CASES[] = {
        {.coils = 2, .height = 1, .width = 1, .rows = 1, .span = 1, .stride = 1, .iterations = 40},
        {.coils = 5,
         .height = 4,
         .width = 19,
         .rows = 3,
         .span = 11,
         .stride = 3,
         .iterations = 60},
        {.coils = 20,
         .height = 2,
         .width = 13,
         .rows = 1,
         .span = 2,
         .stride = 2,
         .iterations = 30},
        {.coils = 33,
         .height = 1,
         .width = 8,
         .rows = 1,
         .span = 1,
         .stride = 1,
         .iterations = 30}};
    EACH(sl_pixel_matrices, sizes, CASES) {
        array kernel, down, across;
        sl_pixel_matrices m = hermitian(*sizes, &kernel, &down, &across);
        const size_t n = m.coils, width = m.width, pixels = m.height * width,
                     fewer = sl_second_rows(&m) * width;
        const array start = random_array(2 * n * pixels, 1, 0.3);
        m.first = start.device;
        m.second = blank(2 * n * fewer);
        SL_DO(backend, eigenmaps, &m);
        const float complex *first = to_host(m.first, n * pixels, sizeof *first),
                            *second = to_host(m.second, n * fewer, sizeof *second);
        double complex *v = NEW(double complex, n *n);
        double *values = NEW(double, n);
        for (size_t p = 0; p < pixels; p++) {
            const size_t y = p / width, x = p % width, span = m.span;
            memset(v, 0, sizeof *v * n * n);
            for (size_t i = 0; i < kernel.count / 2; i++)
                v[i / span % (n * n)] += at(down, y * m.rows + i / span / n / n) * at(kernel, i) *
                                         at(across, i % span * width + x);
            assert_int_equal(LAPACKE_zheev(LAPACK_ROW_MAJOR, 'V', 'U', (int)n, v, (int)n, values),
                             0);
            double complex phase = 0, along = 0;
            for (size_t c = 0; c < n; c++)
                phase += conj(v[c * n + n - 1]) * at(start, c * pixels + p);
            for (size_t c = 0; c < n; c++) {
                assert_true(cabs(first[c * pixels + p] - v[c * n + n - 1] * phase / cabs(phase)) <
                            1e-5);
                along += conj(v[c * n + n - 2]) * second[c * fewer + y / m.stride * width + x];
            }
            if (y % m.stride == 0)
                EXPECT_NEAR(cabs(along), values[n - 2], 1e-5);
        }
    }
}

/* Row y's maps are a unitary mix of waves, whose energies fall tenfold from each to the next. They
 * stop after 1 + y % coils. So a loss of 5e-4 leaves at most four. */
static array maps_of_known_spectrum(size_t n, size_t height, size_t width) {
    float complex *maps = NEW(float complex, n *height *width);
    for (size_t i = 0; i < n * height * width; i++) {
        const size_t x = i % width, y = i / width % height, c = i / width / height;
        for (size_t k = 0; k <= y % n; k++)
            maps[i] += (float complex)(
                pow(0.1, (double)k / 2) *
                cexp(2 * SL_PI * I *
                     ((double)((k + y) * c) / (double)n + (double)(k * x) / (double)width)));
    }
    return array_of((float *)maps, 2 * n * height * width);
}

TEST(cusolver_row_combinations_keep_the_fewest_that_hold_the_energy) {
    static const size_t CASES[][3] = {{1, 1, 1}, {3, 4, 5}, {15, 16, 368}, {33, 5, 130}};
    for (int i = 0; i < SL_COUNT(CASES); i++) {
        const size_t n = CASES[i][0], height = CASES[i][1], width = CASES[i][2];
        const array maps = maps_of_known_spectrum(n, height, width);
        float *combinations = blank(2 * height * n * n), *mixed = blank(maps.count);
        int *kept = (int *)blank(height);
        SL_DO(backend, row_combinations, combinations, kept, maps.device, 5e-4f, (int)n,
              (int)height, (int)width);
        SL_DO(backend, mix_rows, mixed, combinations, kept, maps.device, (int)n, (int)height,
              (int)width);
        const int *counts = to_host(kept, height, sizeof *kept);
        const float complex *u = to_host(combinations, height * n * n, sizeof *u);
        double complex *expected = NEW(double complex, maps.count / 2);
        for (size_t y = 0; y < height; y++, u += n * n) {
            assert_int_equal(counts[y], SL_MIN(1 + y % n, 4));
            for (size_t pair = 0; pair < n * n; pair++) {
                double complex product = 0;
                for (size_t c = 0; c < n; c++)
                    product += conj(u[pair / n * n + c]) * u[pair % n * n + c];
                assert_true(cabs(product - (pair / n == pair % n)) < 2e-5);
            }
            for (size_t k = 0; k < (size_t)counts[y]; k++) {
                double complex *row = expected + (k * height + y) * width;
                double energy = 0;
                for (size_t x = 0; x < width; x++) {
                    for (size_t c = 0; c < n; c++)
                        row[x] += u[k * n + c] * at(maps, (c * height + y) * width + x);
                    energy += pow(cabs(row[x]), 2);
                }
                EXPECT_NEAR(energy, pow(0.1, (double)k) * (double)(n * width), 1e-4);
            }
        }
        EXPECT_DEVICE(mixed, (double *)expected, maps.count, 2e-6);
    }
}

/* Whether a solver fails on NaN is its own affair, but no combination may then be dropped. */
TEST(cusolver_row_combinations_keep_every_coil_of_a_row_that_fails) {
    enum { COILS = 3, HEIGHT = 2, WIDTH = 5 };
    array maps = maps_of_known_spectrum(COILS, HEIGHT, WIDTH);
    maps.host[0] = NAN;
    int *kept = (int *)blank(HEIGHT);
    SL_DO(backend, row_combinations, blank((size_t)2 * HEIGHT * COILS * COILS), kept,
          array_of(maps.host, maps.count).device, 5e-4f, COILS, HEIGHT, WIDTH);
    assert_memory_equal(to_host(kept, HEIGHT, sizeof *kept), ((int[]){COILS, 2}),
                        sizeof(int[HEIGHT]));
}

/* Each pixel's two eigenvectors are another mix of two fixed, orthogonal maps, but in the middle,
 * where nothing folds. The image is a mix of them too, whose phases the maps must take. */
TEST(unfold_maps_separates_two_points_that_land_on_one_pixel) {
    enum { COILS = 3, HEIGHT = 3, LINES = 9, WING = 3, WIDTH = LINES + 2 * WING };
    static const double complex INNER[] = {0.6, 0.8 * I, 0}, OUTER[] = {0.48 * I, 0.36, 0.8};
    const size_t count = (size_t)COILS * HEIGHT * LINES, wide = (size_t)COILS * HEIGHT * WIDTH;
    float complex *sets = NEW(float complex, 3 * count);
    double complex *expected = NEW(double complex, wide);
    for (size_t pixel = 0; pixel < (size_t)HEIGHT * LINES; pixel++) {
        const size_t x = pixel % LINES, y = pixel / LINES;
        const bool folds = x < WING || x >= LINES - WING;
        const double angle = folds ? normal() : 0, value = folds ? 0.9 : 0.3;
        const double complex turn = cexp(I * normal()), a = cexp(I * normal()),
                             b = cexp(I * normal());
        for (size_t c = 0; c < COILS; c++) {
            float complex *own = sets + c * HEIGHT * LINES + pixel;
            const double complex first = turn * cos(angle) * INNER[c] + sin(angle) * OUTER[c];
            own[0] = (float complex)first;
            own[count] = (float complex)(
                value * (cos(angle) * OUTER[c] - turn * sin(angle) * INNER[c]) + 0.01 * I * first);
            own[2 * count] = (float complex)(2 * a * INNER[c] + b * OUTER[c]);
            double complex *row = expected + (c * HEIGHT + y) * WIDTH;
            row[x + WING] = a * INNER[c];
            if (folds)
                row[x < WING ? x + WING + LINES : x + WING - LINES] = b * OUTER[c];
        }
    }
    const float *device = array_of((float *)sets, 6 * count).device;
    float *found = blank(2 * wide);
    SL_DO(backend, unfold_maps,
          &(sl_unfolding){found, device, device + 2 * count, device + 4 * count, COILS, HEIGHT,
                          LINES, WING, 0.6, 0.85});
    EXPECT_DEVICE(found, (double *)expected, 2 * wide, 1e-6);
}

#include "core/statistics.h"
#include "modality/mri/espirit.h"
#include "modality/mri/levels.h"
#include "modality/mri/simulation.h"
#include "tests/support/dense.h"
#include "tests/support/scans.h"

static const int SIDES[][2] = {{5, 7}, {6, 8}, {8, 8}, {7, 6}};

static double inner(const float *device_x, const float *device_y, size_t count) {
    return *dense_product(widened(to_host(device_x, count, sizeof(float)), count),
                          widened(to_host(device_y, count, sizeof(float)), count), 1, count, 1,
                          true);
}

/* A round trip alone would miss a wrong shift. */
TEST(mri_turns_a_central_impulse_into_a_positive_constant) {
    for (int i = 0; i < SL_COUNT(SIDES); i++) {
        const int h = SIDES[i][0], w = SIDES[i][1], all[] = {0, 1, 2, 3, 4, 5, 6, 7};
        const size_t pixels = (size_t)h * w;
        const sl_coils ones = random_maps(1, h, w), impulse = sl_coils_like(pool, ones);
        double *expected = NEW(double, 2 * pixels);
        for (size_t p = 0; p < pixels; p++) {
            ones.values[p] = 1;
            expected[2 * p] = 1 / sqrt((double)pixels);
        }
        impulse.values[h / 2 * w + w / 2] = 1;
        const sl_operator *op = mri_with(ones, all, w);
        float *k = blank(2 * pixels);
        op->forward(op, k, to_device(impulse.values, pixels, sizeof(float complex)), 1);
        EXPECT_DEVICE(k, expected, 2 * pixels, 1e-6);
        sl_fourier(pool->error, impulse, false);
        EXPECT_CLOSE(widened((float *)impulse.values, 2 * pixels), expected, 2 * pixels, 1e-6);
    }
}

TEST(mri_measures_its_lines_by_definition_and_nothing_else) {
    for (int i = 0; i < SL_COUNT(SIDES); i++) {
        const sl_coils maps = random_maps(3, SIDES[i][0], SIDES[i][1]);
        const int lines[] = {4, 0, 3};
        const sl_operator *op = mri_with(maps, lines, SL_COUNT(lines));
        const array x = random_array(sl_size(op->image), 0, 1);
        const size_t count = op->block * op->candidates;
        double *expected = NEW(double, count);
        float *y = blank(count), *probed = blank(count);
        op->forward(op, y, x.device, 1);
        op->probe(op, probed, x.device, 1, blank(count));
        for (int j = 0; j < maps.width; j++) {
            const double *line = dense_product(line_matrix(maps, j), widened(x.host, x.count),
                                               op->block, x.count, 1, false);
            EXPECT_DEVICE(probed + j * op->block, line, op->block, 2e-6);
            for (size_t r = 0; (j == 0 || j == 3 || j == 4) && r < op->block; r++)
                expected[2 * (r / 2 * maps.width + j) + r % 2] = line[r];
        }
        EXPECT_DEVICE(y, expected, count, 2e-6);
    }
}

TEST(mri_in_hybrid_space_is_k_space_transformed_along_the_readout) {
    for (int i = 0; i < SL_COUNT(SIDES); i++) {
        const sl_coils maps = random_maps(3, SIDES[i][0], SIDES[i][1]);
        const int lines[] = {4, 0, 3};
        const sl_operator *whole = mri_with(maps, lines, SL_COUNT(lines));
        sl_operator *hybrid = NULL;
        sl_mri_create(pool, sl_coils_to_device(pool, backend, maps), SL_MRI_HYBRID, &hybrid);
        hybrid->select(hybrid, lines, SL_COUNT(lines));
        const array x = random_array(sl_size(whole->image), 0, 1);
        const size_t count = whole->block * whole->candidates;
        float *k = blank(count), *y = blank(count), *from_k = blank(x.count),
              *from_y = blank(x.count);
        whole->forward(whole, k, x.device, 1);
        hybrid->forward(hybrid, y, x.device, 1);
        float *host = to_host(k, count, sizeof(float));
        sl_fourier_to_hybrid(pool->error,
                             (sl_coils){(float complex *)host, 3, maps.height, maps.width});
        EXPECT_DEVICE(y, widened(host, count), count, 2e-6);
        whole->adjoint(whole, from_k, k, 1);
        hybrid->adjoint(hybrid, from_y, y, 1);
        EXPECT_DEVICE(from_y, tensor_values(from_k, x.count), x.count, 2e-6);
    }
}

static void check_adjoint(int coils, int height, int width) {
    enum { BATCH = 2 };
    int *lines = NEW(int, width), count = 0;
    for (int j = 0; j < width; j++)
        if (j == width / 2 || below(3) == 0)
            lines[count++] = j;
    const sl_operator *op = mri_with(random_maps(coils, height, width), lines, count);
    const array x = random_array(BATCH * sl_size(op->image), 0, 1);
    const array y = random_array(BATCH * op->block * op->candidates, 0, 1);
    float *ax = blank(y.count), *ay = blank(x.count), *twice = blank(x.count),
          *normal = blank(x.count);
    op->forward(op, ax, x.device, BATCH);
    op->adjoint(op, ay, y.device, BATCH);
    const double size = sqrt(inner(ax, ax, y.count)); /* of <Ax, y>, for y of unit variance */
    assert_true(fabs(inner(ax, y.device, y.count) - inner(x.device, ay, x.count)) <= 1e-5 * size);
    op->adjoint(op, twice, ax, BATCH);
    op->normal(op, normal, x.device, BATCH);
    EXPECT_DEVICE(normal, widened(to_host(twice, x.count, sizeof(float)), x.count), x.count, 2e-6);
}

TEST(mri_passes_the_adjoint_test_at_random_sizes) {
    for (int trial = 0; trial < 12; trial++) {
        const int coils = 1 + below(4), height = 4 + below(30);
        check_adjoint(coils, height, 4 + below(30));
    }
}

TEST(mri_passes_the_adjoint_test_at_the_papers_size) {
    check_adjoint(2, 384, 320);
}

enum { HEIGHT = 72, WIDTH = 60, FIRST = 22, ACS = 16 };

/* An ellipse of value 3, with a darker disc. */
static sl_coils phantom(void) {
    const sl_coils image = sl_coils_like(pool, (sl_coils){NULL, 1, HEIGHT, WIDTH});
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            if (hypot((y - 36) / 28.0, (x - 30) / 23.0) < 1)
                image.values[y * WIDTH + x] = hypot(y - 30, x - 25) < 8 ? 1.5f : 3;
    return image;
}

static sl_coils simulated(int coils, double noise) {
    sl_coils kspace;
    sl_simulate(pool, phantom(), (sl_simulation){coils, noise, true, 7}, &kspace);
    expect_no_error();
    return kspace;
}

typedef struct {
    double scale, noise;
    sl_coils maps;
} findings;

static findings calibrated(sl_coils kspace) {
    findings calibration;
    const sl_acs acs = sl_acs_of(pool, kspace, HEIGHT, ACS);
    sl_signal_level(pool->error, acs, &calibration.scale);
    sl_noise_level(pool->error, acs, &calibration.noise);
    sl_eigenmaps found;
    assert_int_equal(sl_espirit(pool, backend, sl_fit_espirit(pool, acs, 0), false, &found), SL_OK);
    calibration.maps = sl_fetch_coils(pool, found.maps);
    SL_DO(backend, wait);
    expect_no_error();
    return calibration;
}

TEST(simulation_keeps_the_magnitude_in_its_units) {
    const size_t pixels = (size_t)HEIGHT * WIDTH;
    double *expected = NEW(double, pixels);
    const sl_coils image = phantom();
    for (size_t p = 0; p < pixels; p++)
        expected[p] = crealf(image.values[p]);
    for (int coils = 1; coils <= 8; coils += 7)
        EXPECT_CLOSE(widened(sl_root_sum_of_squares(pool, simulated(coils, 0)), pixels), expected,
                     pixels, 2e-6);
}

TEST(calibration_finds_the_maps_scale_and_noise) {
    const findings found = calibrated(simulated(6, 0.02));
    EXPECT_NEAR(found.scale, 3, 0.15);
    EXPECT_NEAR(found.noise, 0.02 * 3, 0.1);
    const sl_coils truth = simulated(6, 0), image = phantom();
    const size_t pixels = sl_coil_size(truth);
    sl_fourier(pool->error, truth, true);
    for (size_t p = 0; p < pixels; p++) {
        double complex overlap = 0;
        for (size_t at = p; at < truth.coils * pixels; at += pixels)
            overlap += conjf(found.maps.values[at]) * truth.values[at];
        assert_true(cabs(overlap) >= 0.998 * crealf(image.values[p]));
    }
}

TEST(central_lines_give_the_images_that_a_whole_transform_does) {
    for (int i = 0; i < SL_COUNT(SIDES); i++) {
        const sl_coils kspace = random_maps(3, SIDES[i][0], SIDES[i][1]);
        const sl_acs acs = sl_acs_of(pool, kspace, kspace.height, 3 + i % 2);
        const sl_coils whole = sl_coils_only_centre(pool, kspace, kspace.height, acs.lines.width);
        const size_t pixels = sl_coil_size(whole);
        double level = 0;
        sl_signal_level(pool->error, acs, &level);
        EXPECT_NEAR(level, sl_quantile(sl_root_sum_of_squares(pool, whole), pixels, 0.99), 2e-6);
        sl_fourier(pool->error, whole, true);
        const sl_device_coils images =
            sl_central_images(pool, backend, acs.lines, kspace.width, kspace.width);
        EXPECT_DEVICE(images.values, widened((float *)whole.values, 6 * pixels), 6 * pixels, 2e-6);
    }
}

#include "modality/ct/operator.h"
#include "tests/support/support.h"

static const double DEGREES[] = {0, 90, 45, 135, 17.3, 61, 108.5, 163, -200, 400.25};
enum { ANGLES = SL_COUNT(DEGREES) };

static const sl_operator *ct_with_all(sl_shape image, int bins) {
    sl_operator *op = NULL;
    sl_ct_create(pool, backend, image, (sl_beam){DEGREES, ANGLES, bins}, &op);
    expect_no_error();
    op->select(op, (const int[]){0, 1, 2, 3, 4, 5, 6, 7, 8, 9}, ANGLES);
    return op;
}

/* Where a point, given from the centre with y downwards, falls on the detector. */
static double position(size_t angle, double x, double y) {
    return x * cos(DEGREES[angle] * SL_PI / 180) - y * sin(DEGREES[angle] * SL_PI / 180);
}

static void check_matrix(sl_shape s, int bins) {
    enum { BATCH = 2 };
    const sl_operator *op = ct_with_all(s, bins);
    const size_t size = sl_size(s), rows = ANGLES * op->block, channels = s.channels;
    const array x = random_array(BATCH * size, 0, 1), y = random_array(BATCH * rows, 0, 1);
    double *ax = NEW(double, y.count), *ay = NEW(double, x.count);
    for (size_t row = 0; row < y.count; row++) {
        const size_t angle = row / op->block % ANGLES, bin = row % op->block / channels;
        const double m = fmax(fabs(position(angle, 1, 0)), fabs(position(angle, 0, 1)));
        for (int p = 0; p < (int)sl_pixels(s); p++) {
            const int down = p / s.width;
            const double t =
                position(angle, p % s.width - (s.width - 1) / 2.0, down - (s.height - 1) / 2.0);
            const double weight = fmax(0, 1 - fabs(t + (bins - 1) / 2.0 - (double)bin) / m) / m /
                                  sqrt(SL_MAX(s.height, s.width));
            const size_t at = row / rows * size + p * channels + row % channels;
            ax[row] += weight * x.host[at];
            ay[at] += weight * y.host[row];
        }
    }
    float *found_y = blank(y.count), *found_x = blank(x.count);
    op->forward(op, found_y, x.device, BATCH);
    op->adjoint(op, found_x, y.device, BATCH);
    /* Directions are rounded to 2^-19, which moves a pixel by that times its distance out. */
    const double tolerance = 2e-6 + 4e-6 * SL_MAX(s.height, s.width);
    EXPECT_DEVICE(found_y, ax, y.count, tolerance);
    EXPECT_DEVICE(found_x, ay, x.count, tolerance);

    double sums[2] = {0}, energy = 0;
    ax = tensor_values(found_y, y.count);
    ay = tensor_values(found_x, x.count);
    for (size_t i = 0; i < y.count; i++) {
        sums[0] += ax[i] * y.host[i];
        energy += ax[i] * ax[i];
    }
    for (size_t i = 0; i < x.count; i++)
        sums[1] += ay[i] * x.host[i];
    assert_true(fabs(sums[0] - sums[1]) <= 1e-6 * sqrt(energy));
}

TEST(radon_matches_its_matrix_and_is_its_exact_transpose) {
    static const int BINS[] = {19, 28, 41};
    EACH(int, bins, BINS) {
        check_matrix((sl_shape){1, 28, 28, 1}, *bins);
        check_matrix((sl_shape){1, 31, 31, 1}, *bins);
    }
    check_matrix((sl_shape){1, 1, 1, 1}, 1);
    check_matrix((sl_shape){1, 5, 13, 2}, 7);
    check_matrix((sl_shape){1, 2, 259, 1}, 257);
}

/* An off-centre Gaussian, and a disc whose edge pixels hold their share of it. */
TEST(radon_gives_the_line_integrals_of_closed_forms) {
    enum { HEIGHT = 90, WIDTH = 101, BINS = 96 };
    const double cx = 11.3, cy = -6.4, radius = 25, deviation = 6;
    const sl_operator *op = ct_with_all((sl_shape){1, HEIGHT, WIDTH, 2}, BINS);
    const size_t count = ANGLES * op->block;
    float *image = NEW(float, sl_size(op->image)), *found = blank(count);
    for (size_t p = 0; p < sl_pixels(op->image); p++) {
        const int row = (int)p / WIDTH;
        const double r =
            hypot((int)p % WIDTH - (WIDTH - 1) / 2.0 - cx, row - (HEIGHT - 1) / 2.0 - cy);
        image[2 * p] = (float)exp(-r * r / (2 * deviation * deviation));
        image[2 * p + 1] = (float)fmin(1, fmax(0, radius + 0.5 - r));
    }
    op->forward(op, found, array_of(image, sl_size(op->image)).device, 1);
    const double *y = tensor_values(found, count);
    for (size_t i = 0; i < count / 2; i++) {
        const double t = (int)(i % BINS) - (BINS - 1) / 2.0 - position(i / BINS, cx, cy);
        const double peak = deviation * sqrt(2 * SL_PI), scale = sqrt(WIDTH);
        assert_true(fabs(scale * y[2 * i] - peak * exp(-t * t / (2 * deviation * deviation))) <
                    0.004 * peak);
        /* A ray meets each edge of the disc to within a quarter of a pixel. */
        if (fabs(fabs(t) - radius) > 2)
            assert_true(fabs(scale * y[2 * i + 1] - 2 * sqrt(fmax(0, radius * radius - t * t))) <
                        0.5);
    }
}

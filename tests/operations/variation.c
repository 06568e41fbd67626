#include "tests/support/dense.h"

static const sl_shape SHAPES[] = {{1, 1, 1, 1}, {1, 5, 1, 2}, {1, 4, 7, 1}, {1, 19, 14, 2}};

/* The gradient as a matrix [pixels, 2, channels] by [pixels, channels]. */
static double *gradient_matrix(sl_shape s) {
    const size_t size = sl_size(s), channels = s.channels, row = s.width * channels;
    double *g = NEW(double, 2 * size * size);
    for (size_t i = 0; i < size; i++) {
        double *down = g + (i / channels * 2 * channels + i % channels) * size,
               *across = down + channels * size;
        if (i + row < size) {
            down[i + row] = 1;
            down[i] = -1;
        }
        if (i % row + channels < row) {
            across[i + channels] = 1;
            across[i] = -1;
        }
    }
    return g;
}

TEST(variation_steps_are_the_gradient_and_its_transpose) {
    EACH(sl_shape, s, SHAPES) {
        const size_t size = sl_size(*s), part = (size_t)2 * s->channels;
        const array x = random_array(size, 0, 1), dual = random_array(2 * size, 0, 1);
        const double *g = gradient_matrix(*s);
        double *lower =
            dense_product(widened(dual.host, dual.count), g, 1, dual.count, size, false);
        double *higher = dense_product(g, widened(x.host, size), dual.count, size, 1, false);
        for (size_t i = 0; i < size; i++)
            lower[i] = x.host[i] - lower[i];
        for (size_t first = 0; first < dual.count; first += part) {
            double length = 0;
            for (size_t i = first; i < first + part; i++)
                length = hypot(length, higher[i] = dual.host[i] + 0.25 * higher[i]);
            for (size_t i = first; i < first + part; i++)
                higher[i] *= fmin(1, 1.5 / length);
        }
        float *to = blank(size);
        SL_DO(backend, variation_descend, to, x.device, dual.device, *s);
        SL_DO(backend, variation_ascend, dual.device, x.device, *s, 0.25f, 1.5f);
        EXPECT_DEVICE(to, lower, size, 1e-6);
        EXPECT_DEVICE(dual.device, higher, dual.count, 1e-6);
    }
}

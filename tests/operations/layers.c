#include "tests/support/support.h"

static const double STEP = 1e-5;

/* Sizes of 1, primes, one past a tile, one past a block's channels, and those that move as packs.
 */
static const sl_shape SHAPES[] = {
    {1, 1, 1, 1}, {2, 7, 5, 3}, {1, 3, 43, 33}, {3, 4, 4, 8}, {2, 1, 257, 72}};

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

static double activate(double x, bool silu) {
    return silu ? x * sigmoid(x) : x;
}

static double slope(double x, bool silu) {
    return (activate(x + STEP, silu) - activate(x - STEP, silu)) / (2 * STEP);
}

/* One group of one sample, whose first value is at `first`. */
static void normalise_group(double *y, double *dx, const sl_norm *norm, size_t first,
                            const double *x, const float *dy, const float *gain,
                            const float *shift) {
    const size_t channels = norm->shape.channels, width = channels / norm->groups;
    const size_t count = width * sl_pixels(norm->shape);
    size_t *at = NEW(size_t, count);
    double mean = 0, variance = 0, mean_g = 0, mean_gu = 0;
    for (size_t i = 0; i < count; i++) {
        at[i] = first + i / width * channels + i % width;
        mean += x[at[i]] / (double)count;
    }
    for (size_t i = 0; i < count; i++)
        variance += pow(x[at[i]] - mean, 2) / (double)count;
    const double deviation = sqrt(variance + norm->epsilon);
    for (size_t i = 0; i < count; i++) {
        const size_t c = at[i] % channels;
        const double u = (x[at[i]] - mean) / deviation, z = u * gain[c] + shift[c];
        y[at[i]] = activate(z, norm->silu);
        dx[at[i]] = dy[at[i]] * slope(z, norm->silu) * gain[c];
        mean_g += dx[at[i]] / (double)count;
        mean_gu += dx[at[i]] * u / (double)count;
    }
    for (size_t i = 0; i < count; i++)
        dx[at[i]] = (dx[at[i]] - mean_g - (x[at[i]] - mean) / deviation * mean_gu) / deviation;
}

/* The second input takes the last `right` channels, and has a bias and an earlier gradient. */
static void check_norm(sl_shape shape, int right, int groups, bool silu, double mean,
                       double tolerance) {
    const size_t count = sl_size(shape), channels = shape.channels, pixels = count / channels;
    const array dy = random_tensor(count, 0, 1), bias = random_array(right, 0, 1);
    const array gain = random_array(channels, 1, 0.3), shift = random_array(channels, 0, 0.5);
    const array extra = random_tensor(pixels * right, 0, 1);
    sl_norm norm = {typed(shape),
                    .groups = groups,
                    1e-3f,
                    silu,
                    gain.device,
                    shift.device,
                    blank(2 * channels * shape.batch),
                    blank(sl_norm_scratch(shape))};
    double *x = NEW(double, count), *y = NEW(double, count), *dx = NEW(double, count);
    const int widths[] = {shape.channels - right, right};
    for (int i = 0; i < 2 && widths[i]; i++) {
        const sl_shape own = {shape.batch, shape.height, shape.width, widths[i], precision};
        const array part = random_tensor(sl_size(own), mean, 1);
        float *statistics = blank(sl_statistics_size(own));
        SL_DO(backend, epilogue, part.device, own, &(sl_epilogue){.statistics = statistics});
        norm.in[i] = (sl_norm_input){widths[i], part.device, i ? bias.device : NULL, statistics};
        for (size_t at = 0; at < part.count; at++)
            x[at / widths[i] * channels + (size_t)i * widths[0] + at % widths[i]] =
                (double)part.host[at] + (i ? bias.host[at % widths[i]] : 0);
    }
    for (size_t n = 0; n < (size_t)shape.batch; n++)
        for (size_t c = 0; c < channels; c += channels / groups)
            normalise_group(y, dx, &norm, n * sl_sample_size(shape) + c, x, dy.host, gain.host,
                            shift.host);
    float *found = blank(count);
    const sl_gradient gradients[] = {{blank(count)},
                                     {blank(count), {0.5f, extra.device, precision}}};
    SL_DO(backend, norm_forward, found, &norm);
    SL_DO(backend, norm_backward, gradients, dy.device, &norm);
    EXPECT_TENSOR(found, y, count, tolerance, 1);
    for (int i = 0; i < 2 && widths[i]; i++) {
        double *own = NEW(double, pixels *widths[i]);
        for (size_t at = 0; at < pixels * widths[i]; at++)
            own[at] = dx[at / widths[i] * channels + (size_t)i * widths[0] + at % widths[i]] +
                      (i ? 0.5 * extra.host[at] : 0);
        EXPECT_TENSOR(gradients[i].values, own, pixels * widths[i], tolerance, 1);
    }
}

TYPED_TEST(norm_and_its_gradient_match_two_pass_sums) {
    static const int GROUPS[] = {1, 3, 11, 2, 4}, RIGHT[] = {0, 1, 14, 4, 24};
    for (int i = 1; i < SL_COUNT(SHAPES); i++)
        for (int variant = 0; variant < 4; variant++)
            check_norm(SHAPES[i], variant / 2 * RIGHT[i], GROUPS[i], variant % 2, 0.5, 2e-6);
    check_norm((sl_shape){1, 1, 1, 4}, 0, 1, true, 0, 2e-6);
    check_norm((sl_shape){1, 1, 3, 260}, 0, 1, true, 0, 2e-6); /* a group wider than a block */
}

/* Rounding a mean of 1000 to float costs 3e-5. Summing plain squares in float would cost 1e-1. */
TEST(norm_keeps_its_variance_far_from_zero) {
    check_norm((sl_shape){1, 37, 41, 8}, 0, 2, true, 1000, 5e-5);
}

TYPED_TEST(modulate_and_its_gradient_match_differences) {
    EACH(sl_shape, s, SHAPES) {
        for (int variant = 0; variant < 4; variant++) {
            const bool silu = variant % 2, affine = variant / 2;
            const size_t count = sl_size(*s);
            const array x = random_tensor(count, 0, 3), dy = random_tensor(count, 0, 1);
            const array extra = random_tensor(count, 0, affine),
                        bias = random_array(s->channels, 0, affine);
            const array gain = random_array(s->channels, 1, 0.5 * affine);
            const array shift = random_array(s->channels, 0, 0.5 * affine);
            const sl_modulation m =
                affine ? (sl_modulation){typed(*s), bias.device, gain.device, shift.device, silu}
                       : (sl_modulation){typed(*s), .silu = silu};
            double *y = NEW(double, count), *dx = NEW(double, count);
            for (size_t i = 0; i < count; i++) {
                const size_t c = i % s->channels;
                const double z = gain.host[c] * ((double)x.host[i] + bias.host[c]) + shift.host[c];
                y[i] = activate(z, silu);
                dx[i] = slope(z, silu) * dy.host[i] * gain.host[c] + 0.5 * extra.host[i];
            }
            float *found = blank(count);
            const sl_gradient gradient = {blank(count),
                                          {0.5f, affine ? extra.device : NULL, precision}};
            SL_DO(backend, modulate_forward, found, x.device, &m);
            SL_DO(backend, modulate_backward, gradient, dy.device, x.device, &m);
            EXPECT_TENSOR(found, y, count, 2e-6, 1);
            EXPECT_TENSOR(gradient.values, dx, count, 2e-6, 1);
        }
    }
}

TEST(silu_survives_extremes_and_keeps_nan) {
    const array x = array_of((const float[]){-1e6f, -100, 0, 100, 1e6f, NAN}, 6);
    float *y = blank(6);
    SL_DO(backend, modulate_forward, y, x.device, &(sl_modulation){{1, 1, 6, 1}, .silu = true});
    EXPECT_DEVICE(y, ((const double[]){0, 0, 0, 100, 1e6}), 5, 1e-12);
    assert_true(isnan(((float *)to_host(y, 6, sizeof(float)))[5]));
}

TYPED_TEST(gate_and_its_gradient_match_differences) {
    EACH(sl_shape, s, SHAPES) {
        const size_t count = sl_size(*s);
        const array x = random_tensor(count, 0, 1), gate = random_tensor(count, 0, 2);
        const array dy = random_tensor(count, 0, 1), bias = random_array(s->channels, 0, 1);
        double *y = NEW(double, count), *dx = NEW(double, count), *dgate = NEW(double, count);
        for (size_t i = 0; i < count; i++) {
            const double g = gate.host[i];
            y[i] = x.host[i] * sigmoid(sigmoid(g)) + bias.host[i % s->channels];
            dx[i] = dy.host[i] * sigmoid(sigmoid(g));
            dgate[i] = (sigmoid(sigmoid(g + STEP)) - sigmoid(sigmoid(g - STEP))) / (2 * STEP) *
                       dy.host[i] * x.host[i];
        }
        float *found = blank(count), *found_dx = blank(count), *found_dgate = blank(count);
        SL_DO(backend, gate_forward, found, x.device, gate.device, bias.device, typed(*s));
        SL_DO(backend, gate_backward, found_dx, found_dgate, dy.device, x.device, gate.device,
              typed(*s));
        EXPECT_TENSOR(found, y, count, 2e-6, 1);
        EXPECT_TENSOR(found_dx, dx, count, 2e-6, 1);
        EXPECT_TENSOR(found_dgate, dgate, count, 2e-6, 1);
    }
}

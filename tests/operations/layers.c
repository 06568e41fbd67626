#include "tests/support/support.h"

static const double STEP = 1e-5;

/* Sizes of 1, primes, one past a tile, one past a warp's channels, and those that move as packs. */
static const sl_shape SHAPES[] = {
    {1, 1, 1, 1}, {2, 7, 5, 3}, {1, 3, 43, 33}, {3, 4, 4, 8}, {2, 1, 129, 132}};

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

static double activate(double x, bool silu) {
    return silu ? x * sigmoid(x) : x;
}

static double slope(double x, bool silu) {
    return (activate(x + STEP, silu) - activate(x - STEP, silu)) / (2 * STEP);
}

/* Fills y = conv(x), and dx with its transpose applied to dy. */
static void convolve(double *y, double *dx, const sl_conv_shape *s, const float *x, const float *w,
                     const float *dy) {
    for (size_t to = 0; to < sl_size(s->out); to++) {
        const size_t o = to % s->out.channels, n = to / sl_sample_size(s->out);
        const int pixel = (int)(to / s->out.channels % sl_pixels(s->out));
        for (int t = 0; t < s->kernel * s->kernel; t++) {
            const int row = pixel / s->out.width * s->stride + t / s->kernel - s->pad_before;
            const int column = pixel % s->out.width * s->stride + t % s->kernel - s->pad_before;
            if (row < 0 || row >= s->in.height || column < 0 || column >= s->in.width)
                continue;
            const size_t from = ((n * s->in.height + row) * s->in.width + column) * s->in.channels;
            for (int i = 0; i < s->in.channels; i++) {
                const double weight = w[(o * s->kernel * s->kernel + t) * s->in.channels + i];
                y[to] += weight * x[from + i];
                dx[from + i] += weight * dy[to];
            }
        }
    }
}

TEST(conv_and_its_gradient_match_direct_sums) {
    static const sl_conv_shape CASES[] = {{{1, 1, 1, 1}, {1, 1, 1, 1}, 1, 1, 0, 0, true},
                                          {{2, 7, 5, 3}, {2, 7, 5, 5}, 3, 1, 1, 1, true},
                                          {{1, 1, 1, 8}, {1, 1, 1, 2}, 3, 1, 1, 1, true},
                                          {{3, 6, 11, 17}, {3, 6, 11, 32}, 1, 1, 0, 0, true},
                                          {{2, 8, 6, 4}, {2, 4, 3, 12}, 3, 2, 1, 1, true},
                                          {{2, 8, 6, 5}, {2, 4, 3, 4}, 3, 2, 0, 1, true},
                                          {{1, 9, 7, 64}, {1, 9, 7, 48}, 3, 1, 1, 1, true}};
    EACH(sl_conv_shape, s, CASES) {
        const size_t in = sl_size(s->in), out = sl_size(s->out), channels = s->out.channels;
        const array x = random_array(in, 0, 1), dy = random_array(out, 0, 1);
        const array w = random_array(channels * s->kernel * s->kernel * s->in.channels, 0, 1);
        const array bias = random_array(channels, 0, 1), residual = random_array(out, 0, 1);
        double *y = NEW(double, out), *dx = NEW(double, in);
        convolve(y, dx, s, x.host, w.host, dy.host);
        sl_conv *conv = SL_DO(backend, conv_create, s, w.host);
        expect_no_error();
        sl_own(pool, backend->operations->conv_destroy, conv);
        for (int with_residual = 0; with_residual < 2; with_residual++) {
            for (size_t i = 0; i < out; i++)
                y[i] += with_residual ? 0.75 * residual.host[i] : bias.host[i % channels];
            float *found = blank(out);
            SL_DO(backend, conv_forward, conv, found, x.device, bias.device,
                  (sl_term){0.75f, with_residual ? residual.device : NULL});
            EXPECT_DEVICE(found, y, out, 2e-6);
        }
        float *found = blank(in);
        SL_DO(backend, conv_backward, conv, found, dy.device);
        EXPECT_DEVICE(found, dx, in, 2e-6);
    }
}

/* One group of one sample, whose first value is at `first`. */
static void normalise_group(double *y, double *dx, const sl_norm *norm, size_t first,
                            const float *x, const float *dy, const float *gain,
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

static void check_norm(sl_shape shape, int groups, bool silu, double mean, double tolerance) {
    const size_t count = sl_size(shape), channels = shape.channels;
    const array x = random_array(count, mean, 1), dy = random_array(count, 0, 1);
    const array gain = random_array(channels, 1, 0.3), shift = random_array(channels, 0, 0.5);
    const sl_norm norm = {shape,
                          groups,
                          1e-3f,
                          silu,
                          gain.device,
                          shift.device,
                          blank(2 * channels * shape.batch),
                          blank(sl_norm_scratch(shape))};
    double *y = NEW(double, count), *dx = NEW(double, count);
    for (size_t n = 0; n < (size_t)shape.batch; n++)
        for (size_t c = 0; c < channels; c += channels / groups)
            normalise_group(y, dx, &norm, n * sl_sample_size(shape) + c, x.host, dy.host, gain.host,
                            shift.host);
    float *found = blank(count), *found_dx = blank(count);
    SL_DO(backend, norm_forward, found, x.device, &norm);
    SL_DO(backend, norm_backward, found_dx, dy.device, x.device, &norm);
    EXPECT_DEVICE(found, y, count, tolerance);
    EXPECT_DEVICE(found_dx, dx, count, tolerance);
}

TEST(norm_and_its_gradient_match_two_pass_sums) {
    static const int GROUPS[] = {1, 3, 11, 2, 4};
    for (int i = 1; i < SL_COUNT(SHAPES); i++)
        for (int silu = 0; silu < 2; silu++)
            check_norm(SHAPES[i], GROUPS[i], silu, 0.5, 2e-6);
    check_norm((sl_shape){1, 1, 1, 4}, 1, true, 0, 2e-6);
    check_norm((sl_shape){1, 1, 3, 260}, 1, true, 0, 2e-6); /* a group wider than a block */
}

/* Rounding a mean of 1000 to float costs 3e-5. Summing plain squares in float would cost 1e-1. */
TEST(norm_keeps_its_variance_far_from_zero) {
    check_norm((sl_shape){1, 37, 41, 8}, 2, true, 1000, 5e-5);
}

TEST(modulate_and_its_gradient_match_differences) {
    EACH(sl_shape, s, SHAPES) {
        for (int variant = 0; variant < 4; variant++) {
            const bool silu = variant % 2, affine = variant / 2;
            const size_t count = sl_size(*s);
            const array x = random_array(count, 0, 3), dy = random_array(count, 0, 1);
            const array gain = random_array(s->channels, 1, affine ? 0.5 : 0);
            const array shift = random_array(s->channels, 0, affine ? 0.5 : 0);
            const sl_modulation m = {*s, affine ? gain.device : NULL, affine ? shift.device : NULL,
                                     silu};
            double *y = NEW(double, count), *dx = NEW(double, count);
            for (size_t i = 0; i < count; i++) {
                const double g = gain.host[i % s->channels];
                const double z = g * x.host[i] + shift.host[i % s->channels];
                y[i] = activate(z, silu);
                dx[i] = dy.host[i] * g * slope(z, silu);
            }
            float *found = blank(count), *found_dx = blank(count);
            SL_DO(backend, modulate_forward, found, x.device, &m);
            SL_DO(backend, modulate_backward, found_dx, dy.device, x.device, &m);
            EXPECT_DEVICE(found, y, count, 2e-6);
            EXPECT_DEVICE(found_dx, dx, count, 2e-6);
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

TEST(gate_and_its_gradient_match_differences) {
    EACH(sl_shape, s, SHAPES) {
        const size_t count = sl_size(*s);
        const array x = random_array(count, 0, 1), gate = random_array(count, 0, 2);
        const array dy = random_array(count, 0, 1), bias = random_array(s->channels, 0, 1);
        double *y = NEW(double, count), *dx = NEW(double, count), *dgate = NEW(double, count);
        for (size_t i = 0; i < count; i++) {
            const double g = gate.host[i];
            y[i] = x.host[i] * sigmoid(sigmoid(g)) + bias.host[i % s->channels];
            dx[i] = dy.host[i] * sigmoid(sigmoid(g));
            dgate[i] = (sigmoid(sigmoid(g + STEP)) - sigmoid(sigmoid(g - STEP))) / (2 * STEP) *
                       dy.host[i] * x.host[i];
        }
        float *found = blank(count), *found_dx = blank(count), *found_dgate = blank(count);
        SL_DO(backend, gate_forward, found, x.device, gate.device, bias.device, *s);
        SL_DO(backend, gate_backward, found_dx, found_dgate, dy.device, x.device, gate.device, *s);
        EXPECT_DEVICE(found, y, count, 2e-6);
        EXPECT_DEVICE(found_dx, dx, count, 2e-6);
        EXPECT_DEVICE(found_dgate, dgate, count, 2e-6);
    }
}

TEST(softmax_and_its_gradient_match_the_jacobian) {
    static const int CASES[][2] = {{1, 1}, {9, 7}, {3, 33}, {17, 257}};
    for (int c = 0; c < SL_COUNT(CASES); c++) {
        const size_t rows = CASES[c][0], length = CASES[c][1], count = rows * length;
        const array scores = random_array(count, 200, 2), dp = random_array(count, 0, 1);
        double *p = NEW(double, count), *gradient = NEW(double, count);
        for (size_t first = 0; first < count; first += length) {
            double total = 0;
            for (size_t i = first; i < first + length; i++)
                total += p[i] = exp((double)scores.host[i]);
            for (size_t i = first; i < first + length; i++)
                p[i] /= total;
            for (size_t i = first; i < first + length; i++)
                for (size_t j = first; j < first + length; j++)
                    gradient[i] += dp.host[j] * p[j] * ((i == j) - p[i]);
        }
        SL_DO(backend, softmax_forward, scores.device, rows, (int)length);
        SL_DO(backend, softmax_backward, dp.device, scores.device, rows, (int)length);
        EXPECT_DEVICE(scores.device, p, count, 2e-6);
        EXPECT_DEVICE(dp.device, gradient, count, 2e-6);
    }
}

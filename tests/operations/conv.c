#include "tests/support/support.h"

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

/* Against the values that were stored. */
static void check_statistics(const float *found, const void *tensor, sl_shape s) {
    const double *x = tensor_values(tensor, sl_size(s));
    const size_t channels = s.channels, tiles = sl_tiles(s);
    for (size_t i = 0; i < s.batch * tiles; i++, found += 2 * channels) {
        const size_t pixels = sl_tile_pixels(s, i % tiles);
        double *mean = NEW(double, channels), *squares = NEW(double, channels);
        for (size_t at = 0; at < pixels * channels; at++)
            mean[at % channels] += x[at] / (double)pixels;
        for (size_t at = 0; at < pixels * channels; at++)
            squares[at % channels] += pow(x[at] - mean[at % channels], 2);
        EXPECT_DEVICE(found, mean, channels, 5e-6);
        EXPECT_DEVICE(found + channels, squares, channels, 5e-6);
        x += pixels * channels;
    }
}

/* y is the convolution with that epilogue. */
static void check_modulated(sl_conv *conv, sl_shape s, const void *x, sl_epilogue e,
                            const double *y) {
    const size_t count = sl_size(s), channels = s.channels;
    const array v = random_array(3 * channels, 0, 1);
    for (int full = 0; full < 2; full++) {
        const sl_modulation m = full ? (sl_modulation){s, v.device, v.device + channels,
                                                       v.device + 2 * channels, below(2)}
                                     : (sl_modulation){s, .silu = true};
        double *expected = NEW(double, count);
        for (size_t i = 0; i < count; i++) {
            const float *own = v.host + i % channels;
            const double z = full ? (y[i] + own[0]) * own[channels] + own[2 * channels] : y[i];
            expected[i] = m.silu ? z / (1 + exp(-z)) : z;
        }
        float *to = blank(count), *kept = full ? to : blank(count);
        SL_DO(backend, conv_modulate, conv, to, kept, x, &e, &m);
        EXPECT_TENSOR(to, expected, count, 4e-6, 4);
        if (kept != to)
            EXPECT_TENSOR(kept, y, count, 2e-6, 2);
    }
}

static void check_conv(sl_conv_shape s) {
    s.in.type = s.out.type = precision;
    const size_t in = sl_size(s.in), out = sl_size(s.out), channels = s.out.channels;
    const array x = random_tensor(in, 0, 1), dy = random_tensor(out, 0, 1);
    const array w = random_tensor(channels * s.kernel * s.kernel * s.in.channels, 0, 1);
    const array bias = random_array(channels, 0, 1), owed = random_array(channels, 0, 1);
    const array first = random_tensor(out, 0, 1), second = random_tensor(out, 0, 1);
    double *y = NEW(double, out), *dx = NEW(double, in);
    convolve(y, dx, &s, x.host, w.host, dy.host);
    sl_conv *conv = SL_DO(backend, conv_create, &s, w.host);
    expect_no_error();
    sl_own(pool, backend->operations->conv_destroy, conv);
    float *statistics = blank(sl_statistics_size(s.out));
    const sl_epilogue growing[] = {
        {.statistics = statistics},
        {bias.device},
        {bias.device, {{0.75f, first.device}}, statistics},
        {bias.device, {{0.75f, first.device}, {-2, second.device, owed.device}}, statistics}};
    for (int stage = 0; stage < SL_COUNT(growing); stage++) {
        for (size_t i = 0; i < out; i++)
            y[i] += (const double[]){0, bias.host[i % channels], 0.75 * first.host[i],
                                     -2.0 * (second.host[i] + owed.host[i % channels])}[stage];
        float *found = blank(out);
        SL_DO(backend, conv_forward, conv, found, x.device, &growing[stage]);
        EXPECT_TENSOR(found, y, out, 2e-6, 2);
        if (growing[stage].statistics)
            check_statistics(statistics, found, s.out);
    }
    sl_epilogue last = growing[SL_COUNT(growing) - 1];
    last.statistics = NULL;
    check_modulated(conv, s.out, x.device, last, y);
    float *found = blank(in);
    SL_DO(backend, conv_backward, conv, found, dy.device);
    EXPECT_TENSOR(found, dx, in, 2e-6, 1);
}

TYPED_TEST(conv_and_its_gradient_match_direct_sums) {
    static const sl_conv_shape CASES[] = {{{1, 1, 1, 1}, {1, 1, 1, 1}, 1, 1, 0, 0, true},
                                          {{2, 7, 5, 3}, {2, 7, 5, 5}, 3, 1, 1, 1, true},
                                          {{1, 1, 1, 8}, {1, 1, 1, 2}, 3, 1, 1, 1, true},
                                          {{3, 6, 11, 17}, {3, 6, 11, 32}, 1, 1, 0, 0, true},
                                          {{2, 8, 6, 4}, {2, 4, 3, 12}, 3, 2, 1, 1, true},
                                          {{2, 8, 6, 5}, {2, 4, 3, 4}, 3, 2, 0, 1, true},
                                          {{1, 9, 7, 64}, {1, 9, 7, 48}, 3, 1, 1, 1, true},
                                          {{2, 23, 21, 5}, {2, 23, 21, 72}, 3, 1, 1, 1, true},
                                          {{1, 2, 3, 136}, {1, 2, 3, 131}, 3, 1, 1, 1, true}};
    EACH(sl_conv_shape, s, CASES)
    check_conv(*s);
}

/* A GPU may add such a residual and the biases inside the convolution. */
static void check_steady_residual(sl_conv_shape s) {
    s.in.type = s.out.type = precision;
    const size_t in = sl_size(s.in), out = sl_size(s.out), channels = s.out.channels;
    const array x = random_tensor(in, 0, 1), z = random_tensor(out, 0, 1);
    const array w = random_tensor(channels * s.kernel * s.kernel * s.in.channels, 0, 1);
    const array bias = random_array(channels, 0, 1), owed = random_array(channels, 0, 1);
    double *y = NEW(double, out);
    convolve(y, NEW(double, in), &s, x.host, w.host, z.host);
    for (size_t i = 0; i < out; i++)
        y[i] += bias.host[i % channels] + s.residual * (z.host[i] + owed.host[i % channels]);
    sl_conv *conv = SL_DO(backend, conv_create, &s, w.host);
    expect_no_error();
    sl_own(pool, backend->operations->conv_destroy, conv);
    sl_epilogue e = {bias.device, {{s.residual, z.device, owed.device}}};
    check_modulated(conv, s.out, x.device, e, y);
    float *found = blank(out);
    e.statistics = blank(sl_statistics_size(s.out));
    SL_DO(backend, conv_forward, conv, found, x.device, &e);
    EXPECT_TENSOR(found, y, out, 2e-6, 2);
    check_statistics(e.statistics, found, s.out);
}

TYPED_TEST(conv_adds_a_steady_residual_whether_or_not_it_can_be_fused) {
    static const sl_conv_shape CASES[] = {
        {{2, 9, 7, 16}, {2, 9, 7, 24}, 3, 1, 1, 1, .residual = 1},
        {{2, 9, 7, 16}, {2, 9, 7, 24}, 3, 1, 1, 1, .residual = 0.75f},
        {{1, 4, 5, 3}, {1, 4, 5, 8}, 1, 1, 0, 0, .residual = -2},
        {{2, 7, 5, 8}, {2, 7, 5, 5}, 3, 1, 1, 1, .residual = 0.5f}};
    EACH(sl_conv_shape, s, CASES)
    check_steady_residual(*s);
}

/* Over n channels a weight is rounded by 1.5e-5 sqrt(n) of its size, which the transforms amplify
 * tenfold at a patch's worst corner; the inputs' rounding adds less. This allows twice that. */
static void check_rounded(sl_conv_shape s, double mean, double deviation, double size) {
    s.in.type = s.out.type = SL_I16;
    const size_t in = sl_size(s.in), out = sl_size(s.out);
    const array x = random_array(in, mean * size, deviation * size),
                dy = random_array(out, mean * size, deviation * size);
    const array w = random_array((size_t)s.out.channels * 9 * s.in.channels, mean, deviation);
    double *y = NEW(double, out), *dx = NEW(double, in);
    convolve(y, dx, &s, x.host, w.host, dy.host);
    sl_conv *conv = SL_DO(backend, conv_create, &s, w.host);
    expect_no_error();
    sl_own(pool, backend->operations->conv_destroy, conv);
    float *found = blank(out), *gradient = blank(in);
    SL_DO(backend, conv_forward, conv, found, x.device, &(sl_epilogue){0});
    SL_DO(backend, conv_backward, conv, gradient, dy.device);
    EXPECT_DEVICE(found, y, out, 3e-4 * sqrt(s.in.channels));
    EXPECT_DEVICE(gradient, dx, in, 3e-4 * sqrt(s.out.channels));
    for (int kind = 0; kind < 2; kind++) {
        x.host[0] = kind ? NAN : -INFINITY;
        SL_DO(backend, conv_forward, conv, found, array_of(x.host, in).device, &(sl_epilogue){0});
        assert_false(isfinite(*tensor_values(found, 1)));
    }
}

/* Equal weights and inputs give the largest sums. */
TEST(rounded_conv_stays_close_at_any_scale_and_never_overflows) {
    static const sl_conv_shape CASES[] = {{{1, 1, 1, 16}, {1, 1, 1, 3}, 3, 1, 1, 1, true},
                                          {{2, 23, 21, 48}, {2, 23, 21, 32}, 3, 1, 1, 1, true},
                                          {{1, 9, 7, 96}, {1, 9, 7, 80}, 3, 1, 1, 1, true},
                                          {{1, 5, 6, 512}, {1, 5, 6, 32}, 3, 1, 1, 1, true}};
    if (backend->fastest != SL_I16)
        skip();
    EACH(sl_conv_shape, s, CASES) {
        check_rounded(*s, 0, 1, 1e-20);
        check_rounded(*s, 0, 1, 1e20);
        check_rounded(*s, -1, 0, 1);
    }
}

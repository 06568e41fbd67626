#include "tests/support/support.h"

/* One query of one head. Pointers are at the head's first channel in its sample. */
static void attend(double *y, double *dqkv, const float *qkv, const float *dy, sl_shape s,
                   size_t width, size_t query) {
    const size_t pixels = sl_pixels(s), c = s.channels, lead = 3 * c;
    double *p = NEW(double, 2 * pixels), *dp = p + pixels, total = 0, mean = 0;
    const double scale = 1 / sqrt((double)width);
    for (size_t key = 0; key < pixels; key++) {
        for (size_t i = 0; i < width; i++) {
            p[key] += scale * qkv[query * lead + i] * qkv[key * lead + c + i];
            dp[key] += (double)dy[query * c + i] * qkv[key * lead + 2 * c + i];
        }
        total += p[key] = exp(p[key]);
    }
    for (size_t key = 0; key < pixels; key++)
        mean += (p[key] /= total) * dp[key];
    for (size_t key = 0; key < pixels; key++) {
        const double slope = scale * p[key] * (dp[key] - mean);
        for (size_t i = 0; i < width; i++) {
            y[query * c + i] += p[key] * qkv[key * lead + 2 * c + i];
            dqkv[query * lead + i] += slope * qkv[key * lead + c + i];
            dqkv[key * lead + c + i] += slope * qkv[query * lead + i];
            dqkv[key * lead + 2 * c + i] += p[key] * dy[query * c + i];
        }
    }
}

static void check_attention(sl_shape s, int heads, double mean, double tolerance) {
    const size_t count = sl_size(s), width = s.channels / heads;
    const array qkv = random_tensor(3 * count, mean, 1), dy = random_tensor(count, 0, 1);
    double *y = NEW(double, count), *dqkv = NEW(double, 3 * count);
    for (size_t first = 0; first < count; first += sl_sample_size(s))
        for (size_t c = 0; c < (size_t)s.channels; c += width)
            for (size_t query = 0; query < sl_pixels(s); query++)
                attend(y + first + c, dqkv + 3 * first + c, qkv.host + 3 * first + c,
                       dy.host + first + c, s, width, query);
    const sl_attention_bytes bytes = SL_DO(backend, attention_bytes, typed(s), heads);
    const sl_attention a = {typed(s), heads, qkv.device, blank((bytes.kept + 3) / 4),
                            blank((bytes.scratch + 3) / 4)};
    float *found = blank(count), *found_dqkv = blank(3 * count);
    SL_DO(backend, attention_forward, found, &a);
    SL_DO(backend, attention_backward, found_dqkv, dy.device, &a);
    EXPECT_TENSOR(found, y, count, tolerance, 2);
    EXPECT_TENSOR(found_dqkv, dqkv, 3 * count, tolerance, 3);
}

TYPED_TEST(attention_and_its_gradient_match_direct_sums) {
    check_attention((sl_shape){1, 1, 1, 1}, 1, 0, 2e-6);
    check_attention((sl_shape){3, 1, 7, 6}, 2, 0, 2e-6);
    check_attention((sl_shape){2, 7, 7, 24}, 3, 0, 2e-6);
    check_attention((sl_shape){1, 1, 101, 37}, 1, 0, 2e-6);
}

/* Scores near 200 overflow exp, and are themselves rounded by 1e-5. */
TEST(attention_survives_large_scores) {
    check_attention((sl_shape){1, 3, 11, 4}, 1, 10, 1e-4);
}

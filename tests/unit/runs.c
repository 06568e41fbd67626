/* Whole calls of the public API on the device under test. */
#include "tests/support/support.h"

#include <stdlib.h>
#include <string.h>

static void free_context(void *context) {
    sl_context_free(context);
}

static void free_result(void *result) {
    sl_result_free(result);
}

static sl_context *context_with(const char *device, const char *const *settings) {
    sl_context *context = sl_context_new();
    sl_own(pool, free_context, context);
    assert_int_equal(sl_set(context, "device", device), SL_OK);
    for (; settings && *settings; settings += 2)
        assert_int_equal(sl_set(context, settings[0], settings[1]), SL_OK);
    return context;
}

TEST(golden_networks_pass_verify) {
    static const char *const FOLDERS[] = {"tests/golden/diffusers-tiny",
                                          "tests/golden/diffusers-odd",
                                          "tests/golden/edm-tiny",
                                          "tests/golden/edm-bilinear",
                                          "tests/golden/edm-gated",
                                          "weights/mri",
                                          "weights/ct",
                                          "weights/digits"};
    sl_context *context = context_with(backend->device, NULL);
    for (int i = 0; i < SL_COUNT(FOLDERS); i++) {
        sl_result *result = NULL;
        if (sl_verify(context, prior_at(FOLDERS[i]),
                      sl_format(pool, "%s/case.safetensors", FOLDERS[i]), &result))
            fail_msg("%s", sl_message(context));
        sl_own(pool, free_result, result);
        if (sl_result_number(result, "passed") != 1)
            fail_msg("%s", sl_result_json(result));
    }
}

static const sl_result *run_on(const char *device, const char *path, const char *const *settings) {
    sl_context *context = context_with(device, settings);
    sl_scan *scan = NULL;
    sl_prior *prior = NULL;
    sl_result *result = NULL;
    const bool failed = sl_scan_load(context, path, &scan) ||
                        sl_prior_load(context, NULL, &prior) ||
                        sl_run(context, prior, scan, &result);
    sl_prior_free(prior);
    sl_scan_free(scan);
    if (failed)
        fail_msg("%s", sl_message(context));
    sl_own(pool, free_result, result);
    return result;
}

static bool same_lines(const sl_result *a, const sl_result *b) {
    for (int i = 0; i < (int)sl_result_number(a, "settings.budget"); i++) {
        const char *key = sl_format(pool, "lines.%d", i);
        if (sl_result_number(a, key) != sl_result_number(b, key))
            return false;
    }
    return true;
}

static void expect_same_image(const sl_result *found, const sl_result *expected) {
    size_t shape[4];
    const float *image = sl_result_array(expected, "recon", shape);
    const size_t count = shape[0] * shape[1];
    EXPECT_CLOSE(widened(sl_result_array(found, "recon", shape), count), widened(image, count),
                 count, 1e-3);
}

TEST(a_small_run_agrees_with_the_cpus_for_each_rule) {
    static const char *const RULES[][2] = {
        {"local", "forward"}, {"logdet", "forward"}, {"logdet", "dps"}, {"poisson", "forward"}};
    if (!on_gpu())
        skip();
    for (int i = 0; i < SL_COUNT(RULES); i++) {
        // clang-format off
        const char *const settings[] = {
            "policy", RULES[i][0], "sampler", RULES[i][1], "precision", "f32", "coils", "3",
            "budget", "12", "acs", "8", "cloud", "3", "cloud-steps", "3", "samples", "2",
            "steps", "4", NULL};
        // clang-format on
        const sl_result *found = run_on(backend->device, "tests/data/phantom.png", settings);
        const sl_result *expected = run_on("cpu", "tests/data/phantom.png", settings);
        assert_true(same_lines(found, expected));
        expect_same_image(found, expected);
    }
}

TEST(a_small_digit_agrees_with_the_cpus_for_each_operator) {
    static const char *const CASES[][3] = {{"rows", "logdet", "dps"},
                                           {"ct", "local", "forward"},
                                           {"ct", "variance", "dps"},
                                           {"rows", "logdet-knn", "forward"}};
    if (!on_gpu())
        skip();
    for (int i = 0; i < SL_COUNT(CASES); i++) {
        // clang-format off
        const char *const settings[] = {
            "operator", CASES[i][0], "policy", CASES[i][1], "sampler", CASES[i][2], "budget", "8",
            "rounds", "1", "cloud", "3", "cloud-steps", "3", "samples", "1", "steps", "3",
            "anchors", "2", "neighbours", "8", "slice", "3", NULL};
        // clang-format on
        const sl_result *found = run_on(backend->device, "bench/data/digits.npy", settings);
        const sl_result *expected = run_on("cpu", "bench/data/digits.npy", settings);
        assert_true(same_lines(found, expected));
        expect_same_image(found, expected);
    }
}

TEST(a_small_body_agrees_with_the_cpus_for_each_rule) {
    static const char *const CASES[][2] = {{"local", "diffusion"}, {"logdet", "fbp"}};
    if (!on_gpu())
        skip();
    for (int i = 0; i < SL_COUNT(CASES); i++) {
        // clang-format off
        const char *const settings[] = {
            "operator", "ct", "policy", CASES[i][0], "solver", CASES[i][1], "budget", "6",
            "rounds", "1", "cloud", "2", "cloud-steps", "2", "photons", "1e5",
            i ? NULL : "samples", "1", "steps", "2", NULL};
        // clang-format on
        const sl_result *found = run_on(backend->device, "tests/data/body.png", settings);
        const sl_result *expected = run_on("cpu", "tests/data/body.png", settings);
        assert_true(same_lines(found, expected));
        expect_same_image(found, expected);
    }
}

/* The example slice with every default, or for gpu-check --small a tiny run. */
static const sl_result *whole_run(const char *device, const char *policy, const char *precision_) {
    const bool small = getenv("SIGHTLINE_TEST_SMALL");
    // clang-format off
    const char *const settings[] = {
        "policy", policy, "precision", precision_,
        small ? "accel" : NULL, "2", "cloud", "2", "cloud-steps", "2", "steps", "3", NULL};
    // clang-format on
    return run_on(device, small ? "tests/data/phantom.png" : "bench/data/colin27_t1.png", settings);
}

/* Rounding may flip a near tie, and another mask scores a few tenths of a dB apart. */
TEST(slow_default_run_agrees_with_the_cpus) {
    const sl_result *found = whole_run(backend->device, "local", "f32");
    const sl_result *expected = whole_run("cpu", "local", "f32");
    if (same_lines(found, expected))
        expect_same_image(found, expected);
    assert_true(fabs(sl_result_number(found, "metrics.psnr_head") -
                     sl_result_number(expected, "metrics.psnr_head")) < 0.5);
}

/* On one mask, so that only the arithmetic differs. */
TEST(slow_bf16_stays_within_a_tenth_of_a_decibel) {
    if (backend->fastest != SL_BF16)
        skip();
    double psnr[2];
    for (int type = SL_F32; type <= SL_BF16; type++) {
        const sl_result *result = whole_run(backend->device, "poisson", type ? "auto" : "f32");
        assert_non_null(strstr(sl_result_json(result), type ? "\"bf16\"" : "\"f32\""));
        psnr[type] = sl_result_number(result, "metrics.psnr_head");
    }
    print_message("f32 %.3f dB, bf16 %.3f dB\n", psnr[SL_F32], psnr[SL_BF16]);
    assert_true(fabs(psnr[SL_BF16] - psnr[SL_F32]) < 0.1);
}

TEST(i16_stays_within_a_hundredth_of_a_decibel) {
    if (backend->fastest != SL_I16)
        skip();
    double psnr[2];
    for (int i = 0; i < 2; i++) {
        const char *const settings[] = {"policy",    "poisson",          "samples", "1",
                                        "precision", i ? "auto" : "f32", NULL};
        const sl_result *result = run_on("cpu", "bench/data/colin27_t1.png", settings);
        assert_non_null(strstr(sl_result_json(result), i ? "\"i16\"" : "\"f32\""));
        psnr[i] = sl_result_number(result, "metrics.psnr_head");
    }
    assert_true(psnr[1] != psnr[0] && fabs(psnr[1] - psnr[0]) < 0.01);
}

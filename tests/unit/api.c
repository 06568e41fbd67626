#include "tests/support/support.h"

#include <string.h>

static const char *const QUICK[][2] = {
    {"policy", "random"}, {"coils", "2"}, {"steps", "3"}, {"samples", "1"}, {"device", "cpu"}};

static int stop_at_once(void *user, const char *stage, int done, int total) {
    ++*(int *)user;
    return 1;
}

TEST(api_refuses_a_bad_setting_and_recovers) {
    sl_context *context = sl_context_new();
    assert_int_equal(sl_set(context, "accel", "fast"), SL_BAD_SETTING);
    assert_non_null(strstr(sl_message(context), "--accel"));
    assert_int_equal(sl_set(context, "colour", "red"), SL_BAD_SETTING);
    assert_int_equal(sl_set(context, "accel", NULL), SL_OK);
    assert_string_equal(sl_message(context), "");
    sl_context_free(context);
}

TEST(api_cancels_then_runs_and_results_outlive_their_inputs) {
    sl_context *context = sl_context_new();
    sl_scan *scan = NULL;
    sl_result *result = NULL;
    const sl_prior *prior = golden_prior("edm-gated");
    for (int i = 0; i < SL_COUNT(QUICK); i++)
        assert_int_equal(sl_set(context, QUICK[i][0], QUICK[i][1]), SL_OK);
    assert_int_equal(sl_scan_load(context, "tests/data/phantom.png", &scan), SL_OK);
    int calls = 0;
    sl_on_progress(context, stop_at_once, &calls);
    assert_int_equal(sl_run(context, prior, scan, &result), SL_CANCELLED);
    assert_true(calls == 1 && !result);
    sl_on_progress(context, NULL, NULL);
    assert_int_equal(sl_run(context, prior, scan, &result), SL_OK);
    sl_scan_free(scan);
    sl_context_free(context);

    size_t shape[4];
    assert_non_null(sl_result_array(result, "recon", shape));
    assert_memory_equal(shape, ((size_t[]){30, 27, 0, 0}), sizeof shape);
    assert_null(sl_result_array(result, "samples", shape));
    EXPECT_NEAR(sl_result_number(result, "evaluations.forward"), 3 + 2 * 2, 0);
    EXPECT_NEAR(sl_result_number(result, "lines.0"), 12, 0);
    assert_true(isnan(sl_result_number(result, "metrics.absent")));
    sl_result_free(result);
}

#include "tests/support/support.h"

static sl_schedule schedule_with(const char *key, const char *value) {
    json_t *root = sl_json_own(pool, json_pack("{ss}", key, value));
    sl_schedule schedule;
    sl_schedule_load(pool, &(sl_config){pool, "test", .root = root}, &schedule);
    expect_no_error();
    return schedule;
}

TEST(beta_schedules_match_the_golden) {
    static const char *const NAMES[] = {"linear", "scaled_linear", "squaredcos_cap_v2", "sigmoid"};
    for (int i = 0; i < SL_COUNT(NAMES); i++) {
        const float *golden =
            golden_tensor("schedules", sl_format(pool, "alphas_cumprod.%s", NAMES[i]));
        EXPECT_CLOSE(schedule_with("beta_schedule", NAMES[i]).alpha, widened(golden, 1000), 1000,
                     1e-6);
    }
}

TEST(timesteps_match_the_golden) {
    static const char *const NAMES[] = {"leading", "linspace", "trailing"};
    for (int i = 0; i < SL_COUNT(NAMES); i++) {
        const float *golden =
            golden_tensor("schedules", sl_format(pool, "timesteps75.%s", NAMES[i]));
        const sl_schedule schedule = schedule_with("timestep_spacing", NAMES[i]);
        for (int step = 0; step < 75; step++)
            assert_int_equal(sl_schedule_timestep(&schedule, step, 75), (int)golden[step]);
    }
}

/* If the network's output is exact, every kind of prediction must give back the clean value. */
TEST(each_prediction_type_becomes_the_same_denoiser) {
    static const char *const NAMES[] = {"epsilon", "sample", "v_prediction"};
    const double clean = 0.3, noise = -1.2;
    for (int i = 0; i < SL_COUNT(NAMES); i++) {
        const sl_prior prior = {.schedule = schedule_with("prediction_type", NAMES[i])};
        const double alpha = prior.schedule.alpha[417], sigma = sqrt((1 - alpha) / alpha);
        const double outputs[] = {noise, clean, sqrt(alpha) * noise - sqrt(1 - alpha) * clean};
        const sl_level level = sl_prior_level(&prior, sigma);
        EXPECT_NEAR(level.time, 417, 1e-9);
        EXPECT_NEAR(level.in, sqrt(alpha), 1e-12);
        EXPECT_NEAR(level.skip * (clean + sigma * noise) + level.out * outputs[i], clean, 1e-12);
    }
}

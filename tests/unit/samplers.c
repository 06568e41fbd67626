#include "core/ratio.h"
#include "modality/rows/operator.h"
#include "sampler/chain.h"
#include "tests/support/scans.h"

enum { HEIGHT = 48, WIDTH = 40, PIXELS = HEIGHT * WIDTH, COILS = 4, BATCH = 2 };

static const char DPS[] = "edm-tiny/dps";
static const sl_sampler PAPER = {SL_SAMPLER_DPS, 6, 10, 0.004, .guidance = 1};
static const sl_sampler FORWARD = {SL_SAMPLER_FORWARD,   3, 0.5, 0.01, .eta = 0.6,
                                   {6, 0.5, 0.002, true}};
static const sl_sampler FINAL = {
    SL_SAMPLER_FORWARD,      3, 0.5, 0.01, .eta = 1, {6, 0.5, 0.002, true}, .paired = true,
    .poses = SL_POSES_PHASES};

/* A batch of two-channel images, from NCHW to NHWC. */
static float *packed(const float *planar, float scale) {
    float *values = NEW(float, (size_t)2 * BATCH * PIXELS);
    for (int i = 0; i < 2 * BATCH * PIXELS; i++)
        values[i] = scale * planar[(i / (2 * PIXELS) * 2 + i % 2) * PIXELS + i / 2 % PIXELS];
    return values;
}

/* The golden's centred maps and k-space, which give the same iterates as its modulated ones. */
static sl_problem golden_problem(void) {
    const float *mask = golden_tensor(DPS, "mask"), *full = golden_tensor(DPS, "ksp");
    int lines[WIDTH], count = 0;
    for (int j = 0; j < WIDTH; j++)
        if (mask[j] != 0)
            lines[count++] = j;
    const size_t floats = (size_t)2 * COILS * PIXELS;
    float *y = NEW(float, floats);
    for (size_t i = 0; i < floats; i++)
        y[i] = full[i] * mask[i / 2 % PIXELS];
    const sl_operator *op =
        mri_with((sl_coils){(float complex *)golden_tensor(DPS, "s_map"), COILS, HEIGHT, WIDTH},
                 lines, count);
    return (sl_problem){backend, golden_prior("edm-tiny"),        op->image,
                        op,      to_device(y, floats, sizeof *y), 0.01};
}

static sl_problem small_problem(const char *prior, double signal) {
    const sl_operator *op = mri_with(random_maps(2, 9, 11), (const int[]){5, 4, 6, 1}, 4);
    float *y = blank(op->block * op->candidates);
    op->forward(op, y, random_array(sl_size(op->image), 0, signal).device, 1);
    return (sl_problem){backend, golden_prior(prior), op->image, op, y, 0.01};
}

static const sl_network *network_for(sl_network_key key) {
    const sl_network *network = NULL;
    sl_network_cache_get(sl_network_cache_new(pool), backend, key, 0, &network);
    expect_no_error();
    return network;
}

static sl_chain chain_for(const sl_problem *problem, const sl_sampler *sampler, float *x,
                          int batch) {
    sl_chain chain;
    sl_chain_create(pool, problem, sampler, network_for(sl_chain_network(problem, sampler, batch)),
                    &chain);
    expect_no_error();
    chain.x = x;
    return chain;
}

static double *host_copy(const float *device, size_t count) {
    return widened(to_host(device, count, sizeof(float)), count);
}

static double *drawn(const sl_problem *problem, sl_sampler sampler, int first, int count) {
    sl_evaluations evaluations = {0};
    float *samples = blank(count * sl_size(problem->image));
    sl_draw(problem, &(sl_sampling){sampler, count, {3, 0, first}, "test", NULL, &evaluations},
            samples);
    return host_copy(samples, count * sl_size(problem->image));
}

TEST(dps_reproduces_the_golden_states) {
    const size_t count = (size_t)2 * BATCH * PIXELS;
    const sl_problem problem = golden_problem();
    const float *states = golden_tensor(DPS, "states"),
                *norms = golden_tensor(DPS, "residual_norm");
    const sl_chain chain = chain_for(
        &problem, &PAPER,
        to_device(packed(golden_tensor(DPS, "latents"), 10), count, sizeof(float)), BATCH);
    EXPECT_CLOSE(chain.sigmas, widened(golden_tensor(DPS, "sigmas"), 7), 7, 1e-7);
    for (int step = 0; step < PAPER.steps; step++) {
        sl_chain_step(&chain, step);
        if (step == 0)
            EXPECT_DEVICE(chain.images[0],
                          widened(packed(golden_tensor(DPS, "denoised0"), 1), count), count, 5e-6);
        EXPECT_DEVICE(chain.x, widened(packed(states + step * count, 1), count), count, 5e-6);
        const double *dots = to_host(chain.dots[0], (size_t)BATCH * SL_DOT_PARTS, sizeof(double));
        for (int n = 0; n < BATCH; n++)
            EXPECT_NEAR(sqrt(sl_dot_total(dots, n)), norms[step * BATCH + n], 5e-6);
    }
}

TEST(dps_returns_the_state_before_its_last_step) {
    const sl_problem problem = small_problem("edm-gated", 1);
    const size_t size = sl_size(problem.image);
    sl_chain chain = chain_for(&problem, &PAPER, random_array(size, 0, 0).device, 1);
    chain.noise = (sl_noise){.seed = 3};
    sl_chain_add_noise(&chain, PAPER.first_sigma, 0);
    for (int step = 0; step < PAPER.steps - 1; step++)
        sl_chain_step(&chain, step);
    EXPECT_CLOSE(drawn(&problem, PAPER, 0, 1), host_copy(chain.x, size), size, 1e-6);
}

/* With every line and unit maps A is unitary, so v = (A'y + lambda d) / (1 + lambda). The noise
 * makes lambda 1. */
TEST(forward_step_has_its_closed_form_for_a_unitary_operator) {
    const sl_operator *op = mri_with(random_maps(3, 6, 5), (const int[]){0, 1, 2, 3, 4}, 5);
    const size_t size = sl_size(op->image);
    const array truth = random_array(size, 0, 1), x = random_array(size, 0, 1);
    float *y = blank(op->block * op->candidates), *d = blank(size);
    op->forward(op, y, truth.device, 1);
    const sl_problem problem = {backend, golden_prior("edm-gated"),    op->image, op,
                                y,       sqrt(2) * FORWARD.first_sigma};
    sl_chain chain = chain_for(&problem, &FORWARD, x.device, 1);
    SL_FORWARD.start(&chain);
    double *expected = host_copy(x.device, size);
    sl_denoiser_select(chain.denoiser, 0);
    sl_denoise(chain.denoiser, d, x.device);
    const double *denoised = host_copy(d, size), next = chain.sigmas[1];
    for (size_t i = 0; i < size; i++) {
        float z[4];
        sl_random_normal4(z, (sl_noise){.step = 0}, i / 4);
        const double start = FORWARD.first_sigma * z[i % 4] + x.host[i] + truth.host[i];
        sl_random_normal4(z, (sl_noise){.step = 1}, i / 4);
        EXPECT_NEAR(expected[i] + 10, start + 10, 1e-6);
        expected[i] = (truth.host[i] + denoised[i]) / 2 +
                      next * (0.8 * (start - denoised[i]) / FORWARD.first_sigma + 0.6 * z[i % 4]);
    }
    sl_chain_step(&chain, 0);
    EXPECT_DEVICE(x.device, expected, size, 2e-6);
}

TEST(a_recorded_step_repeats_the_direct_one_at_every_level) {
    const sl_problem problem = small_problem("edm-tiny", 1);
    const size_t size = sl_size(problem.image);
    const sl_sampler samplers[] = {PAPER, FORWARD, FINAL};
    EACH(sl_sampler, sampler, samplers) {
        sl_chain chains[2];
        for (int recorded = 0; recorded < 2; recorded++) {
            sl_chain *chain = &chains[recorded];
            *chain = chain_for(&problem, sampler, blank(size), 1);
            sl_chain_start(chain);
            for (int step = 0; step < 3; step++) {
                if (recorded && step == 1)
                    sl_chain_record(pool, chain);
                sl_chain_step(chain, step);
            }
        }
        assert_int_equal(chains[1].recording != NULL, on_gpu());
        EXPECT_DEVICE(chains[1].x, host_copy(chains[0].x, size), size, 0);
    }
}

TEST(a_sample_is_the_same_alone_and_in_a_batch) {
    const sl_problem problem = small_problem("edm-tiny", 1);
    const size_t size = sl_size(problem.image);
    const sl_sampler samplers[] = {PAPER, FORWARD, FINAL};
    EACH(sl_sampler, sampler, samplers) {
        const double *together = drawn(&problem, *sampler, 0, 8);
        EXPECT_CLOSE(drawn(&problem, *sampler, 5, 1), together + 5 * size, size, 2e-5);
        assert_true(fabs(together[0] - together[size]) > 1e-4);
    }
}

TEST(the_noise_of_a_pair_cancels) {
    const sl_problem problem = small_problem("edm-gated", 1);
    const size_t size = sl_size(problem.image);
    sl_chain chain = chain_for(&problem, &FINAL, random_array(3 * size, 0, 0).device, 3);
    chain.noise.sample = 2;
    sl_chain_add_noise(&chain, 0.5, 7);
    double *expected = NEW(double, 3 * size);
    for (size_t i = 0; i < 3 * size; i++) {
        float z[4];
        sl_random_normal4(z, (sl_noise){.sample = 1 + i / size / 2, .step = 7}, i % size / 4);
        expected[i] = (i / size == 1 ? -0.5 : 0.5) * z[i % size % 4];
    }
    EXPECT_DEVICE(chain.x, expected, 3 * size, 2e-6);
}

TEST(a_cloud_is_split_to_fit_or_its_need_is_stated) {
    const sl_problem problem = small_problem("edm-gated", 1);
    const size_t count = 12 * sl_size(problem.image);
    const double *whole = drawn(&problem, FORWARD, 0, 12);
    sl_batching batching;
    sl_plan_batches(&problem, &FORWARD, 5, &batching);
    backend->limit = batching.bytes + count * sizeof(float);
    sl_plan_batches(&problem, &FORWARD, 12, &batching);
    assert_true(batching.batch < 12);
    EXPECT_CLOSE(drawn(&problem, FORWARD, 0, 12), whole, count, 2e-5);
    backend->limit = backend->used;
    assert_int_equal(sl_draw(&problem, &(sl_sampling){FORWARD, 12}, NULL), SL_NO_MEMORY);
}

TEST(the_cache_keeps_the_last_four_networks_while_they_fit) {
    static const int BATCHES[] = {1, 2, 3, 4, 1, 5, 3};
    sl_network_cache *networks = sl_network_cache_new(pool);
    const sl_prior *prior = golden_prior("edm-gated");
    const sl_network *found[SL_COUNT(BATCHES)];
    for (int i = 0; i < SL_COUNT(BATCHES); i++) {
        sl_network_cache_get(networks, backend, (sl_network_key){prior, {BATCHES[i], 8, 8, 2}},
                             SIZE_MAX, &found[i]);
        expect_no_error();
        assert_int_equal(found[i]->plan.batch, BATCHES[i]);
    }
    assert_true(found[0] == found[4] && found[1] == found[5] && found[2] == found[6]);
    const sl_prepared *nodes = found[0]->nodes;
    sl_network_cache_get(networks, backend, found[0]->key, found[1]->weight_bytes, &found[4]);
    assert_true(found[4]->nodes == nodes && found[1]->nodes && !found[2]->nodes &&
                !found[3]->nodes);
}

/* Each layer rounds by up to 2^-8 in bf16 and 2^-11 in tf32, and these networks are some tens of
 * layers deep. */
TEST(bf16_and_tf32_follow_f32_through_each_family_of_network) {
    static const char *const NAMES[] = {"edm-tiny", "edm-bilinear", "edm-gated", "diffusers-odd"};
    static const sl_type TYPES[] = {SL_F32, SL_BF16, SL_TF32};
    if (backend->fastest != SL_BF16)
        skip();
    for (int i = 0; i < SL_COUNT(NAMES); i++) {
        const sl_prior *prior = golden_prior(NAMES[i]);
        sl_shape shape = {2, 12, 8, prior->channels};
        const size_t count = sl_size(shape);
        const array x = random_array(count, 0, 1), v = random_array(count, 0, 1);
        float *results[SL_TF32 + 1][2];
        EACH(sl_type, type, TYPES) {
            shape.type = *type;
            sl_denoiser *d = NULL;
            sl_denoiser_create(pool, network_for((sl_network_key){prior, shape, true}),
                               &(sl_level){1, 1, 0, 1}, 1, &d);
            expect_no_error();
            sl_denoiser_select(d, 0);
            sl_denoise(d, results[shape.type][0] = blank(count), x.device);
            sl_denoise_gradient(d, results[shape.type][1] = blank(count), v.device);
        }
        for (int pass = 0; pass < 2; pass++) {
            const double *exact = host_copy(results[SL_F32][pass], count);
            EXPECT_DEVICE(results[SL_BF16][pass], exact, count, 0.05);
            EXPECT_DEVICE(results[SL_TF32][pass], exact, count, 0.05 / 8);
        }
    }
}

/* With no lines the residual is exactly zero, so DPS is the plain Euler sampler. */
TEST(zero_residuals_and_zero_data_give_no_nan) {
    sl_problem problem = small_problem("edm-gated", 0);
    const size_t size = sl_size(problem.image);
    assert_true(isfinite(drawn(&problem, FORWARD, 0, 1)[0]));
    problem.op = mri_with(random_maps(2, 9, 11), NULL, 0);
    assert_true(isfinite(drawn(&problem, FORWARD, 0, 1)[0]));
    sl_sampler unguided = PAPER;
    unguided.guidance = 0;
    EXPECT_CLOSE(drawn(&problem, PAPER, 0, 1), drawn(&problem, unguided, 0, 1), size, 0);
}

/* The scheduler's own formulas, in its own scale. */
static void check_ddpm(const char *name) {
    const sl_prior *prior = golden_prior(name);
    const sl_problem problem = {backend, prior, {1, 8, 8, prior->channels}};
    const sl_sampler sampler = {SL_SAMPLER_DDPM, 10};
    const size_t size = sl_size(problem.image);
    const double now = prior->schedule.alpha[300], then = prior->schedule.alpha[200],
                 a = now / then;
    const array x = random_array(size, 0, 1);
    const sl_chain chain = chain_for(&problem, &sampler, x.device, 1);
    sl_denoiser *network = NULL;
    sl_denoiser_create(pool, network_for((sl_network_key){prior, problem.image}),
                       &(sl_level){300, sqrt(now), 0, 1}, 1, &network);
    float *output = blank(size);
    sl_denoiser_select(network, 0);
    sl_denoise(network, output, x.device);
    double *expected = host_copy(output, size);
    const double variance =
        prior->schedule.large_variance ? 1 - a : (1 - a) * (1 - then) / (1 - now);
    for (size_t i = 0; i < size; i++) {
        float z[4];
        sl_random_normal4(z, (sl_noise){.step = 7}, i / 4);
        const double own = sqrt(now) * x.host[i];
        const double clean = fmax(-1, fmin(1, (own - sqrt(1 - now) * expected[i]) / sqrt(now)));
        const double mean = (sqrt(then) * (1 - a) * clean + sqrt(a) * (1 - then) * own) / (1 - now);
        expected[i] = (mean + sqrt(variance) * z[i % 4]) / sqrt(then);
    }
    sl_chain_step(&chain, 6);
    EXPECT_DEVICE(x.device, expected, size, 2e-6);
}

TEST(ddpm_step_matches_the_schedulers_formulas) {
    check_ddpm("diffusers-tiny");
    check_ddpm("diffusers-odd");
}

static sl_problem rows_problem(void) {
    const sl_prior *prior = golden_prior("diffusers-odd");
    const sl_shape shape = {1, 8, 8, prior->channels};
    sl_operator *op = NULL;
    sl_rows_create(pool, backend, shape, &op);
    op->select(op, (const int[]){2, 5}, 2);
    float *y = blank(sl_size(shape));
    op->forward(op, y, random_array(sl_size(shape), 0, 0.3).device, 1);
    return (sl_problem){backend, prior, shape, op, y};
}

/* |y - A clamp(D(x))| */
static double misfit(const sl_chain *chain, const float *host_x) {
    const size_t size = chain->size, row = size / 8;
    sl_denoise(chain->denoiser, chain->images[0], array_of(host_x, size).device);
    const double *d = host_copy(chain->images[0], size), *y = host_copy(chain->problem->y, size);
    double sum = 0;
    for (size_t i = 0; i < size; i++)
        sum += i / row == 2 || i / row == 5 ? pow(y[i] - fmax(-1, fmin(1, d[i])), 2) : 0;
    return sqrt(sum);
}

TEST(guided_ddpm_follows_the_slope_of_the_misfit_and_replaces_known_rows) {
    enum { STEP = 8 };
    const sl_problem problem = rows_problem();
    const size_t size = sl_size(problem.image), row = size / 8;
    const array x = random_array(size, 0, 0.6);
    const sl_sampler samplers[] = {{SL_SAMPLER_DDPM, 10}, {SL_SAMPLER_DDPM, 10, .guidance = 0.12}};
    sl_chain chain;
    double *after[2];
    for (int guided = 0; guided < 2; guided++) {
        chain = chain_for(&problem, &samplers[guided], array_of(x.host, size).device, 1);
        sl_chain_step(&chain, STEP);
        after[guided] = host_copy(chain.x, size);
    }
    const double factor = 0.12 * hypot(chain.sigmas[STEP], 1) * hypot(chain.sigmas[STEP + 1], 1);
    double found[8], expected[8];
    for (size_t k = 0; k < 8; k++) {
        const size_t i = (k < 4 ? 1 : 4) * row + k;
        double sides[2];
        for (int side = 0; side < 2; side++) {
            float *moved = array_of(x.host, size).host;
            moved[i] += side ? 2e-3f : -2e-3f;
            sides[side] = misfit(&chain, moved);
        }
        found[k] = after[1][i] - after[0][i];
        expected[k] = -factor * (sides[1] - sides[0]) / 4e-3;
    }
    EXPECT_CLOSE(found, expected, 8, 0.03);
    sl_chain_step(&chain, STEP + 1);
    EXPECT_DEVICE(chain.x + 2 * row, host_copy(problem.y + 2 * row, row), row, 1e-6);
}

#include "core/statistics.h"
#include "sampler/chain.h"

/* Images are of order 1, so a value this large is divergence, though it is finite. */
static const float DIVERGED = 1e4f;

double sl_sigma_at(const sl_sampler *s, int step) {
    const double first = pow(s->first_sigma, 1.0 / 7), last = pow(s->last_sigma, 1.0 / 7);
    return pow(first + (last - first) * step / SL_MAX(s->steps - 1, 1), 7);
}

static bool needs_gradient(const sl_problem *problem, const sl_sampler *sampler) {
    return sampler->kind == SL_SAMPLER_DPS && problem->op;
}

static size_t measurement_floats(const sl_problem *problem, const sl_sampler *sampler) {
    return needs_gradient(problem, sampler) ? problem->op->candidates * problem->op->block : 0;
}

sl_status sl_chain_create(sl_pool *pool, const sl_problem *problem, const sl_sampler *sampler,
                          const sl_graph *graph, int batch, sl_chain *chain) {
    const sl_schedule *schedule = &problem->prior->schedule;
    const int steps = sampler->steps;
    double *sigmas = SL_NEW(pool, double, steps + 1);
    sl_level *levels = SL_NEW(pool, sl_level, steps);
    SL_TRY(pool->error->status);
    for (int i = 0; i < steps; i++) {
        sigmas[i] = sampler->kind == SL_SAMPLER_DDPM
                        ? sl_schedule_sigma(schedule, sl_schedule_timestep(schedule, i, steps))
                        : sl_sigma_at(sampler, i);
        levels[i] = sl_prior_level(problem->prior, sigmas[i]);
    }
    sl_backend *backend = problem->backend;
    const size_t size = sl_size(problem->image);
    *chain = (sl_chain){problem,
                        sampler,
                        backend,
                        .sigmas = sigmas,
                        .batch = batch,
                        .size = size,
                        .count = batch * size};
    for (int i = 0; i < SL_CHAIN_IMAGES; i++)
        chain->images[i] = SL_DEVICE_NEW(pool, backend, float, chain->count);
    for (int i = 0; i < SL_CHAIN_DOTS; i++)
        chain->dots[i] = SL_DEVICE_NEW(pool, backend, double, (size_t)batch *SL_DOT_PARTS);
    chain->measurements =
        SL_DEVICE_NEW(pool, backend, float, batch *measurement_floats(problem, sampler));
    return sl_denoiser_create(pool, backend, graph, batch, needs_gradient(problem, sampler), levels,
                              steps, &chain->denoiser);
}

void sl_chain_add_noise(const sl_chain *chain, double deviation, int step) {
    sl_noise at = chain->noise;
    at.step = step;
    if (deviation > 0)
        SL_DO(chain->backend, add_noise, chain->x, chain->batch, chain->size, (float)deviation, at);
}

/* The largest divisor of the count that fits. */
static sl_status choose_batch(const sl_problem *problem, const sl_drawing *drawing,
                              const sl_graph *graph, int *batch) {
    sl_backend *backend = problem->backend;
    const sl_sampler *sampler = &drawing->sampler;
    const size_t each =
        SL_CHAIN_IMAGES * sl_size(problem->image) + measurement_floats(problem, sampler);
    size_t need = 0;
    for (*batch = drawing->count; *batch > 0; --*batch) {
        if (drawing->count % *batch != 0)
            continue;
        SL_TRY(sl_denoiser_bytes(backend->error, graph, *batch, needs_gradient(problem, sampler),
                                 &need));
        need += *batch * each * sizeof(float);
        need += need / 16 + backend->used; /* the margin covers the small tables */
        if (need <= backend->limit)
            return SL_OK;
    }
    SL_REFUSE(backend->error, SL_NO_MEMORY,
              "even one sample at a time needs %.3g GB on %s, and the limit is %.3g GB (see "
              "--memory)",
              1e-9 * (double)need, backend->device, 1e-9 * (double)backend->limit);
}

static void start(const sl_chain *chain) {
    const double sigma = chain->sigmas[0];
    SL_DO(chain->backend, combine, chain->x, chain->count, (sl_sum){0});
    /* DDPM starts from unit noise in its own scale, which is ours over sqrt(1 + sigma^2). */
    sl_chain_add_noise(chain, chain->sampler->kind == SL_SAMPLER_DDPM ? hypot(sigma, 1) : sigma, 0);
    if (chain->sampler->kind == SL_SAMPLER_FORWARD)
        sl_forward_start(chain);
}

static sl_status run_chains(sl_chain *chain, const sl_drawing *drawing, float *samples) {
    static void (*const STEP[])(const sl_chain *, int) = {[SL_SAMPLER_DPS] = sl_dps_step,
                                                          [SL_SAMPLER_FORWARD] = sl_forward_step,
                                                          [SL_SAMPLER_DDPM] = sl_ddpm_step};
    const sl_sampler *sampler = chain->sampler;
    /* The paper's DPS returns the state at its last level and throws the final step away. */
    const int steps = sampler->steps - needs_gradient(chain->problem, sampler);
    const int total = steps * (drawing->count / chain->batch);
    int done = 0;
    for (int first = 0; first < drawing->count; first += chain->batch) {
        chain->x = samples + first * chain->size;
        chain->noise = drawing->noise;
        chain->noise.sample += first;
        start(chain);
        for (int step = 0; step < steps; step++) {
            SL_TRY(sl_progress(drawing->monitor, chain->backend->error, drawing->stage, done++,
                               total));
            STEP[sampler->kind](chain, step);
        }
    }
    SL_DO(chain->backend, wait);
    drawing->evaluations->forward += (long)steps * drawing->count;
    if (needs_gradient(chain->problem, sampler))
        drawing->evaluations->vjp += (long)steps * drawing->count;
    return sl_progress(drawing->monitor, chain->backend->error, drawing->stage, total, total);
}

sl_status sl_draw(const sl_problem *problem, const sl_drawing *drawing, float *samples) {
    sl_error *error = problem->backend->error;
    SL_SCOPED_POOL(pool, error);
    sl_graph graph;
    sl_chain chain;
    int batch = 0;
    SL_TRY(
        sl_prior_graph(&pool, problem->prior, problem->image.height, problem->image.width, &graph));
    SL_TRY(choose_batch(problem, drawing, &graph, &batch));
    SL_TRY(sl_chain_create(&pool, problem, &drawing->sampler, &graph, batch, &chain));
    SL_TRY(run_chains(&chain, drawing, samples));

    const float *host =
        sl_to_host(&pool, problem->backend, samples, drawing->count * chain.size, sizeof(float));
    SL_TRY(error->status);
    for (int i = 0; i < drawing->count; i++) {
        const float peak = sl_peak(host + i * chain.size, chain.size);
        if (!(peak < DIVERGED))
            SL_REFUSE(error, SL_DIVERGED, "the solver diverged: sample %d of the %s reached %g", i,
                      drawing->stage, peak);
    }
    return SL_OK;
}

#include "core/statistics.h"
#include "sampler/chain.h"

/* Images are of order 1, so a value this large is divergence, though it is finite. */
static const float DIVERGED = 1e4f;

double sl_sigma_at(const sl_sampler *s, int step) {
    const double first = pow(s->first_sigma, 1.0 / 7), last = pow(s->last_sigma, 1.0 / 7);
    return pow(first + (last - first) * step / SL_MAX(s->steps - 1, 1), 7);
}

sl_status sl_plan_batches(const sl_problem *problem, const sl_sampler *sampler, int count,
                          sl_batching *batching) {
    sl_backend *backend = problem->backend;
    size_t need = 0;
    for (int batch = count, most = count; batch > 0; batch--) {
        if (count % batch != 0 || batch > most)
            continue;
        SL_SCOPED_POOL(pool, backend->error);
        sl_network network;
        SL_TRY(
            sl_network_plan(&pool, backend, sl_chain_network(problem, sampler, batch), &network));
        most = sl_network_cached_batch(&network);
        need = backend->used + sl_chain_bytes(problem, sampler, &network);
        *batching = (sl_batching){batch, need - backend->used, need};
        if (batch <= most && need <= backend->limit)
            return SL_OK;
    }
    SL_REFUSE(backend->error, SL_NO_MEMORY,
              "even one sample at a time needs %.3g GB on %s, and the limit is %.3g GB (see "
              "--memory)",
              1e-9 * (double)need, backend->device, 1e-9 * (double)backend->limit);
}

static sl_status run_chains(sl_pool *pool, sl_chain *chain, const sl_drawing *drawing,
                            float *samples) {
    const bool gradient = sl_needs_gradient(chain->problem, chain->sampler);
    /* The paper's DPS returns the state at its last level and throws the final step away. */
    const int steps = chain->sampler->steps - (gradient && chain->sampler->kind == SL_SAMPLER_DPS);
    const int total = steps * (drawing->count / chain->batch);
    int done = 0;
    for (int first = 0; first < drawing->count; first += chain->batch) {
        chain->noise = drawing->noise;
        chain->noise.sample += first;
        sl_chain_start(chain);
        for (int step = 0; step < steps; step++, done++) {
            SL_TRY(sl_progress(drawing->monitor, pool->error, drawing->stage, done, total));
            if (done == 1)
                sl_chain_record(pool, chain);
            sl_chain_step(chain, step);
        }
        SL_DO(chain->backend, combine, samples + first * chain->size, chain->count,
              SL_SUM({1, chain->x}));
    }
    SL_DO(chain->backend, wait);
    drawing->evaluations->forward += (long)steps * drawing->count;
    drawing->evaluations->vjp += gradient ? (long)steps * drawing->count : 0;
    return sl_progress(drawing->monitor, pool->error, drawing->stage, total, total);
}

sl_status sl_draw(const sl_problem *problem, const sl_drawing *drawing, float *samples) {
    sl_error *error = problem->backend->error;
    SL_SCOPED_POOL(pool, error);
    sl_backend *backend = problem->backend;
    sl_shelf *shelf = problem->shelf ? problem->shelf : sl_shelf_new(&pool);
    const sl_network *network = NULL;
    sl_batching batching;
    sl_chain chain;
    SL_TRY(error->status);
    SL_TRY(sl_plan_batches(problem, &drawing->sampler, drawing->count, &batching));
    SL_TRY(sl_shelf_get(shelf, backend,
                        sl_chain_network(problem, &drawing->sampler, batching.batch),
                        backend->limit - batching.bytes, &network));
    SL_TRY(sl_chain_create(&pool, problem, &drawing->sampler, network, &chain));
    SL_TRY(run_chains(&pool, &chain, drawing, samples));

    const float *host =
        sl_to_host(&pool, backend, samples, drawing->count * chain.size, sizeof(float));
    SL_TRY(error->status);
    for (int i = 0; i < drawing->count; i++) {
        const float peak = sl_peak(host + i * chain.size, chain.size);
        if (!(peak < DIVERGED))
            SL_REFUSE(error, SL_DIVERGED, "the solver diverged: sample %d of the %s reached %g", i,
                      drawing->stage, peak);
    }
    return SL_OK;
}

sl_status sl_renoise(const sl_problem *problem, double sigma, sl_noise noise, float *denoised,
                     const float *image) {
    sl_backend *backend = problem->backend;
    SL_SCOPED_POOL(pool, backend->error);
    const sl_sampler sampler = {SL_SAMPLER_FORWARD, 1, sigma, sigma};
    sl_shelf *shelf = problem->shelf ? problem->shelf : sl_shelf_new(&pool);
    const sl_network *network = NULL;
    sl_batching batching;
    sl_chain chain;
    SL_TRY(pool.error->status);
    SL_TRY(sl_plan_batches(problem, &sampler, 1, &batching));
    SL_TRY(sl_shelf_get(shelf, backend, sl_chain_network(problem, &sampler, 1),
                        backend->limit - batching.bytes, &network));
    SL_TRY(sl_chain_create(&pool, problem, &sampler, network, &chain));
    SL_DO(backend, combine, chain.x, chain.size, SL_SUM({1, image}));
    SL_DO(backend, add_noise, chain.x, 1, chain.size, (float)sigma, noise);
    sl_denoiser_select(chain.denoiser, 0);
    sl_denoise(chain.denoiser, denoised, chain.x);
    return pool.error->status;
}

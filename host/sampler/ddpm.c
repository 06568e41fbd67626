/* The ancestral step of diffusers' DDPMScheduler, on the state x / sqrt(alpha). In that scale its
 * mean is d + k (x - d), with k = (sigma' / sigma)^2 and d the clipped denoised image.
 *
 * With measurements it is the paper's solver for digits: the step less guidance times the gradient
 * of |y - A d|, both in the scheduler's scale. Known pixels are then replaced, with new noise.
 */
#include "sampler/chain.h"

static sl_step_numbers numbers(const sl_chain *chain, int step) {
    const sl_schedule *schedule = &chain->schedule;
    const double sigma = chain->sigmas[step], next = chain->sigmas[step + 1];
    const double kept = pow(next / sigma, 2), removed = sigma * sigma - next * next;
    const double variance = schedule->large_variance
                                ? removed * (1 + next * next) / (1 + sigma * sigma)
                                : removed * kept;
    const bool noisy = sl_schedule_timestep(schedule, step, chain->sampler->steps) > 0;
    return (sl_step_numbers){
        {(float)kept, (float)(1 - kept)},
        .pull = (float)(chain->sampler->guidance * hypot(sigma, 1) * hypot(next, 1)),
        .noise = noisy ? (float)sqrt(variance) : 0};
}

/* From unit noise in its own scale, which is ours over sqrt(1 + sigma^2). */
static void start(const sl_chain *chain) {
    sl_chain_add_noise(chain, hypot(chain->sigmas[0], 1), 0);
}

static void update(const sl_chain *chain) {
    const float clip = (float)chain->schedule.clip;
    if (clip > 0)
        SL_DO(chain->backend, clamp, chain->images[0], chain->count, -clip, clip);
    sl_chain_blend(chain);
    if (chain->problem->op)
        sl_chain_guide(chain, clip);
}

static void replace_known(const sl_chain *chain, int step) {
    const sl_operator *op = chain->problem->op;
    if (!op || !op->is_projection)
        return;
    float *change = chain->images[1], *kept = chain->images[2];
    sl_noise at = chain->noise;
    at.step = chain->sampler->steps + 1 + step;
    for (size_t first = 0; first < chain->count; first += chain->size)
        SL_DO(chain->backend, combine, change + first, chain->size,
              SL_SUM({1, chain->problem->y}, {-1, chain->x + first}));
    SL_DO(chain->backend, add_noise, change, chain->batch, chain->size,
          (float)chain->sigmas[step + 1], at);
    op->normal(op, kept, change, chain->batch);
    SL_DO(chain->backend, combine, chain->x, chain->count, SL_SUM({1, chain->x}, {1, kept}));
}

const sl_method SL_DDPM = {numbers, start, update, replace_known};

/* The ancestral step of diffusers' DDPMScheduler, on the state x / sqrt(alpha). In that scale its
 * mean is d + k (x - d), with k = (sigma' / sigma)^2 and d the clipped denoised image. */
#include "sampler/chain.h"

static sl_step_numbers numbers(const sl_chain *chain, int step) {
    const sl_schedule *schedule = &chain->problem->prior->schedule;
    const double sigma = chain->sigmas[step], next = chain->sigmas[step + 1];
    const double kept = pow(next / sigma, 2), removed = sigma * sigma - next * next;
    const double variance = schedule->large_variance
                                ? removed * (1 + next * next) / (1 + sigma * sigma)
                                : removed * kept;
    const bool noisy = sl_schedule_timestep(schedule, step, chain->sampler->steps) > 0;
    return (sl_step_numbers){{(float)kept, (float)(1 - kept)},
                             .noise = noisy ? (float)sqrt(variance) : 0};
}

/* From unit noise in its own scale, which is ours over sqrt(1 + sigma^2). */
static void start(const sl_chain *chain) {
    sl_chain_add_noise(chain, hypot(chain->sigmas[0], 1), 0);
}

static void update(const sl_chain *chain) {
    const double clip = chain->problem->prior->schedule.clip;
    if (clip > 0)
        SL_DO(chain->backend, clamp, chain->images[0], chain->count, (float)clip);
    sl_chain_blend(chain);
}

const sl_method SL_DDPM = {numbers, start, update};

/* The ancestral step of diffusers' DDPMScheduler, on the state x / sqrt(alpha). In that scale its
 * mean is d + k (x - d), with k = (sigma' / sigma)^2 and d the clipped denoised image. */
#include "sampler/chain.h"

void sl_ddpm_step(const sl_chain *chain, int step) {
    const sl_schedule *schedule = &chain->problem->prior->schedule;
    const double sigma = chain->sigmas[step], next = chain->sigmas[step + 1];
    const double kept = pow(next / sigma, 2), removed = sigma * sigma - next * next;
    float *x = chain->x, *denoised = chain->images[0];
    sl_denoise(chain->denoiser, denoised, x, step);
    if (schedule->clip > 0)
        SL_DO(chain->backend, clamp, denoised, chain->count, (float)schedule->clip);
    SL_DO(chain->backend, combine, x, chain->count,
          SL_SUM({(float)kept, x}, {(float)(1 - kept), denoised}));
    const double variance = schedule->large_variance
                                ? removed * (1 + next * next) / (1 + sigma * sigma)
                                : removed * kept;
    if (sl_schedule_timestep(schedule, step, chain->sampler->steps) > 0)
        sl_chain_add_noise(chain, sqrt(variance), step + 1);
}

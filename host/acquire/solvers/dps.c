/* `dps`: the paper's solvers. A complex prior takes Euler steps, and one of one channel DDPM's. */
#include "acquire/solver.h"

static sl_status resolve(const sl_request *r, const sl_defaults *d, sl_protocol *p) {
    const sl_settings *s = r->settings;
    const bool ddpm = r->prior->channels == 1;
    const sl_step_counts steps = ddpm ? d->ddpm_steps : SL_TUNED.dps_steps;
    sl_sampler sampler = ddpm ? SL_TUNED.ddpm : SL_TUNED.dps;
    sampler.guidance = SL_OR(s->guidance, sampler.guidance);
    p->cloud_sampler = p->final_sampler = sampler;
    p->cloud_sampler.steps = SL_OR(s->cloud_steps, steps.cloud);
    p->final_sampler.steps = SL_OR(s->steps, steps.final);
    const int timesteps =
        r->prior->schedule.length ? r->prior->schedule.length : SL_DEFAULT_TIMESTEPS;
    if (ddpm && SL_MAX(p->cloud_sampler.steps, p->final_sampler.steps) > timesteps)
        SL_WRONG_SETTING(r, "--steps and --cloud-steps cannot exceed the prior's %d timesteps",
                         timesteps);
    return SL_OK;
}

const sl_solver SL_DPS_SOLVER = {"dps", resolve, sl_draw, .is_diffusion = true,
                                 .options = "guidance"};

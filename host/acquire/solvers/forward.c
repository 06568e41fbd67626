/* `forward`: the forward-only sampler, as the modality tunes it. */
#include "acquire/solver.h"

static sl_status resolve(const sl_request *r, const sl_defaults *d, sl_protocol *p) {
    p->cloud_sampler = d->cloud_sampler;
    p->final_sampler = d->final_sampler;
    p->cloud_sampler.steps = SL_OR(r->settings->cloud_steps, d->cloud_sampler.steps);
    p->final_sampler.steps = SL_OR(r->settings->steps, d->final_sampler.steps);
    p->fits_data = true;
    return SL_OK;
}

const sl_solver SL_FORWARD_SOLVER = {"forward", resolve, sl_draw, .is_diffusion = true};

/* Diffusion posterior sampling, as the paper ran it for MRI. With D = D(x; sigma), its Jacobian J
 * and r = y - A D:
 *
 *     x <- x + (sigma' - sigma) (x - D) / sigma + 2 guidance J' A' r / |r|
 */
#include "sampler/chain.h"

static sl_step_numbers numbers(const sl_chain *chain, int step) {
    const double kept = chain->sigmas[step + 1] / chain->sigmas[step];
    return (sl_step_numbers){{(float)kept, (float)(1 - kept)}};
}

static void start(const sl_chain *chain) {
    sl_chain_add_noise(chain, chain->sigmas[0], 0);
}

static void update(const sl_chain *chain) {
    sl_backend *be = chain->backend;
    const sl_operator *op = chain->problem->op;
    float *x = chain->x, *denoised = chain->images[0], *pull = chain->images[1];
    sl_chain_blend(chain);
    if (!op)
        return;

    const size_t size = op->candidates * op->block;
    float *residual = chain->measurements;
    SL_DO(be, begin_range, "data");
    op->forward(op, residual, denoised, chain->batch);
    for (float *r = residual; r < residual + chain->batch * size; r += size)
        SL_DO(be, combine, r, size, SL_SUM({1, chain->problem->y}, {-1, r}));
    SL_DO(be, dot, chain->dots[0], residual, residual, chain->batch, size);
    op->adjoint(op, pull, residual, chain->batch);
    SL_DO(be, end_range);
    sl_denoise_gradient(chain->denoiser, pull, pull);
    SL_DO(be, add_ratio, x, x, (sl_term){(float)(2 * chain->sampler->guidance), pull}, NULL,
          chain->dots[0], chain->batch, chain->size);
}

const sl_method SL_DPS = {numbers, start, update};

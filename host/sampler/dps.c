/* Diffusion posterior sampling, as the paper ran it for MRI. With D = D(x; sigma), its Jacobian J
 * and r = y - A D:
 *
 *     x <- x + (sigma' - sigma) (x - D) / sigma + 2 guidance J' A' r / |r|
 */
#include "sampler/chain.h"

static sl_step_numbers numbers(const sl_chain *chain, int step) {
    const double kept = chain->sigmas[step + 1] / chain->sigmas[step];
    return (sl_step_numbers){{(float)kept, (float)(1 - kept)},
                             .pull = (float)(2 * chain->sampler->guidance)};
}

static void start(const sl_chain *chain) {
    sl_chain_add_noise(chain, chain->sigmas[0], 0);
}

static void update(const sl_chain *chain) {
    sl_chain_blend(chain);
    if (chain->problem->op)
        sl_chain_guide(chain, 0);
}

const sl_method SL_DPS = {numbers, start, update};

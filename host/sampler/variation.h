/* Reconstruction under isotropic total variation, by FISTA (Beck and Teboulle, 2009). */
#pragma once

#include "sampler/sampler.h"

/* Minimises |y - A x|^2 / 2 + lambda TV(x) over images that are nowhere below `floor`, which may be
 * -INFINITY. lambda is max(weight noise, least) of the sampler's solve. The step is at most 1 over
 * the largest eigenvalue of A'A. */
sl_status sl_minimise_variation(const sl_problem *problem, const sl_sampling *sampling, float step,
                                float floor, float *image);

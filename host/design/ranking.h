/* Two rival rules, which score each candidate on its own and take the best few. A line's gain is
 * its score. */
#pragma once

#include "design/subspace.h"

/* AdaSense's: the cloud's variance in the candidate. */
sl_status sl_variance_choose(const sl_operator *op, const float *samples, int count,
                             sl_lines *lines, int added);

/* Active Diffusion Subsampling's: the sum over a of log sum over b of exp(|B_j (x_a - x_b)|^2 / 2
 * s^2). */
sl_status sl_entropy_choose(const sl_operator *op, const float *samples, int count, double variance,
                            sl_lines *lines, int added);

/* Which points take the same lines, and differ only in what they make of them. */
#pragma once

#include "sweep/plan.h"

/* The policy, and every option given that can change its lines, as in "poisson_accel-4_seed-0".
 * It can name a folder. */
const char *sl_name_lines(sl_pool *pool, const sl_sweep_plan *plan, int point);

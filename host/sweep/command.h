/* A sweep as a line for the shell. */
#pragma once

#include "sweep/plan.h"

/* The words after the program's name. The plan needs only its context, folder and priors. */
const char *sl_sweep_command(sl_pool *pool, const sl_sweep_plan *plan,
                             const sl_sweep_request *request);

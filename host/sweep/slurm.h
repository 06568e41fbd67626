/* A sweep as jobs for Slurm. */
#pragma once

#include "api/result.h"
#include "sweep/plan.h"

/* Writes the scripts into the sweep's folder and submits them: an array of `tasks` shards, and a
 * report that waits for them. Their numbers go into the record, as "jobs". */
sl_status sl_submit(const sl_sweep_plan *plan, int tasks, sl_result *result);
